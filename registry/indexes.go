package registry

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/sluis-gateway/sluis/registry/postings"
)

// grantTerms are what decides who may read the document d.
const grantTerms = `('reach', d.level || ' ' || d.type), ('publishable', (d.publishable IS TRUE)::text)`

var documentIndex = postings.Index{
	Table: "documents",
	Terms: `
		SELECT d.seq, terms.* FROM documents d, LATERAL (
			VALUES ` + grantTerms + `, ('type', d.type), ('level', d.level), ('organisation', d.organisation),
				('locked', (d.lock <> '')::text), ('day', d.created_on), ('month', left(d.created_on, 7))
			UNION ALL VALUES ('title', lower(d.title)), ('author', lower(d.author)), ('description', lower(d.description))
			UNION ALL SELECT 'keyword', jsonb_array_elements_text(d.keywords)
			UNION ALL SELECT 'object type', object_type FROM object_relations WHERE document_id = d.id) terms
		WHERE d.seq >= $1 AND d.seq < $2 ORDER BY d.seq`,
	Texts:    []string{"title", "author", "description"},
	SortKeys: slices.Sorted(maps.Values(sortKeys)),
}

var dispatchIndex = postings.Index{
	Table: "dispatches",
	Terms: `
		SELECT x.seq, terms.* FROM dispatches x JOIN documents d ON d.id = x.document_id,
			LATERAL (VALUES ` + grantTerms + `, ('role', x.role)) terms
		WHERE x.seq >= $1 AND x.seq < $2 ORDER BY x.seq`,
}

var indexes = []postings.Index{documentIndex, dispatchIndex}

// PostAll brings all postings up to date, however little has changed.
func PostAll(ctx context.Context, pool *pgxpool.Pool) error {
	for _, index := range indexes {
		if err := index.Post(ctx, pool); err != nil {
			return err
		}
	}
	return nil
}

const (
	postInterval = time.Minute
	// postRest is how many times as long as it has worked the job then rests.
	postRest = 9
)

// postArgs asks for the postings of the tables in which enough has changed.
type postArgs struct{}

func (postArgs) Kind() string { return "postings" }

func (postArgs) InsertOpts() river.InsertOpts {
	return river.InsertOpts{UniqueOpts: river.UniqueOpts{ByState: []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable,
		rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}}}
}

type postWorker struct {
	river.WorkerDefaults[postArgs]
	pool *pgxpool.Pool
}

func (*postWorker) Timeout(*river.Job[postArgs]) time.Duration { return time.Hour }

func (w *postWorker) Work(ctx context.Context, _ *river.Job[postArgs]) error {
	began := time.Now()
	for _, index := range indexes {
		due, err := index.Due(ctx, w.pool)
		if due {
			err = index.Post(ctx, w.pool)
		}
		if err != nil {
			return err
		}
	}
	if rest := postRest * time.Since(began); rest > postInterval {
		return river.JobSnooze(rest)
	}
	return nil
}
