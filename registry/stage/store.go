package stage

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// DB is a pool or a transaction.
type DB interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// InTx runs fn in a transaction. The database ends one that falls silent, so
// that a frozen replica cannot keep rows locked.
func InTx(ctx context.Context, pool *pgxpool.Pool, fn func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{
		BeginQuery: `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'`,
	}, fn)
}

// changed notes whether a statement in a batch changed any row.
func changed(did *bool) func(pgconn.CommandTag) error {
	return func(tag pgconn.CommandTag) error {
		*did = tag.RowsAffected() > 0
		return nil
	}
}

// Config holds the limits of the write path.
type Config struct {
	TTL         time.Duration // how long a stage may stay unattached
	Grace       time.Duration // how long after that its bytes are left alone
	MaxBytes    int64         // of one file
	QuotaStages int64         // open stages of one uploader
	QuotaBytes  int64         // bytes in those stages
	BufferBytes int64         // memory for all transfers of the process
}

// Store moves bytes between requests and the bucket.
type Store struct {
	pool   *pgxpool.Pool
	bucket bucket.Bucket
	config Config
	log    *slog.Logger

	budget      *budget
	leases      *leases
	flights     singleflight.Group // lets requests share a fold, a seal or a multipart upload's creation
	foldSlots   chan struct{}
	streamSlots chan struct{}
	putSlots    chan struct{}

	life       context.Context // of work that outlives its request
	end        context.CancelFunc
	mu         sync.Mutex // orders background.Go before background.Wait
	background sync.WaitGroup

	received, swept, sweepFailures, strangers atomic.Int64
	sweepBlocked                              atomic.Bool
}

// New returns a Store. Close it when no request uses it any more.
func New(pool *pgxpool.Pool, b bucket.Bucket, config Config, log *slog.Logger) *Store {
	s := &Store{
		pool: pool, bucket: b, config: config, log: log,
		budget:      newBudget(config.BufferBytes),
		leases:      &leases{pool: pool, log: log, held: map[string]*lease{}},
		streamSlots: make(chan struct{}, maxStreams),
		putSlots:    make(chan struct{}, maxPuts),
		foldSlots:   make(chan struct{}, backgroundFolds),
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.spawn(s.leases.keep)
	return s
}

// Close stops the background work, which any replica can take up again.
func (s *Store) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.background.Wait()
}

// Config returns the limits that the store was made with.
func (s *Store) Config() Config { return s.config }

// spawn runs fn apart from any request, unless the store is closed.
func (s *Store) spawn(fn func(context.Context)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.background.Go(func() { fn(s.life) })
	}
}

// share runs fn once for all who ask for key at the same time. It carries on
// when they stop waiting.
func share[T any](ctx context.Context, s *Store, key string, fn func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	s.spawn(func(life context.Context) {
		value, err, _ := s.flights.Do(key, func() (any, error) { return fn(life) })
		typed, _ := value.(T)
		done <- outcome{typed, err}
	})
	var none T
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-s.life.Done():
		return none, ErrBusy
	}
}

// saving returns a context for recording what a request did, also when that
// request is already gone.
func saving(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stats is what this process has done and is doing.
type Stats struct {
	Transfers      int64 // requests that are sending bytes now
	BufferedBytes  int64
	ReceivedBytes  int64
	Swept          int64 // stages cleaned up
	SweepFailures  int64
	UnknownObjects int64 // sightings of objects that no stage owns
	SweepBlocked   bool  // the bucket's marker belongs to a later or another database
}

// Stats returns the current figures.
func (s *Store) Stats() Stats {
	return Stats{
		Transfers:      s.budget.transfers.Load(),
		BufferedBytes:  s.budget.used.Load() * blockSize,
		ReceivedBytes:  s.received.Load(),
		Swept:          s.swept.Load(),
		SweepFailures:  s.sweepFailures.Load(),
		UnknownObjects: s.strangers.Load(),
		SweepBlocked:   s.sweepBlocked.Load(),
	}
}
