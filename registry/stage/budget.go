package stage

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// blockSize is the unit of buffer memory: the most that a stalled client pins.
const blockSize = 64 << 10

var blockPool = sync.Pool{New: func() any { return new([blockSize]byte) }}

// budget is the process's allowance of blocks. A transfer may wait for more
// while it holds one block at most. Such single blocks take four eighths of the
// budget at most, downloads three, and a grant one, so every wait ends.
type budget struct {
	blocks       *semaphore.Weighted
	maxGrant     int64
	maxTransfers int64
	readAhead    *semaphore.Weighted

	used, waiting, transfers atomic.Int64
}

func newBudget(bytes int64) *budget {
	eighth := max(bytes/blockSize/8, 1)
	return &budget{
		blocks: semaphore.NewWeighted(8 * eighth), maxGrant: eighth, maxTransfers: 4 * eighth,
		readAhead: semaphore.NewWeighted(3 * eighth),
	}
}

// admit counts a transfer in, until it calls leave.
func (b *budget) admit(ctx context.Context) (leave func(), err error) {
	transfers := b.transfers.Add(1)
	leave = func() { b.transfers.Add(-1) }
	if transfers > b.maxTransfers {
		leave()
		return nil, ErrCrowded
	}
	// In a crowd, connections and goroutines weigh as much as buffers do. They take the downloads' share,
	// and wait for it, since the buffers are full by the time that a crowd has gathered.
	if transfers <= b.maxGrant || !b.readAhead.TryAcquire(1) {
		return leave, nil
	}
	if err := b.wait(ctx, 1); err != nil {
		b.readAhead.Release(1)
		leave()
		return nil, err
	}
	return func() {
		b.endReadAhead(1)
		b.transfers.Add(-1)
	}, nil
}

func (b *budget) try(n int64) bool {
	if !b.blocks.TryAcquire(n) {
		return false
	}
	b.used.Add(n)
	return true
}

func (b *budget) wait(ctx context.Context, n int64) error {
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	if b.blocks.Acquire(ctx, n) != nil {
		return context.Cause(ctx)
	}
	b.used.Add(n)
	return nil
}

func (b *budget) contended() bool { return b.waiting.Load() > 0 }

// tryReadAhead grants a download n blocks, if they can be spared now.
func (b *budget) tryReadAhead(n int64) bool {
	if !b.readAhead.TryAcquire(n) {
		return false
	}
	if !b.try(n) {
		b.readAhead.Release(n)
		return false
	}
	return true
}

func (b *budget) endReadAhead(n int64) {
	b.refund(n)
	b.readAhead.Release(n)
}

// refund returns allowance that never became memory.
func (b *budget) refund(n int64) {
	b.used.Add(-n)
	b.blocks.Release(n)
}

// newBlock turns one block of allowance into memory.
func newBlock() []byte {
	return blockPool.Get().(*[blockSize]byte)[:]
}

// free returns blocks to the pool and their allowance to the budget.
func (b *budget) free(blocks ...[]byte) {
	recycle(blocks)
	b.refund(int64(len(blocks)))
}

func recycle(blocks [][]byte) {
	for _, block := range blocks {
		blockPool.Put((*[blockSize]byte)(block[:blockSize]))
	}
}
