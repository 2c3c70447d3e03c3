package bucket

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"iter"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const parallelDeletes = 16

// Put stores an object.
func (b *S3) Put(ctx context.Context, key string, body Body) error {
	_, err := call(ctx, b, operation{name: "PutObject"}, func(a *attempt) (*s3.PutObjectOutput, error) {
		return send(a, body, func(r io.Reader) (*s3.PutObjectOutput, error) {
			return b.client.PutObject(a.ctx, &s3.PutObjectInput{
				Bucket: b.name, Key: &key, Body: r, ContentLength: &body.Size, ChecksumCRC32: b.checksum(body.CRC32),
			}, unsignedPayload)
		})
	})
	return err
}

// Stat describes an object.
func (b *S3) Stat(ctx context.Context, key string) (Object, error) {
	input := s3.HeadObjectInput{Bucket: b.name, Key: &key}
	if !b.config.NoChecksums {
		input.ChecksumMode = types.ChecksumModeEnabled
	}
	head, err := call(ctx, b, operation{name: "HeadObject", missing: ErrNotFound}, func(a *attempt) (*s3.HeadObjectOutput, error) {
		return b.client.HeadObject(a.ctx, &input)
	})
	if err != nil {
		return Object{}, err
	}
	object := Object{Key: key, Size: aws.ToInt64(head.ContentLength), Modified: aws.ToTime(head.LastModified)}
	digest, err := base64.StdEncoding.DecodeString(aws.ToString(head.ChecksumSHA256))
	if err == nil && len(digest) == sha256.Size && head.ChecksumType != types.ChecksumTypeComposite {
		object.SHA256 = digest
	}
	return object, nil
}

// Delete tries every key and returns the first failure. It does without
// DeleteObjects, for which stores disagree on the checksum that it must carry.
func (b *S3) Delete(ctx context.Context, keys ...string) error {
	var group errgroup.Group
	group.SetLimit(parallelDeletes)
	for _, key := range keys {
		group.Go(func() error {
			_, err := call(ctx, b, operation{name: "DeleteObject", missing: ErrNotFound}, func(a *attempt) (*s3.DeleteObjectOutput, error) {
				return b.client.DeleteObject(a.ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key})
			})
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

// List yields objects a page at a time.
func (b *S3) List(ctx context.Context, prefix, after string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: &prefix, StartAfter: optional(after)})
		for pages.HasMorePages() {
			page, err := call(ctx, b, operation{name: "ListObjectsV2"}, func(a *attempt) (*s3.ListObjectsV2Output, error) {
				return pages.NextPage(a.ctx)
			})
			if err != nil {
				yield(Object{}, err)
				return
			}
			for _, o := range page.Contents {
				if !yield(Object{Key: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)}, nil) {
					return
				}
			}
		}
	}
}

// checksum returns the value of a CRC32 header, or nil if none is to be sent.
func (b *S3) checksum(crc uint32) *string {
	if b.config.NoChecksums {
		return nil
	}
	return aws.String(base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc)))
}

func parseChecksum(value *string) (crc uint32, ok bool) {
	raw, err := base64.StdEncoding.DecodeString(aws.ToString(value))
	if err != nil || len(raw) != 4 {
		return 0, false
	}
	return binary.BigEndian.Uint32(raw), true
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
