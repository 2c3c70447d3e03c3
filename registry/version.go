package registry

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// VersionQuery picks a version of a document. The zero value picks the current one.
type VersionQuery struct {
	Version *int64     // exactly this one
	At      *time.Time // the last one registered by then

	withObject bool // spares a download its second query
}

// ParseVersionQuery reads the parameters versie and registratieOp, either of which may be empty.
func ParseVersionQuery(query url.Values) (VersionQuery, error) {
	versie, registratieOp := query.Get("versie"), query.Get("registratieOp")
	var q VersionQuery
	if versie != "" {
		// A number that is out of range is still a number: it just matches no version.
		n, err := strconv.ParseInt(strings.TrimSpace(versie), 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return q, Invalid("versie", "invalid", "This must be a whole number.")
		}
		q.Version = &n
	}
	if registratieOp != "" {
		at, ok := parseDateTime(registratieOp)
		if !ok {
			return q, Invalid("registratieOp", "invalid", badDateTime)
		}
		q.At = &at
	}
	return q, nil
}

// Get returns a version of a document, in one query.
func (r *Registry) Get(ctx context.Context, caller Caller, id uuid.UUID, q VersionQuery) (*Document, error) {
	if err := needScope(caller, ScopeRead); err != nil {
		return nil, err
	}
	d, current, err := r.findVersion(ctx, id, q)
	if err == nil {
		err = d.authorise(caller, ScopeRead)
	}
	if err == nil {
		// Making a document more secret must cover its earlier versions too.
		err = permit(caller, current.Type, current.Level, ScopeRead)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// findVersion returns the version that q picks, and the type and level of the current one.
func (r *Registry) findVersion(ctx context.Context, id uuid.UUID, q VersionQuery) (d, current *Document, err error) {
	d = new(Document)
	targets := append(d.targets(), &d.object)
	if q.Version == nil && q.At == nil {
		err := r.pool.QueryRow(ctx, `SELECT `+documentColumns+`, `+q.objectOf("d")+` FROM documents d WHERE d.id = $1`, id).Scan(targets...)
		return d, d, orNoDocument(err)
	}
	current = new(Document)
	err = r.pool.QueryRow(ctx, `
		SELECT d.id, v.version, v.registered_at, v.size, v.fields ->> 'informatieobjecttype',
			v.fields ->> 'vertrouwelijkheidaanduiding', (v.fields ->> 'isGereedVoorPublicatie')::boolean,
			v.fields, v.content, d.parts IS NOT NULL AND v.content = d.content, `+lockColumns+`, `+q.objectOf("v")+`, d.type, d.level
		FROM documents d, LATERAL (
			SELECT * FROM (
				SELECT d.version, d.registered_at, d.size, d.fields, d.content
				UNION ALL
				SELECT version, registered_at, size, fields, content FROM earlier_versions WHERE document_id = d.id
			) versions
			WHERE version BETWEEN coalesce($2::bigint, 1) AND coalesce($2, d.version)
				AND registered_at <= coalesce($3::timestamptz, 'infinity')
			ORDER BY version DESC LIMIT 1
		) v
		WHERE d.id = $1`, id, q.Version, q.At).Scan(append(targets, &current.Type, &current.Level)...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = NotFound("There is no such document, or no such version of it.")
	}
	return d, current, err
}

// objectOf is the column for the file of a version of the document d.
func (q VersionQuery) objectOf(version string) string {
	if !q.withObject {
		return `NULL::record`
	}
	return `(SELECT (key, size, sha256) FROM contents c WHERE c.document_id = d.id AND c.version = ` + version + `.content)`
}
