package gateway

import (
	"io"
	"net/http"

	"github.com/gin-gonic/gin"
)

// sendStep bytes of a file must go out within the timeout for a stalled answer: by default, 2 KiB a second.
const sendStep = 256 << 10

// letKernelSend gives the writer the ReadFrom that gin hides, so that a file needs no copying.
func letKernelSend(c *gin.Context) { c.Writer = &fileSender{ResponseWriter: c.Writer} }

type fileSender struct {
	gin.ResponseWriter
	sent int // past gin, and so past its count
}

func (w *fileSender) Size() int { return w.ResponseWriter.Size() + w.sent }

func (w *fileSender) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *fileSender) ReadFrom(r io.Reader) (int64, error) {
	// sendfile sees through one limit only.
	rest, ok := r.(*io.LimitedReader)
	if !ok {
		return io.Copy(w.ResponseWriter, r)
	}
	w.WriteHeaderNow()
	watched := w.ResponseWriter.(interface{ Unwrap() http.ResponseWriter }).Unwrap().(*watchedWriter)
	for size := rest.N; ; {
		watched.write.extend()
		n, err := io.Copy(watched.ResponseWriter, io.LimitReader(rest.R, min(rest.N, sendStep)))
		w.sent += int(n)
		if rest.N -= n; err != nil || n == 0 || rest.N == 0 {
			return size - rest.N, err
		}
	}
}
