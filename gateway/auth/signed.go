package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry"
)

// uploadPrefix tells an upload token from a client token, for us and for secret scanners.
const uploadPrefix = "sluis_"

// Each kind of token has a key of its own, so none passes for another.
const (
	uploadKind = "upload"
	linkKind   = "link:"
)

// UploadToken is good for uploads under one lock, or to one stage. Its bearer can read it.
type UploadToken struct {
	ClientID string    `json:"client"`
	UserID   string    `json:"user,omitempty"`
	UserName string    `json:"name,omitempty"`
	Document uuid.UUID `json:"document,omitzero"`
	// LockTag is a digest of the lock, never the lock ID.
	LockTag string    `json:"lock,omitempty"`
	Stage   uuid.UUID `json:"stage,omitzero"`
	// Unlock unlocks the document when the upload finishes.
	Unlock    bool      `json:"unlock,omitempty"`
	ExpiresAt time.Time `json:"-"`
}

type uploadClaims struct {
	jwt.RegisteredClaims
	UploadToken
}

// SignUpload returns the token as a bearer sends it.
func (a *Authenticator) SignUpload(token UploadToken) string {
	claims := uploadClaims{jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(token.ExpiresAt)}, token}
	return uploadPrefix + sign(claims, deriveKey(a.options.Secrets[0], uploadKind))
}

func (a *Authenticator) verifyUpload(signed string) (*credential, error) {
	var claims uploadClaims
	if err := a.parseOwn(uploadKind, signed, &claims, jwt.WithoutClaimsValidation()); err != nil {
		return nil, refusal(err)
	}
	token := claims.UploadToken
	if expiry := claims.RegisteredClaims.ExpiresAt; expiry != nil {
		token.ExpiresAt = expiry.Time
	}
	return &credential{
		clientID: token.ClientID, userID: token.UserID, userName: token.UserName,
		notAfter: token.ExpiresAt, expiredCode: "jwt-expired", upload: &token,
	}, nil
}

// SignLink returns a URL-safe token that vouches for subject, for one purpose. Its bearer can read the subject.
func (a *Authenticator) SignLink(purpose, subject string, ttl time.Duration) string {
	claims := jwt.RegisteredClaims{Subject: subject, ExpiresAt: jwt.NewNumericDate(time.Now().Add(ttl))}
	return sign(claims, deriveKey(a.options.Secrets[0], linkKind+purpose))
}

// VerifyLink returns the subject of a token from SignLink. It refuses with a 403 problem, as S3 does its signed URLs.
func (a *Authenticator) VerifyLink(purpose, token string) (subject string, err error) {
	var claims jwt.RegisteredClaims
	if len(token) > maxTokenBytes || a.parseOwn(linkKind+purpose, token, &claims, jwt.WithExpirationRequired()) != nil {
		return "", registry.Forbidden("The link has expired or is not valid. Ask for a new one.")
	}
	return claims.Subject, nil
}

// parseOwn verifies a token that we signed, with the current secret or the previous one.
func (a *Authenticator) parseOwn(kind, token string, claims jwt.Claims, validation jwt.ParserOption) error {
	set := keySet(a.options.Secrets, func(secret string) []byte { return deriveKey(secret, kind) })
	keys := func(*jwt.Token) (any, error) { return set, nil }
	_, err := jwt.ParseWithClaims(token, claims, keys, jwt.WithValidMethods([]string{"HS256"}), validation)
	return err
}

func deriveKey(secret, kind string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(kind))
	return mac.Sum(nil)
}
