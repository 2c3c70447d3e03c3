package stage

import (
	"io"
	"sync"
)

// A download moves a block at a time, or a stride while both of its ends are fast.
const (
	strideSize   = mebibyte
	strideBlocks = strideSize / blockSize
)

var stridePool = sync.Pool{New: func() any { return new([strideSize]byte) }}

// WriteTo writes what is left to w. If the bucket cannot be read at all, it writes nothing.
func (r *Reader) WriteTo(w io.Writer) (_ int64, err error) {
	block, start := newBlock(), r.offset
	defer recycle([][]byte{block})
	for r.offset < r.end && err == nil {
		switch file, isFile := r.body.(io.WriterTo); {
		case isFile: // which the kernel can send
			var n int64
			n, err = file.WriteTo(w)
			r.offset += n
		case r.brisk && r.store.budget.tryReadAhead(strideBlocks):
			err = r.stride(w)
		default:
			err = r.step(w, block)
		}
	}
	return r.offset - start, err
}

// stride takes large steps for as long as the download is brisk.
func (r *Reader) stride(w io.Writer) (err error) {
	defer r.store.budget.endReadAhead(strideBlocks)
	buffer := stridePool.Get().(*[strideSize]byte)
	defer stridePool.Put(buffer)
	for r.brisk && r.offset < r.end && err == nil {
		err = r.step(w, buffer[:])
	}
	return err
}

func (r *Reader) step(w io.Writer, buffer []byte) error {
	n, err := r.Read(buffer)
	if n > 0 {
		if _, err := w.Write(buffer[:n]); err != nil {
			return err
		}
	}
	return err
}
