package auth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/maypok86/otter/v2"

	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

// Application is what a client may do.
type Application struct {
	Label           string
	All             bool
	Grants          []registry.Grant
	OnlyPublishable bool
}

func (a *Authenticator) caller(ctx context.Context, r *http.Request, who *credential) (registry.Caller, error) {
	client, ok := a.clients[who.clientID]
	if !ok {
		return registry.Caller{}, errUnknownClient // removed since it issued an upload token
	}
	if request := problem.RequestOf(r.Context()); request != nil {
		request.Client = client.ID
	}
	granted := client.Application
	if client.Remote {
		var err error
		if granted, err = a.application(ctx, client.ID); err != nil {
			return registry.Caller{}, err
		}
	}
	return registry.Caller{
		ClientID: client.ID, UserID: who.userID, UserName: who.userName,
		Application:     cmp.Or(client.Label, granted.Label, client.ID),
		AuditNote:       auditNote(r),
		All:             granted.All,
		Grants:          granted.Grants,
		OnlyPublishable: client.OnlyPublishable || granted.OnlyPublishable,
		OmitNulls:       client.OmitNulls,
	}, nil
}

// application asks the Autorisaties API, once for all requests that wait. An
// unknown client gets no grants and is not remembered: it may be made a moment
// later. An outage is a 503, since a 403 would make tus clients start over.
func (a *Authenticator) application(ctx context.Context, clientID string) (Application, error) {
	application, err := a.applications.Get(ctx, clientID, otter.LoaderFunc[string, Application](a.lookUp))
	switch {
	case errors.Is(err, remote.ErrNoApplication):
		return Application{}, nil
	case err != nil:
		return Application{}, registry.Unavailable(err)
	}
	return application, nil
}

func (a *Authenticator) lookUp(ctx context.Context, clientID string) (Application, error) {
	// The request that happens to ask must not fail the others by leaving.
	found, err := a.options.Remote.Application(context.WithoutCancel(ctx), clientID)
	application := Application{Label: found.Label, All: found.All, OnlyPublishable: found.OnlyPublishable}
	for _, given := range found.Grants {
		grant := registry.Grant{Type: given.Type, MaxLevel: registry.Level(given.MaxLevel)}
		for _, scope := range given.Scopes {
			grant.Scopes = append(grant.Scopes, registry.Scope(scope))
		}
		application.Grants = append(application.Grants, grant)
	}
	return application, err
}

// ForgetGrants drops what the Autorisaties API has said, and what it is saying just now.
func (a *Authenticator) ForgetGrants() {
	for id := range a.clients {
		a.applications.Invalidate(id)
	}
}

// auditNote reads the header as UTF-8, or else as Latin-1, which is how Python and Java clients send it.
func auditNote(r *http.Request) string {
	note := r.Header.Get("X-Audit-Toelichting")
	if utf8.ValidString(note) {
		return note
	}
	var decoded strings.Builder
	for _, b := range []byte(note) {
		decoded.WriteRune(rune(b))
	}
	return decoded.String()
}
