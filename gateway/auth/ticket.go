package auth

import (
	"context"
	"net/http"
	"time"

	"github.com/sluis-gateway/sluis/registry"
)

// Ticket authenticates a request that may carry either kind of token.
func (a *Authenticator) Ticket(ctx context.Context, r *http.Request) (registry.Ticket, error) {
	caller, token, err := a.Any(ctx, r)
	if err != nil || token == nil {
		return registry.Ticket{Caller: caller}, err
	}
	return registry.Ticket{
		Caller: caller, Delegated: true, ExpiresAt: token.ExpiresAt,
		Document: token.Document, LockTag: token.LockTag, Stage: token.Stage, Unlock: token.Unlock,
	}, nil
}

// Delegate returns an upload token that stands for the ticket until expiry.
func (a *Authenticator) Delegate(t registry.Ticket, expiry time.Time) string {
	return a.SignUpload(UploadToken{
		ClientID: t.Caller.ClientID, UserID: t.Caller.UserID, UserName: t.Caller.UserName,
		Document: t.Document, LockTag: t.LockTag, Stage: t.Stage, Unlock: t.Unlock, ExpiresAt: expiry,
	})
}
