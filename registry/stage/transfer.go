package stage

import (
	"context"
	"crypto/sha256"
	"encoding"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

const (
	// maxInFlight pieces of one request are on their way to the bucket at once.
	maxInFlight = 16
	// Of large pieces fewer are, down to minInFlight, to hold about this much memory.
	inFlightBytes = 40 * mebibyte
	minInFlight   = 3
	// maxPuts bounds those of all requests together, since each takes a connection and its buffers.
	maxPuts = 64
	// minFragment keeps short what a request still has to send when its body ends.
	minFragment = mebibyte

	tick = 250 * time.Millisecond
	// A client is brisk if it fills a block in this time: about 1 MB/s.
	briskBlock = tick / 4
	// maxHold bounds how long bytes stay in memory only.
	maxHold         = 15 * time.Second
	checkpointEvery = time.Second
)

var errTooLong = errors.New("the body goes on past its limit")

// A transfer moves the bytes of one request into pieces. It reads into blocks,
// cuts off a part when it holds one, and otherwise cuts off fragments.
type transfer struct {
	store *Store
	stage Stage
	body  io.Reader

	limit         int64     // the offset that the body may not pass
	plannedEnd    int64     // where the body says it ends, or limit
	endsFile      bool      // the body is the whole file, and the stage's only one
	fragmentsOnly bool      // parts would overwrite accepted bytes
	hash          hash.Hash // of all bytes before next; nil if they came out of order
	// checkpoint, if set, records pieces while the body is still arriving.
	checkpoint func(context.Context, progress) error
	// stop ends the reading; what was read is still saved.
	stop context.CancelCauseFunc

	began time.Time
	first int64 // offset of the body's first byte

	mu         sync.Mutex
	start      int64 // offset of the first held byte
	next       int64 // offset of the byte after the last held one
	held       [][]byte
	heldCRC    uint32
	heldSince  time.Time
	credit     int64     // blocks granted and not used yet
	readSince  time.Time // when the current block was begun; zero between blocks
	brisk      bool
	inFlight   []*flight
	stored     progress // in the bucket and not recorded yet
	recordedAt time.Time
	fault      error // of the bucket or the database; nothing after it counts
	ended      bool
	multipart  func() (bucket.Upload, error)
}

// progress is a gapless run of stored pieces and the hash state at its end.
type progress struct {
	pieces    []piece
	hashState []byte
}

// A flight is a piece on its way to the bucket.
type flight struct {
	piece     piece
	hashState []byte
	err       error
	done      chan struct{}
}

// run reads the body from offset start until it ends, fails or ctx does, and
// waits until all that it read is in the bucket. It returns what is stored but
// not recorded, also beside an error.
func (t *transfer) run(ctx context.Context) (progress, error) {
	leave, err := t.store.budget.admit(ctx)
	if err != nil {
		return progress{}, err
	}
	defer leave()

	save := context.WithoutCancel(ctx)
	t.first, t.began = t.start, time.Now()
	t.next, t.recordedAt = t.first, t.began
	st := t.stage
	t.multipart = sync.OnceValues(func() (bucket.Upload, error) { return t.store.multipart(save, st) })
	if st.multipartID == "" && st.Size > st.partSize && t.plannedEnd > t.start {
		// Ready by the time the first part is.
		t.store.spawn(func(context.Context) { _, _ = t.multipart() })
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(tick, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.ended {
			t.tend(save)
			timer.Reset(tick)
		}
	})
	defer timer.Stop()

	for err == nil {
		err = t.readBlock(ctx, save)
	}
	t.ended = true
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
		err = nil
		if t.endsFile && t.stage.Size == UnknownSize {
			t.stage.Size = t.next
		}
	}
	t.cut(save)
	t.refund()
	for len(t.inFlight) > 0 {
		t.land()
	}
	if t.fault != nil {
		err = t.store.failIfPurged(ctx, t.stage, t.fault)
	}
	return t.stored, err
}

// readBlock reads one block, and cuts off a piece if that completes one.
func (t *transfer) readBlock(ctx, save context.Context) error {
	if err := t.reserve(ctx, save); err != nil {
		return err
	}
	t.credit--
	_, partEnd := t.stage.window(t.next)
	room := min(blockSize, partEnd-t.next, t.limit-t.next)
	last := t.next+room == t.limit
	t.readSince = time.Now()

	t.mu.Unlock()
	block := newBlock()
	n, err := fill(t.body, block[:room], last)
	t.mu.Lock()

	t.brisk, t.readSince = time.Since(t.readSince) < briskBlock, time.Time{}
	// A read that was interrupted for a reason gives that reason. A broken connection cancels ctx without one.
	if err != nil && err != io.EOF && context.Cause(ctx) != ctx.Err() { //nolint:errorlint // Only the bare values count.
		err = context.Cause(ctx)
	}
	if n == 0 {
		t.store.budget.free(block)
		return err
	}
	t.hold(block[:n])
	if err == nil && (t.next >= t.pieceEnd() || len(t.held) == t.fragmentBlocks() && t.hurries(partEnd)) {
		t.cut(save)
	}
	return err
}

// fill reads until block is full. If the body must end there and does not, the
// block does not count, so that a body that is too long never completes a file.
func fill(body io.Reader, block []byte, last bool) (n int, err error) {
	for n < len(block) && err == nil {
		var read int
		read, err = body.Read(block[n:])
		n += read
	}
	for last && err == nil {
		var extra int
		if extra, err = body.Read(make([]byte, 1)); extra > 0 {
			return 0, errTooLong
		}
	}
	return n, err
}

func (t *transfer) hold(block []byte) {
	if len(t.held) == 0 {
		t.heldSince = time.Now()
	}
	t.held = append(t.held, block)
	t.next += int64(len(block))
	t.heldCRC = crc32.Update(t.heldCRC, crc32.IEEETable, block)
	if t.hash != nil {
		t.hash.Write(block)
	}
	t.store.received.Add(int64(len(block)))
}

// pieceEnd returns where the piece being gathered should end: at the end of its
// part if this request can fill all of it, and otherwise after a fragment.
func (t *transfer) pieceEnd() int64 {
	from, to := t.stage.window(t.start)
	if t.start == from && !t.fragmentsOnly && (t.plannedEnd >= to || t.endsFile) {
		return to
	}
	return min(to, t.start+int64(t.fragmentBlocks())*blockSize)
}

func (t *transfer) fragmentBlocks() int {
	return int(max(minFragment, t.stage.partSize/partsPerSegment) / blockSize)
}

// reserve makes sure of credit for one block. A brisk client is granted its whole
// piece at once, so that many of them take turns instead of all running dry
// halfway; a slow one gets a block at a time.
func (t *transfer) reserve(ctx, save context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if t.credit > 0 {
		return nil
	}
	budget, want := t.store.budget, int64(1)
	if t.brisk {
		left := min(t.pieceEnd(), t.plannedEnd) - t.next
		want = min(max((left+blockSize-1)/blockSize, 1), budget.maxGrant)
	}
	if !budget.try(want) {
		if len(t.held) > 1 || !t.brisk {
			t.cut(save)
		}
		t.mu.Unlock()
		err := budget.wait(ctx, want)
		t.mu.Lock()
		if err != nil {
			return err
		}
	}
	t.credit = want
	return nil
}

func (t *transfer) refund() {
	t.store.budget.refund(t.credit)
	t.credit = 0
}

// tend runs beside the reader: it frees the memory of a slow client and records
// progress.
func (t *transfer) tend(ctx context.Context) {
	slow := !t.readSince.IsZero() && (!t.brisk && len(t.held) > 1 || time.Since(t.readSince) > briskBlock)
	if slow && t.store.budget.contended() || len(t.held) > 0 && time.Since(t.heldSince) > maxHold {
		t.cut(ctx)
		t.refund()
	}
	for len(t.inFlight) > 0 && t.inFlight[0].landed() {
		t.land()
	}
	if t.checkpoint == nil || t.fault != nil || len(t.stored.pieces) == 0 || time.Since(t.recordedAt) < checkpointEvery {
		return
	}
	if t.fault = t.checkpoint(ctx, t.stored); t.fault != nil {
		t.stop(t.fault)
	}
	t.stored, t.recordedAt = progress{}, time.Now()
}

// cut sends the held bytes off as a piece.
func (t *transfer) cut(ctx context.Context) {
	if len(t.held) == 0 {
		return
	}
	for len(t.inFlight) >= maxInFlight || len(t.inFlight) >= minInFlight && t.next-t.inFlight[0].piece.Start > inFlightBytes {
		t.land()
	}
	blocks := t.held
	f := &flight{
		piece:     piece{Start: t.start, Size: t.next - t.start, CRC32: t.heldCRC},
		hashState: marshalHash(t.hash),
		done:      make(chan struct{}),
	}
	from, to := t.stage.window(t.start)
	switch {
	case t.endsFile && t.stage.fitsOnePart() && f.piece.Size == t.stage.Size:
		f.piece.Key = t.stage.soleKey()
	case t.start != from || t.next != to || t.fragmentsOnly || t.stage.fitsOnePart():
		f.piece.Key = t.stage.freshKey()
	}
	number := t.stage.partNumber(t.start)
	t.start, t.held, t.heldCRC = t.next, nil, 0
	t.inFlight = append(t.inFlight, f)

	go func() {
		defer close(f.done)
		defer t.store.budget.free(blocks...)
		t.store.putSlots <- struct{}{}
		defer func() { <-t.store.putSlots }()
		if f.err = t.put(ctx, &f.piece, number, blocks); f.err != nil {
			t.stop(f.err)
		}
	}()
}

func (t *transfer) put(ctx context.Context, p *piece, number int, blocks [][]byte) error {
	// The quota comes first, so that the bucket never holds what it refuses. A whole file was charged at its start.
	if !t.endsFile && t.stage.Size == UnknownSize {
		if err := t.store.charge(ctx, t.stage, p.end()); err != nil {
			return err
		}
	}
	body := bucket.Body{Size: p.Size, CRC32: p.CRC32, Open: func() io.ReadCloser {
		unread := net.Buffers(slices.Clone(blocks))
		return io.NopCloser(&unread)
	}}
	if p.isFragment() {
		return storeFault(t.store.bucket.Put(ctx, p.Key, body))
	}
	upload, err := t.multipart()
	if err != nil {
		return err
	}
	part, err := t.store.bucket.PutPart(ctx, upload, number, body)
	p.ETag = part.ETag
	return storeFault(err)
}

func (f *flight) landed() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// land waits for the oldest piece in flight.
func (t *transfer) land() {
	f := t.inFlight[0]
	t.inFlight = t.inFlight[1:]
	<-f.done
	if t.fault == nil {
		t.fault = f.err
	}
	if t.fault == nil {
		t.stored = progress{append(t.stored.pieces, f.piece), f.hashState}
	}
}

// marshalHash returns the state of a SHA-256, which cannot fail.
func marshalHash(h hash.Hash) []byte {
	if h == nil {
		return nil
	}
	state, _ := h.(encoding.BinaryMarshaler).MarshalBinary()
	return state
}

// resumeHash continues a SHA-256 from its state; from nil it starts one.
func resumeHash(state []byte) (hash.Hash, error) {
	h := sha256.New()
	if state == nil {
		return h, nil
	}
	return h, h.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)
}
