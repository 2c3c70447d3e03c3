package bucket

import (
	"io"
	"sync"
)

// Eight times io.Copy's buffer, for an eighth of the system calls; small enough to stay in the processor's cache.
type copyBuffer [256 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// copyLarge is io.Copy in large writes.
func copyLarge(w io.Writer, r io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, r, buffer[:])
}
