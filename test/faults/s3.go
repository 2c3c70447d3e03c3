package faults

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/sluis-gateway/sluis/test/services"
)

// S3Operations are all that a running gateway calls.
var S3Operations = []string{
	"PutObject", "GetObject", "HeadObject", "ListObjectsV2", "DeleteObject", "CreateMultipartUpload", "UploadPart",
	"UploadPartCopy", "CompleteMultipartUpload", "AbortMultipartUpload", "ListMultipartUploads",
}

// S3Deck has each kind of fault for each of the operations.
func S3Deck(operations ...string) (deck []Fault) {
	for _, operation := range operations {
		strike := func(kind string, fault func(*Weather) services.Fault) {
			deck = append(deck, func(w *Weather) { w.strikeS3(operation, kind, fault(w)) })
		}
		strike("error", func(*Weather) services.Fault { return services.Fail() })
		strike("throttled", func(*Weather) services.Fault { return services.Throttle() })
		strike("connection dropped", func(*Weather) services.Fault { return services.Drop() })
		strike("answer lost", func(*Weather) services.Fault { return services.LoseAnswer() })
		strike("stalled", func(w *Weather) services.Fault { return w.outliving(services.Delay(w.around(1500 * time.Millisecond))) })
		strike("fails, then lands late", func(w *Weather) services.Fault { return w.outliving(w.landLate(w.around(2 * time.Second))) })
		switch operation {
		case "GetObject":
			strike("answer cut", func(w *Weather) services.Fault { return services.CutAnswer(w.dice.IntN(50)) })
		case "PutObject", "UploadPart":
			strike("bit flipped", func(*Weather) services.Fault { return services.Corrupt() })
		}
	}
	return deck
}

// strikeS3 lies in wait for an operation. Sometimes it hits one call, and
// sometimes so many in a row that the gateway's own retries run out.
func (w *Weather) strikeS3(operation, kind string, fault services.Fault) {
	calls := int64([]int{1, 1, 5}[w.dice.IntN(3)])
	var seen atomic.Int64
	hit := make(chan struct{})
	remove := w.S3.Add(fault.When(func(services.Call) bool {
		n := seen.Add(1)
		if n == 1 {
			w.count("S3: " + kind)
			w.locked(func() { w.struck[operation]++ })
			close(hit)
		}
		return n <= calls
	}).On(operation))
	// A rare operation takes a while to come by, which holds up no other fault.
	w.pending.Go(func() {
		defer remove()
		select {
		case <-hit:
			time.Sleep(time.Second)
		case <-time.After(3 * time.Second):
		}
	})
}

// outliving notes the parts that a fault may deliver after their writer has gone.
func (w *Weather) outliving(fault services.Fault) services.Fault {
	return func(answer http.ResponseWriter, call services.Call, store http.Handler) {
		if call.Operation == "UploadPart" {
			w.locked(func() { w.late = append(w.late, call.Key) })
		}
		fault(answer, call, store)
	}
}

// landLate hangs up on a call, and delivers it after a delay all the same.
func (w *Weather) landLate(delay time.Duration) services.Fault {
	return func(_ http.ResponseWriter, call services.Call, store http.Handler) {
		if body, err := io.ReadAll(call.Body); err == nil {
			ctx, cancel := context.WithTimeout(context.Background(), delay+time.Minute)
			late := call.Clone(ctx)
			late.Body = io.NopCloser(bytes.NewReader(body))
			w.pending.Go(func() {
				defer cancel()
				defer func() { _ = recover() }() // another fault may hang up on it in turn
				time.Sleep(delay)
				store.ServeHTTP(httptest.NewRecorder(), late)
			})
		}
		panic(http.ErrAbortHandler)
	}
}
