// Package registry holds the rules of the Documenten API and their SQL: documents,
// versions, locks, relations and the audit trail, whichever door a request came through.
package registry

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// APIPath is where the Documenten API lives under the public URL.
const APIPath = "/documenten/api/v1"

// ShortAPIPath answers as well, but no emitted URL uses it.
const ShortAPIPath = "/api/v1"

// queueDigests keeps reading back large files from holding up other jobs.
const queueDigests = "digests"

// Config is what a Registry is made of.
type Config struct {
	Pool      *pgxpool.Pool
	Stages    *stage.Store
	Remote    *remote.Client
	PublicURL string // every URL that the registry emits begins with it
	Log       *slog.Logger
}

// Registry keeps documents. Its methods check the caller's grants and return a
// *Problem for whatever is the caller's fault.
type Registry struct {
	pool   *pgxpool.Pool
	stages *stage.Store
	remote *remote.Client
	jobs   *river.Client[pgx.Tx]
	log    *slog.Logger

	apiRoot       string
	documentsRoot string
}

// New returns a Registry on a migrated database. It enqueues jobs, but works none until Start.
func New(config Config) (*Registry, error) {
	r := &Registry{
		pool: config.Pool, stages: config.Stages, remote: config.Remote, log: config.Log,
		apiRoot: strings.TrimSuffix(config.PublicURL, "/") + APIPath,
	}
	r.documentsRoot = r.apiRoot + "/" + documentsName + "/"

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(r.workUnlock))
	river.AddWorker(workers, &digestWorker{registry: r})
	river.AddWorker(workers, &postWorker{pool: r.pool})

	jobs := &river.Config{
		Workers:      workers,
		PeriodicJobs: []*river.PeriodicJob{periodically(postInterval, postArgs{})},
		Queues: map[string]river.QueueConfig{
			river.QueueDefault: {MaxWorkers: 8},
			queueDigests:       {MaxWorkers: 2},
		},
		// LISTEN does not survive a pooler in transaction mode.
		PollOnly:          true,
		FetchPollInterval: 500 * time.Millisecond,
		Logger:            r.log,
		// The job of a replica that was killed is taken up again soon after its timeout.
		JobTimeout:           time.Minute,
		RescueStuckJobsAfter: 90 * time.Second,
	}
	r.addNotificationJobs(jobs)

	var err error
	if r.jobs, err = river.NewClient(riverpgxv5.New(r.pool), jobs); err != nil {
		return nil, fmt.Errorf("set up jobs: %w", err)
	}
	return r, nil
}

// periodically enqueues a job at the start, and then after each interval.
func periodically(interval time.Duration, args river.JobArgs) *river.PeriodicJob {
	return river.NewPeriodicJob(river.PeriodicInterval(interval),
		func() (river.JobArgs, *river.InsertOpts) { return args, nil }, &river.PeriodicJobOpts{RunOnStart: true})
}

// Start works jobs in the background until Stop.
func (r *Registry) Start(ctx context.Context) error {
	return r.jobs.Start(context.WithoutCancel(ctx))
}

// Stop interrupts the running jobs, which any replica can take up again, and waits for them.
func (r *Registry) Stop(ctx context.Context) error {
	return r.jobs.StopAndCancel(ctx)
}

// DocumentURL returns a document's canonical URL.
func (r *Registry) DocumentURL(id uuid.UUID) string { return r.documentsRoot + id.String() }

// resourceURL returns the canonical URL of a member of any other collection.
func (r *Registry) resourceURL(collection string, id uuid.UUID) string {
	return r.apiRoot + "/" + collection + "/" + id.String()
}

func (r *Registry) inTx(ctx context.Context, fn func(pgx.Tx) error) error {
	return stage.InTx(ctx, r.pool, fn)
}
