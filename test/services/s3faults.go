package services

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// When limits a fault to the calls that match.
func (f Fault) When(matches func(Call) bool) Fault {
	return func(w http.ResponseWriter, call Call, store http.Handler) {
		if matches(call) {
			f(w, call, store)
		} else {
			store.ServeHTTP(w, call.Request)
		}
	}
}

// On limits a fault to some operations.
func (f Fault) On(operations ...string) Fault {
	return f.When(func(call Call) bool { return slices.Contains(operations, call.Operation) })
}

// Times limits a fault to the first n calls that reach it. Write it before On and When: Fail().Times(2).On("PutObject").
func (f Fault) Times(n int64) Fault {
	var calls atomic.Int64
	return f.When(func(Call) bool { return calls.Add(1) <= n })
}

// Answer gives an S3 error, and the store sees nothing.
func Answer(status int, code string) Fault {
	return func(w http.ResponseWriter, call Call, _ http.Handler) {
		_, _ = io.Copy(io.Discard, call.Body)
		w.Header().Set("Content-Type", "application/xml")
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>A fault made for this test</Message></Error>", code)
	}
}

// Fail answers as a store with a fault of its own.
func Fail() Fault { return Answer(http.StatusInternalServerError, "InternalError") }

// Throttle answers as a store that is too busy.
func Throttle() Fault { return Answer(http.StatusServiceUnavailable, "SlowDown") }

// Deny answers as a store does to credentials that lack a right.
func Deny() Fault { return Answer(http.StatusForbidden, "AccessDenied") }

// Drop hangs up without passing the call on.
func Drop() Fault {
	return func(http.ResponseWriter, Call, http.Handler) { panic(http.ErrAbortHandler) }
}

// Stall takes the request and says nothing until the caller gives up.
func Stall() Fault {
	return func(_ http.ResponseWriter, call Call, _ http.Handler) {
		_, _ = io.Copy(io.Discard, call.Body) // only then does net/http notice a caller that left
		<-call.Context().Done()
	}
}

// Delay passes the call on after a while.
func Delay(d time.Duration) Fault { return Hold(func(Call) { time.Sleep(d) }) }

// Hold takes the whole request, calls wait, and then passes it on even if the
// caller has left or died. That is how a write lands late.
func Hold(wait func(Call)) Fault {
	return func(w http.ResponseWriter, call Call, store http.Handler) {
		readBody(call)
		wait(call)
		store.ServeHTTP(w, detached(call))
	}
}

// After lets the store do the call, then calls done, and only then answers.
func After(done func(Call)) Fault {
	return func(w http.ResponseWriter, call Call, store http.Handler) {
		answer := record(call, store)
		done(call)
		replay(w, answer, answer.Body.Bytes())
	}
}

// LoseAnswer lets the store do the call, and hangs up.
func LoseAnswer() Fault { return After(func(Call) { panic(http.ErrAbortHandler) }) }

// CutAnswer hangs up after n bytes of a longer answer.
func CutAnswer(n int) Fault { return partAnswer(n, func(Call) {}) }

// StallAnswer falls silent after n bytes of a longer answer.
func StallAnswer(n int) Fault { return partAnswer(n, func(call Call) { <-call.Context().Done() }) }

func partAnswer(n int, beforeHangingUp func(Call)) Fault {
	return func(w http.ResponseWriter, call Call, store http.Handler) {
		answer := record(call, store)
		replay(w, answer, answer.Body.Next(n))
		if answer.Body.Len() > 0 {
			_ = http.NewResponseController(w).Flush()
			beforeHangingUp(call)
			panic(http.ErrAbortHandler)
		}
	}
}

// Corrupt flips a bit in the request's body.
func Corrupt() Fault {
	return func(w http.ResponseWriter, call Call, store http.Handler) {
		if body := readBody(call); len(body) > 0 {
			body[len(body)/2] ^= 1
		}
		store.ServeHTTP(w, call.Request)
	}
}

// RefuseChunked is a store that knows neither aws-chunked bodies nor their trailers.
func RefuseChunked() Fault {
	return Answer(http.StatusBadRequest, "XAmzContentSHA256Mismatch").When(func(call Call) bool {
		return strings.Contains(call.Header.Get("Content-Encoding"), "aws-chunked") ||
			strings.HasPrefix(call.Header.Get("X-Amz-Content-Sha256"), "STREAMING-")
	})
}

// ForbidMissing answers 403 for a key that does not exist, as AWS does to those who may not list.
func ForbidMissing() Fault {
	return Fault(func(w http.ResponseWriter, call Call, store http.Handler) {
		if answer := record(call, store); answer.Code == http.StatusNotFound {
			Deny()(w, call, store)
		} else {
			replay(w, answer, answer.Body.Bytes())
		}
	}).On("GetObject", "HeadObject")
}

// EqualParts is Cloudflare R2's rule: an upload completes only if all its parts
// but the last have one size, and the last is no larger.
func EqualParts() Fault {
	var sizes sync.Map
	type part struct{ upload, number string }
	return func(w http.ResponseWriter, call Call, store http.Handler) {
		query := call.URL.Query()
		upload := query.Get("uploadId")
		switch call.Operation {
		case "UploadPart":
			sizes.Store(part{upload, query.Get("partNumber")}, call.ContentLength)
		case "UploadPartCopy":
			first, last, _ := strings.Cut(strings.TrimPrefix(call.Header.Get("X-Amz-Copy-Source-Range"), "bytes="), "-")
			from, _ := strconv.ParseInt(first, 10, 64)
			to, _ := strconv.ParseInt(last, 10, 64)
			sizes.Store(part{upload, query.Get("partNumber")}, to-from+1)
		case "CompleteMultipartUpload":
			var list struct {
				Numbers []string `xml:"Part>PartNumber"`
			}
			_ = xml.Unmarshal(readBody(call), &list) // the store refuses a malformed list
			var common int64
			for i, number := range list.Numbers {
				stored, _ := sizes.Load(part{upload, number})
				size, _ := stored.(int64)
				if i == 0 {
					common = size
				}
				if size > common || size < common && i < len(list.Numbers)-1 {
					Answer(http.StatusBadRequest, "InvalidPart")(w, call, store)
					return
				}
			}
		}
		store.ServeHTTP(w, call.Request)
	}
}

// readBody returns the request's body and puts it back. If the body breaks off, so does the call.
func readBody(call Call) []byte {
	body, err := io.ReadAll(call.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	call.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// detached returns the request, no longer tied to its caller's connection.
func detached(call Call) *http.Request {
	// ReverseProxy watches the connection itself if a context cannot end.
	ctx, cancel := context.WithCancel(context.WithoutCancel(call.Context()))
	time.AfterFunc(time.Minute, cancel)
	return call.WithContext(ctx)
}

func record(call Call, store http.Handler) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	store.ServeHTTP(answer, detached(call))
	return answer
}

func replay(w http.ResponseWriter, answer *httptest.ResponseRecorder, body []byte) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(body)
}
