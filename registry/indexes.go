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

// grantFields are what decides who may read the document d.
var grantFields = []postings.Field{
	{Name: "reach", Value: `d.level || ' ' || d.type`},
	{Name: "publishable", Value: `(d.publishable IS TRUE)::text`},
}

var documentIndex = postings.Index{
	Table: "documents", From: `documents d`, Seq: `d.seq`,
	Fields: append([]postings.Field{
		{Name: "type", Value: `d.type`},
		{Name: "level", Value: `d.level`},
		{Name: "organisation", Value: `d.organisation`},
		{Name: "locked", Value: `(d.lock <> '')::text`},
		{Name: "keyword", Value: `jsonb_array_elements_text(d.keywords)`},
		{Name: "object type", Value: `unnest(ARRAY (SELECT object_type FROM object_relations WHERE document_id = d.id))`},
		// The table postings has indexes that name the rest.
		{Name: "day", Value: `d.created_on`},
		{Name: "month", Value: `left(d.created_on, 7)`},
		{Name: "title", Value: `d.title`, Text: true},
		{Name: "author", Value: `d.author`, Text: true},
		{Name: "description", Value: `d.description`, Text: true},
	}, grantFields...),
	SortKeys: slices.Sorted(maps.Values(sortKeys)),
}

var dispatchIndex = postings.Index{
	Table: "dispatches", From: withDocument("dispatches"), Seq: `x.seq`,
	Fields: append([]postings.Field{{Name: "role", Value: `x.role`}}, grantFields...),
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
		if err := index.PostIfDue(ctx, w.pool); err != nil {
			return err
		}
	}
	if rest := postRest * time.Since(began); rest > postInterval {
		return river.JobSnooze(rest)
	}
	return nil
}
