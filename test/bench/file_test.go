package bench

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// period is odd, so that no two parts of a file are alike, and a multiple of three, so that its base64 repeats too.
const period = 64*MiB - 1

var (
	noise = sync.OnceValue(func() []byte {
		data := make([]byte, period)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		return data
	})
	encodedNoise = sync.OnceValue(func() []byte { return base64.StdEncoding.AppendEncode(nil, noise()) })
	files        atomic.Int64
)

// A file is a run of endlessly repeated noise, so that any size costs no time to make.
type file struct{ start, size int64 }

func newFile(size int64) file { return file{files.Add(1) * 3 * 1009, size} }

func (f file) slice(offset, size int64) file { return file{f.start + offset, min(size, f.size-offset)} }

// cycle yields size bytes of the endless repetition of pool, from start.
func cycle(pool []byte, start, size int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at, end := start, start+size; at < end; {
			run := pool[at%int64(len(pool)):]
			run = run[:min(int64(len(run)), end-at, 256*KiB)]
			if at += int64(len(run)); !yield(run) {
				return
			}
		}
	}
}

// A payload is a request body.
type payload struct {
	size int64
	runs iter.Seq[[]byte]
}

func (f file) payload() payload { return payload{f.size, cycle(noise(), f.start, f.size)} }

// base64 needs a size that is a multiple of three.
func (f file) base64() payload {
	return payload{f.size / 3 * 4, cycle(encodedNoise(), f.start/3*4, f.size/3*4)}
}

func (p payload) between(before, after string) payload {
	return payload{int64(len(before)+len(after)) + p.size, func(yield func([]byte) bool) {
		if !yield([]byte(before)) {
			return
		}
		for run := range p.runs {
			if !yield(run) {
				return
			}
		}
		yield([]byte(after))
	}}
}

// check reads r to its end and closes it. It fails unless r held exactly the file.
func (f file) check(r io.ReadCloser) error {
	defer r.Close()
	buffer := make([]byte, min(f.size, 256*KiB))
	for want := range f.payload().runs {
		got := buffer[:len(want)]
		if _, err := io.ReadFull(r, got); err != nil {
			return err
		}
		if !bytes.Equal(got, want) {
			return errors.New("the stored bytes differ")
		}
	}
	if n, _ := io.Copy(io.Discard, r); n > 0 {
		return errors.New("the stored file is too long")
	}
	return nil
}
