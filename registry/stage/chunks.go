package stage

import (
	"context"
	"fmt"
	"time"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// A client that sends a file in chunks waits for the store after each. Parts are cut to fit
// its chunks, so that each byte is written once. Only where that wait is long does the
// last part of a chunk go out in fragments, while it arrives.

const (
	// A wait is long if it adds more than one part in this many to a request.
	longWait = 10
	// Beyond this many transfers at once, one's wait is another's turn, and writing twice slows them all.
	fewTransfers = 4
)

// partSizeFor returns the smallest part size that divides chunk, from the planned one to
// less than twice that, or else the planned one.
func (st Stage) partSizeFor(chunk int64) int64 {
	for parts := chunk / st.partSize; parts > 0 && chunk/parts < 2*st.partSize && chunk/parts <= roomiestPart; parts-- {
		if chunk%parts == 0 {
			return chunk / parts
		}
	}
	return st.partSize
}

// fitParts lays out an empty stage for chunks of the given size. Once it has a multipart
// upload that is too late: a stale writer may still be sending parts of the old size.
func (w *Writer) fitParts(ctx context.Context, chunk int64) error {
	st, size := w.stage, w.stage.partSizeFor(chunk)
	if size == st.partSize || chunk >= st.Size || st.Offset > 0 || st.multipartID != "" {
		return nil
	}
	tag, err := w.store.pool.Exec(ctx, `
		UPDATE stages SET part_size = $4 WHERE id = $3 AND received = 0 AND multipart_id = '' AND `+holdsLease,
		w.lease.name, w.lease.epoch, st.ID, size)
	if err != nil {
		return fmt.Errorf("fit parts to chunks of %d bytes: %w", chunk, err)
	}
	if tag.RowsAffected() == 1 {
		w.stage.partSize = size
	}
	return nil
}

// hurries tells whether the part that ends at partEnd is worth writing twice, to answer sooner.
// The file's last part never is, since the answer would wait for its fold.
func (t *transfer) hurries(partEnd int64) bool {
	store, networked := t.store.bucket.(bucket.Networked)
	if !networked || t.plannedEnd != partEnd || partEnd == t.limit {
		return false
	}
	speed := store.TopSpeed()
	if speed == 0 || speed >= distantRate {
		return false
	}
	wait := float64(t.stage.partSize) / float64(speed)
	arrival := time.Since(t.began).Seconds() * float64(t.plannedEnd-t.first) / float64(t.next-t.first)
	return wait > arrival/longWait && t.store.budget.transfers.Load() <= fewTransfers
}
