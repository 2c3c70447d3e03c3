package stage

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// leaseTTL is how long a dead replica blocks an upload. tus-js-client gives up after 9 s.
	leaseTTL = 4 * time.Second
	// leaseCheck is how soon a holder hears that its lease is wanted.
	leaseCheck = 200 * time.Millisecond
	leaseRetry = 40 * time.Millisecond
	// maxWait is how long a request waits for another to let go or finish before ErrBusy.
	maxWait = 20 * time.Second
)

// A lease makes its holder the one writer of something. It holds no connection;
// instead every commit is conditional on the epoch, which fences a stale holder.
type lease struct {
	name   string
	epoch  int64
	yield  func() // asks the holder to save and let go; may be called repeatedly
	keeper *leases
	once   sync.Once
}

// holdsLease is the fence: lease $1 still has epoch $2. Its row lock makes a
// takeover wait for the commit that it guards.
const holdsLease = `EXISTS (SELECT FROM leases WHERE name = $1 AND epoch = $2 FOR SHARE)`

// leases takes and renews the leases of this process.
type leases struct {
	pool *pgxpool.Pool
	log  *slog.Logger

	mu   sync.Mutex
	held map[string]*lease
}

// try takes a lease that is free or has run out. It returns ErrBusy otherwise.
// reads add statements that follow in the same round trip, and see all that the last holder committed.
func (ls *leases) try(ctx context.Context, name string, yield func(), reads ...func(*pgx.Batch)) (*lease, error) {
	l := &lease{name: name, epoch: rand.Int64(), yield: yield, keeper: ls} //nolint:gosec // Distinct, not secret.
	// Cancelling could leave the lease taken with nobody to release it.
	ctx, cancel := saving(ctx)
	defer cancel()
	var (
		batch pgx.Batch
		taken bool
	)
	batch.Queue(`
		INSERT INTO leases (name, epoch, held_until) VALUES ($1, $2, now() + $3)
		ON CONFLICT (name) DO UPDATE SET epoch = $2, held_until = now() + $3, wanted = false
		WHERE leases.held_until < now()`, name, l.epoch, leaseTTL,
	).Exec(changed(&taken))
	for _, read := range reads {
		read(&batch)
	}
	if err := ls.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, err
	}
	if !taken {
		return nil, ErrBusy
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if stale := ls.held[name]; stale != nil {
		stale.yield()
	}
	ls.held[name] = l
	return l, nil
}

// take gets a lease, asking a live holder to let go and outwaiting a dead one.
func (ls *leases) take(ctx context.Context, name string, yield func(), reads ...func(*pgx.Batch)) (*lease, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, ErrBusy)
	defer cancel()
	for {
		l, err := ls.try(ctx, name, yield, reads...)
		if err != ErrBusy { //nolint:errorlint // try returns it bare.
			return l, err
		}
		if _, err := ls.pool.Exec(ctx, `UPDATE leases SET wanted = true WHERE name = $1 AND NOT wanted`, name); err != nil {
			return nil, err
		}
		if err := pause(ctx, leaseRetry); err != nil {
			return nil, err
		}
	}
}

// release lets go. If the database does not hear of it, the lease runs out.
func (l *lease) release(ctx context.Context) {
	l.once.Do(func() {
		ls := l.keeper
		ls.mu.Lock()
		if ls.held[l.name] == l {
			delete(ls.held, l.name)
		}
		ls.mu.Unlock()

		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTTL)
		defer cancel()
		if _, err := ls.pool.Exec(ctx, `DELETE FROM leases WHERE name = $1 AND epoch = $2`, l.name, l.epoch); err != nil {
			ls.log.DebugContext(ctx, "lease left to run out", "lease", l.name, "error", err)
		}
	})
}

// keep renews all leases of the process with one statement, which also tells
// which of them are wanted or lost.
func (ls *leases) keep(ctx context.Context) {
	for pause(ctx, leaseCheck) == nil {
		if err := ls.renew(ctx); err != nil && ctx.Err() == nil {
			ls.log.DebugContext(ctx, "leases not renewed", "error", err)
		}
	}
}

func (ls *leases) renew(ctx context.Context) error {
	var (
		held   []*lease
		names  []string
		epochs []int64
	)
	ls.mu.Lock()
	for _, l := range ls.held {
		held, names, epochs = append(held, l), append(names, l.name), append(epochs, l.epoch)
	}
	ls.mu.Unlock()
	if len(held) == 0 {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, leaseTTL)
	defer cancel()
	rows, _ := ls.pool.Query(ctx, `
		WITH mine AS (
			SELECT * FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS mine (name, epoch, position)
		), renewed AS (
			UPDATE leases SET held_until = now() + $3 WHERE name IN (
				SELECT name FROM leases JOIN mine USING (name, epoch)
				WHERE held_until < now() + $3 - interval '1 second'
				FOR NO KEY UPDATE OF leases SKIP LOCKED)
		)
		SELECT position - 1 FROM mine LEFT JOIN leases USING (name, epoch) WHERE wanted IS NOT false`,
		names, epochs, leaseTTL)
	var i int
	_, err := pgx.ForEachRow(rows, []any{&i}, func() error {
		// A holder that has let go in the meantime must not be disturbed.
		ls.mu.Lock()
		defer ls.mu.Unlock()
		if ls.held[names[i]] == held[i] {
			held[i].yield()
		}
		return nil
	})
	return err
}

// check fences the transaction tx.
func (l *lease) check(ctx context.Context, tx DB) error {
	var held bool
	if err := tx.QueryRow(ctx, `SELECT `+holdsLease, l.name, l.epoch).Scan(&held); err != nil || held {
		return err
	}
	return ErrBusy
}
