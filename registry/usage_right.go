package registry

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// UsageRights are the gebruiksrechten.
var UsageRights = &Collection{
	Name: "gebruiksrechten", Editable: true, resource: "gebruiksrechten", announced: true,
	table: "usage_rights", columns: []string{"starts_at", "ends_at"},
	blank:  func() details { return new(UsageRight) },
	settle: settleUsageRestricted,
	filters: []filter{
		ofDocument,
		{name: "startdatum__lt", read: asDateTime, condition: `x.starts_at < $`},
		{name: "startdatum__lte", read: asDateTime, condition: `x.starts_at <= $`},
		{name: "startdatum__gt", read: asDateTime, condition: `x.starts_at > $`},
		{name: "startdatum__gte", read: asDateTime, condition: `x.starts_at >= $`},
		{name: "einddatum__lt", read: asDateTime, condition: `x.ends_at < $`},
		{name: "einddatum__lte", read: asDateTime, condition: `x.ends_at <= $`},
		{name: "einddatum__gt", read: asDateTime, condition: `x.ends_at > $`},
		{name: "einddatum__gte", read: asDateTime, condition: `x.ends_at >= $`},
	},
}

// UsageRight holds conditions for using a document, and when they apply.
type UsageRight struct {
	Start      time.Time  `json:"startdatum"`
	End        *time.Time `json:"einddatum"`
	Conditions string     `json:"omschrijvingVoorwaarden"`
}

func (u *UsageRight) read(f *form) {
	var start, end string
	if f.dateTime("startdatum", &start, required) {
		u.Start, _ = parseDateTime(start)
	}
	if f.dateTime("einddatum", &end, nullable) {
		u.End = nil
		if moment, ok := parseDateTime(end); ok {
			u.End = &moment
		}
	}
	f.text("omschrijvingVoorwaarden", &u.Conditions, required, maxFreeText)
}

func (u *UsageRight) check() error  { return nil }
func (u *UsageRight) values() []any { return []any{u.Start, u.End} }
func (u *UsageRight) label() string { return clip(u.Conditions, 50) }

// settleUsageRestricted sets indicatieGebruiksrecht in the current version: true while there are
// gebruiksrechten, and unknown after the last has gone.
func settleUsageRestricted(ctx context.Context, tx pgx.Tx, d *record) error {
	m := d.meta
	err := tx.QueryRow(ctx, `SELECT (SELECT true FROM usage_rights WHERE document_id = $1 LIMIT 1)`, d.ID).Scan(&m.UsageRestricted)
	d.setMetadata(m)
	return err
}
