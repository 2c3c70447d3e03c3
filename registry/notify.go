package registry

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Notice describes a change for the Notificaties API.
type Notice struct {
	Document                                          uuid.UUID
	Resource, ResourceURL, Action, Organisation, Type string
	Level                                             Level
}

func (r *Registry) notify(context.Context, pgx.Tx, Notice) error { return nil }
