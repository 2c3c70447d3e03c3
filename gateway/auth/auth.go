// Package auth turns a bearer token into a caller with grants, and signs the
// upload tokens and links that keep ZGW secrets out of browsers.
package auth

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

const (
	// maxTokenBytes is many times a real token, and bounds the work that a stranger can cause.
	maxTokenBytes = 8 << 10
	// cachedTokenBytes bounds the text of the verified tokens that are remembered.
	cachedTokenBytes = 4 << 20
)

// Options configure an Authenticator.
type Options struct {
	Clients []Client
	// Secrets sign upload tokens and links: the first signs, all verify.
	Secrets []string
	// MaxAge is how long a client token without exp lasts.
	MaxAge time.Duration
	// Remote reaches the Autorisaties API, for clients that have no grants here.
	Remote *remote.Client
	// GrantsTTL is how long its answers are kept.
	GrantsTTL time.Duration
	// CallbackTokens are the bearer tokens that may report changed authorisations.
	CallbackTokens []string
}

// Client is an application whose secret we hold.
type Client struct {
	ID string
	// Secrets are all accepted, so that one can be rotated.
	Secrets []string
	Application
	// Remote takes the grants from the Autorisaties API.
	Remote    bool
	OmitNulls bool
}

// Authenticator verifies and signs tokens. It is safe for concurrent use.
type Authenticator struct {
	options Options
	clients map[string]Client
	// verified spares a token's later requests the parsing and the HMAC. Its times are judged on each.
	verified     *otter.Cache[string, *credential]
	applications *otter.Cache[string, Application]
}

// credential is what a token with a good signature says.
type credential struct {
	clientID, userID, userName string
	notBefore, notAfter        time.Time
	expiredCode                string
	upload                     *UploadToken // nil for a client token
}

// New returns an Authenticator.
func New(options Options) *Authenticator {
	a := &Authenticator{
		options: options,
		clients: make(map[string]Client, len(options.Clients)),
		verified: otter.Must(&otter.Options[string, *credential]{
			MaximumWeight: cachedTokenBytes,
			Weigher:       func(token string, _ *credential) uint32 { return uint32(len(token)) },
		}),
		applications: otter.Must(&otter.Options[string, Application]{
			ExpiryCalculator: otter.ExpiryWriting[string, Application](options.GrantsTTL),
		}),
	}
	for _, client := range options.Clients {
		a.clients[client.ID] = client
	}
	return a
}

// Client authenticates a request that must carry a client token. It refuses with a 401 problem.
func (a *Authenticator) Client(ctx context.Context, r *http.Request) (registry.Caller, error) {
	who, err := a.authenticate(r)
	if err != nil {
		return registry.Caller{}, err
	}
	if who.upload != nil {
		return registry.Caller{}, registry.Unauthorized("permission_denied", "An upload token is not good for this call.")
	}
	return a.caller(ctx, r, who)
}

// Any authenticates a request that carries a client token or an upload token.
// For an upload token the caller is its issuer, with the grants of this moment.
func (a *Authenticator) Any(ctx context.Context, r *http.Request) (registry.Caller, *UploadToken, error) {
	who, err := a.authenticate(r)
	if err != nil {
		return registry.Caller{}, nil, err
	}
	caller, err := a.caller(ctx, r, who)
	if err != nil || who.upload == nil {
		return caller, nil, err
	}
	return caller, new(*who.upload), nil
}

func (a *Authenticator) authenticate(r *http.Request) (*credential, error) {
	token := bearer(r)
	if token == "" {
		return nil, registry.Unauthorized("permission_denied", "Send a token in the header Authorization: Bearer <token>.")
	}
	who, ok := a.verified.GetIfPresent(token)
	if !ok {
		var err error
		if who, err = a.verify(token); err != nil {
			return nil, err
		}
		a.verified.Set(strings.Clone(token), who)
	}
	switch now := time.Now(); {
	case now.Before(who.notBefore):
		return nil, registry.Unauthorized("jwt-immaturesignatureerror", "The token is not valid yet.")
	case !now.Before(who.notAfter):
		return nil, registry.Unauthorized(who.expiredCode, "The token has expired. Send a new one.")
	}
	return who, nil
}

func (a *Authenticator) verify(token string) (*credential, error) {
	if len(token) > maxTokenBytes {
		return nil, registry.Unauthorized("jwt-decode-error", "The token is longer than 8 KiB.")
	}
	if signed, ok := strings.CutPrefix(token, uploadPrefix); ok {
		return a.verifyUpload(signed)
	}
	return a.verifyClient(token)
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// sign panics only on claims that cannot be JSON, which would be a bug here.
func sign(claims jwt.Claims, key []byte) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(key)
	if err != nil {
		panic(err)
	}
	return token
}
