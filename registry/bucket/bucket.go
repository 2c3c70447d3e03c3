// Package bucket stores objects in S3 or in a directory, behind one interface.
package bucket

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"time"
)

// Limits of S3's multipart uploads.
const (
	MinPartSize = 5 << 20
	MaxParts    = 10_000
)

// Every other error from a Bucket may pass: the call is worth repeating.
var (
	ErrNotFound    = errors.New("no such object")
	ErrNoUpload    = errors.New("no such multipart upload") // completed, aborted or purged
	ErrInvalidPart = errors.New("a part is missing or was replaced")
	ErrChecksum    = errors.New("bytes do not match their checksum")
	ErrUnsupported = errors.New("not supported by this store")
)

// Bucket is a store of objects. A write is durable when its call returns, and
// an object is visible whole or not at all. Calls retry passing failures a few
// times themselves and give up on a store that stalls.
type Bucket interface {
	Put(ctx context.Context, key string, body Body) error
	// Get reads length bytes from offset. An object that is too short for that
	// gives io.ErrUnexpectedEOF, and the reader fails rather than end early.
	Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error)
	Stat(ctx context.Context, key string) (Object, error)
	// Delete succeeds for keys that do not exist.
	Delete(ctx context.Context, keys ...string) error
	// List yields, in key order, the objects after the key after (which may be
	// empty) whose key starts with prefix. The prefix ends in a slash.
	List(ctx context.Context, prefix, after string) iter.Seq2[Object, error]

	CreateUpload(ctx context.Context, key string) (Upload, error)
	PutPart(ctx context.Context, upload Upload, number int, body Body) (Part, error)
	// CopyPart makes a part of a range of another object, inside the store. Where
	// the store cannot, or does not tell the part's checksum, it gives ErrUnsupported.
	CopyPart(ctx context.Context, upload Upload, number int, key string, offset, length int64) (Part, error)
	ListParts(ctx context.Context, upload Upload) ([]Part, error)
	// Complete joins parts, numbered from 1 without gaps, into the upload's object.
	Complete(ctx context.Context, upload Upload, parts []Part) error
	// Abort succeeds for an upload that does not exist.
	Abort(ctx context.Context, upload Upload) error
	// ListUploads lists the unfinished uploads of one key, or of all keys if key is empty.
	ListUploads(ctx context.Context, key string) ([]Upload, error)
}

// Networked is a bucket that may be far away.
type Networked interface {
	// TopSpeed is the most bytes a second that a whole part has reached, or zero before the
	// first. Unlike an average, it tells a distant store from a busy one.
	TopSpeed() int64
}

// Signer makes URLs with which a client reaches the store itself.
type Signer interface {
	// SignPut allows one write of exactly these bytes to a key that is still free.
	SignPut(ctx context.Context, key string, size int64, sha256 []byte, ttl time.Duration) (url string, headers map[string]string, err error)
	// SignGet allows a download, answered with the given Content-Disposition.
	SignGet(ctx context.Context, key, disposition string, ttl time.Duration) (url string, err error)
}

// Body is bytes to be written, whose length and checksum are known beforehand.
type Body struct {
	// Open is called once per attempt. The bucket closes the reader, and does
	// not touch it after its call has returned, so the memory can be reused.
	Open  func() io.ReadCloser
	Size  int64
	CRC32 uint32 // IEEE; the store refuses other bytes with ErrChecksum
}

// Bytes returns the body that consists of data.
func Bytes(data []byte) Body {
	return Body{
		Open:  func() io.ReadCloser { return io.NopCloser(bytes.NewReader(data)) },
		Size:  int64(len(data)),
		CRC32: crc32.ChecksumIEEE(data),
	}
}

// pingPrefix holds no objects, so listing it is cheap.
const pingPrefix = "sluis/ping/"

// Ping tells whether the bucket exists and answers. Stat will not do for that:
// S3 gives it the same answer for a missing bucket as for a missing object.
func Ping(ctx context.Context, b Bucket) error {
	for _, err := range b.List(ctx, pingPrefix, "") {
		return err
	}
	return nil
}

// Object describes a stored object.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
	SHA256   []byte // from Stat, and only if the store verified it for the whole object
}

// Upload names a multipart upload.
type Upload struct {
	Key string
	ID  string
	// PartSize is that of all parts but the last. A caller that sets it spares a directory a copy.
	PartSize int64
}

// Part is one stored part of a multipart upload.
type Part struct {
	Number int
	Size   int64
	ETag   string
	// CRC32 is zero from ListParts where the store does not tell. Of a copied part
	// it is only what Complete wants back: versitygw gives that of the whole source.
	CRC32 uint32
}
