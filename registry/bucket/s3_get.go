package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

var errRange = errors.New("the store sent other bytes than were asked for")

// Get reads a range of an object. If the stream breaks, it goes on from where it was.
func (b *S3) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if length == 0 { // no range can say that
		if _, err := b.Stat(ctx, key); err != nil {
			return nil, err
		}
		return http.NoBody, nil
	}
	d := &download{ctx: ctx, bucket: b, key: key, offset: offset, end: offset + length}
	if err := d.open(); err != nil {
		return nil, err
	}
	return d, nil
}

// A download is a range of an object, read through as many requests as it takes.
type download struct {
	ctx         context.Context
	bucket      *S3
	key, etag   string
	offset, end int64

	attempt *attempt
	body    io.ReadCloser // nil between requests
	batcher batcher
	breaks  int // since the last byte
	err     error
}

func (d *download) open() error {
	_, err := call(d.ctx, d.bucket, operation{name: "GetObject", missing: ErrNotFound}, func(a *attempt) (any, error) {
		var conn net.Conn
		ctx := httptrace.WithClientTrace(a.ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conn = got.Conn }})
		answer, err := d.bucket.client.GetObject(ctx, &s3.GetObjectInput{
			Bucket: d.bucket.name, Key: &d.key, Range: byteRange(d.offset, d.end-d.offset),
		})
		if err != nil {
			return nil, err
		}
		if err := d.check(answer); err != nil {
			return nil, errors.Join(err, answer.Body.Close())
		}
		a.rest()
		a.streaming = true
		d.attempt, d.body, d.etag = a, answer.Body, aws.ToString(answer.ETag)
		d.batcher = batcher{conn: conn, since: time.Now()}
		return nil, nil
	})
	return err
}

// check makes sure that an answer continues the bytes read so far, and holds all the rest.
func (d *download) check(answer *s3.GetObjectOutput) error {
	if d.etag != "" && aws.ToString(answer.ETag) != d.etag {
		return fmt.Errorf("%w: the object was replaced", errRange)
	}
	// Without a Content-Range, the answer is the whole object.
	if got := aws.ToString(answer.ContentRange); (got != "" || d.offset > 0) && !strings.HasPrefix(got, fmt.Sprintf("bytes %d-", d.offset)) {
		return errRange
	}
	if answer.ContentLength != nil && *answer.ContentLength < d.end-d.offset {
		return fmt.Errorf("%w: %w", errRange, io.ErrUnexpectedEOF)
	}
	return nil
}

func (d *download) Read(p []byte) (n int, err error) {
	for n == 0 && d.err == nil && len(p) > 0 {
		switch {
		case d.offset == d.end:
			d.err = io.EOF
		case d.body == nil:
			d.err = d.open()
		default:
			n = d.readBody(p[:min(int64(len(p)), d.end-d.offset)])
		}
	}
	return n, d.err
}

func (d *download) readBody(p []byte) int {
	d.batcher.plan(d.end - d.offset - int64(len(p)))
	d.attempt.wait()
	n, err := d.body.Read(p)
	d.attempt.rest()
	d.batcher.read += n
	if d.offset += int64(n); n > 0 {
		d.breaks = 0
	}
	if err == nil || d.offset == d.end {
		return n
	}
	if d.breaks++; d.breaks == maxAttempts {
		// Not wrapped: an EOF here would pass for the end of the object.
		d.err = fmt.Errorf("S3 GetObject: the download keeps breaking off: %v", d.attempt.explain(err)) //nolint:errorlint
	}
	d.hangUp()
	return n
}

func (d *download) hangUp() {
	if d.body != nil {
		_ = d.body.Close()
		d.attempt.end()
		d.body = nil
	}
}

func (d *download) Close() error {
	d.hangUp()
	d.err = http.ErrBodyReadAfterClose
	return nil
}

func byteRange(offset, length int64) *string {
	return aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
}
