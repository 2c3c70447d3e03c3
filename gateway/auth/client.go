package auth

import (
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sluis-gateway/sluis/registry"
)

// leeway forgives a client's clock.
const leeway = time.Minute

// maxUserRunes is the length of the user's ID and name in the standard's audit trail.
const maxUserRunes = 255

// clientClaims is the payload of a ZGW token.
type clientClaims struct {
	jwt.RegisteredClaims
	ClientID string `json:"client_id"`
	UserID   text   `json:"user_id"`
	UserName text   `json:"user_representation"`
}

// text is a claim that clients send as a string or as a number.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(t))
	}
	return json.Unmarshal(data, (*json.Number)(t))
}

func (t text) storable() bool {
	return utf8.RuneCountInString(string(t)) <= maxUserRunes && !strings.ContainsRune(string(t), 0)
}

// SignClient makes a ZGW token, as a client would.
func SignClient(clientID, secret, userID, userName string, ttl time.Duration) string {
	now := time.Now()
	return sign(clientClaims{
		RegisteredClaims: jwt.RegisteredClaims{
			Issuer: clientID, IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(ttl)),
		},
		ClientID: clientID, UserID: text(userID), UserName: text(userName),
	}, []byte(secret))
}

var errUnknownClient = registry.Unauthorized("invalid-client-identifier", "The token's client_id is not known here.")

func (a *Authenticator) verifyClient(token string) (*credential, error) {
	var claims clientClaims
	_, err := jwt.ParseWithClaims(token, &claims, a.clientKeys, jwt.WithoutClaimsValidation())
	if err != nil {
		return nil, refusal(err)
	}
	if !claims.UserID.storable() || !claims.UserName.storable() {
		return nil, registry.Unauthorized("jwt-decode-error",
			"The token's user_id and user_representation must have at most 255 characters, and no NUL.")
	}
	who := &credential{clientID: claims.ClientID, userID: string(claims.UserID), userName: string(claims.UserName)}
	switch {
	case claims.ExpiresAt != nil:
		who.notAfter, who.expiredCode = claims.ExpiresAt.Add(leeway), "jwt-expiredsignatureerror"
	case claims.IssuedAt != nil:
		who.notAfter, who.expiredCode = claims.IssuedAt.Add(a.options.MaxAge+leeway), "jwt-expired"
	default:
		return nil, registry.Unauthorized("jwt-missing-iat-claim", "The token has no iat claim.")
	}
	if claims.NotBefore != nil {
		who.notBefore = claims.NotBefore.Add(-leeway)
	}
	return who, nil
}

// clientKeys finds the secrets by the claims, which are not yet to be trusted.
func (a *Authenticator) clientKeys(token *jwt.Token) (any, error) {
	if token.Method != jwt.SigningMethodHS256 {
		return nil, jwt.ErrTokenUnverifiable
	}
	id := token.Claims.(*clientClaims).ClientID
	if id == "" {
		return nil, registry.Unauthorized("missing-client-identifier", "The token has no client_id claim.")
	}
	set := keySet(a.clients[id].Secrets, func(secret string) []byte { return []byte(secret) })
	if set.Keys == nil {
		return nil, errUnknownClient
	}
	return set, nil
}

// keySet makes a key of each secret that is set.
func keySet(secrets []string, key func(secret string) []byte) (set jwt.VerificationKeySet) {
	for _, secret := range secrets {
		if secret != "" {
			set.Keys = append(set.Keys, key(secret))
		}
	}
	return set
}

// refusal gives a parser's error the code that ZGW clients know it by.
func refusal(err error) error {
	if p, ok := errors.AsType[*registry.Problem](err); ok {
		return p
	}
	switch {
	case errors.Is(err, jwt.ErrTokenUnverifiable):
		return registry.Unauthorized("jwt-invalidalgorithmerror", "The token must be signed with HS256.")
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return registry.Unauthorized("invalid-jwt-signature", "The token's signature is wrong.")
	default:
		return registry.Unauthorized("jwt-decode-error", "The token is not a JWT, or a claim has the wrong type.")
	}
}
