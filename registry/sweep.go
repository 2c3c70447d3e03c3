package registry

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/registry/stage"
)

const (
	expiryBatch    = 200
	maxExpiryRuns  = 100
	finishBatch    = 64
	parallelFinish = 8
)

// SweepEvery sweeps until ctx ends. Every replica runs it: sweeps share out their
// work through row locks, so none has to lead.
func (r *Registry) SweepEvery(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		switch err := r.Sweep(ctx); {
		case ctx.Err() != nil:
		case errors.Is(err, stage.ErrForeignBucket):
			r.log.ErrorContext(ctx, "the sweep is blocked", "error", err)
		case err != nil:
			r.log.WarnContext(ctx, "the sweep failed; it will run again", "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			// From here on, no backup taken while this process ran passes for current.
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			_ = r.stages.Advance(last)
			return
		}
	}
}

// Sweep finishes the uploads that were cut short, ends those that have expired,
// and deletes what no document needs.
func (r *Registry) Sweep(ctx context.Context) error {
	failures := r.finishStalled(ctx)
	for range maxExpiryRuns {
		expired, err := r.ExpireAnnouncements(ctx, expiryBatch)
		if failures = errors.Join(failures, err); expired < expiryBatch {
			break
		}
	}
	return errors.Join(failures, r.stages.Sweep(ctx))
}

// finishStalled finishes uploads that have all their bytes, for clients that never come back.
func (r *Registry) finishStalled(ctx context.Context) error {
	// In random order, so that some that keep failing hold up no others.
	stalled, err := findUploads(ctx, r.pool, `
		state IN ('sealing', 'sealed') AND door <> $1 AND (state = 'sealing' OR door = $2) ORDER BY random() LIMIT $3`,
		DoorParts, DoorTus, finishBatch)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(parallelFinish)
	for _, u := range stalled {
		group.Go(func() error {
			_, err := r.finish(ctx, u)
			if errors.Is(err, stage.ErrBusy) || errors.Is(err, stage.ErrGone) || errors.Is(err, stage.ErrDigest) {
				return nil // in other hands, or ended for good
			}
			return err
		})
	}
	return group.Wait()
}
