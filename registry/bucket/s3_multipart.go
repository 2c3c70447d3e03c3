package bucket

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// CreateUpload begins a multipart upload. If an answer is lost, the key is left
// with a second, empty upload, which ListUploads finds.
func (b *S3) CreateUpload(ctx context.Context, key string) (Upload, error) {
	input := s3.CreateMultipartUploadInput{Bucket: b.name, Key: &key}
	if !b.config.NoChecksums {
		input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	created, err := call(ctx, b, operation{name: "CreateMultipartUpload"}, func(a *attempt) (*s3.CreateMultipartUploadOutput, error) {
		return b.client.CreateMultipartUpload(a.ctx, &input)
	})
	if err != nil {
		return Upload{}, err
	}
	return Upload{Key: key, ID: aws.ToString(created.UploadId)}, nil
}

// PutPart stores a part, in place of any earlier one with its number.
func (b *S3) PutPart(ctx context.Context, upload Upload, number int, body Body) (Part, error) {
	began := time.Now()
	stored, err := call(ctx, b, operation{name: "UploadPart", missing: ErrNoUpload}, func(a *attempt) (*s3.UploadPartOutput, error) {
		return send(a, body, func(r io.Reader) (*s3.UploadPartOutput, error) {
			return b.client.UploadPart(a.ctx, &s3.UploadPartInput{
				Bucket: b.name, Key: &upload.Key, UploadId: &upload.ID, PartNumber: partNumber(number),
				Body: r, ContentLength: &body.Size, ChecksumCRC32: b.checksum(body.CRC32),
			}, unsignedPayload)
		})
	})
	if err == nil {
		if speed := int64(float64(body.Size) / time.Since(began).Seconds()); body.Size >= MinPartSize && speed > b.TopSpeed() {
			b.topSpeed.Store(speed) // of two records at once, either will do
		}
		return Part{Number: number, Size: body.Size, ETag: aws.ToString(stored.ETag), CRC32: body.CRC32}, nil
	}
	// A store that refuses a part hangs up while we still send, and its reason is lost.
	if e, ok := errors.AsType[*Error](err); ok && e.Status == 0 && !errors.Is(err, errStalled) {
		if _, listErr := b.ListParts(ctx, upload); errors.Is(listErr, ErrNoUpload) {
			return Part{}, listErr
		}
	}
	return Part{}, err
}

// TopSpeed implements Networked.
func (b *S3) TopSpeed() int64 { return b.topSpeed.Load() }

// copyRetry is how long a store's refusal to copy stands, since it may have been about one part only.
const copyRetry = 10 * time.Minute

// CopyPart makes a part of a range of another object.
func (b *S3) CopyPart(ctx context.Context, upload Upload, number int, key string, offset, length int64) (Part, error) {
	if b.config.NoChecksums || time.Now().Unix() < b.noCopiesUntil.Load() {
		return Part{}, ErrUnsupported
	}
	part, err := b.copyPart(ctx, upload, number, key, offset, length)
	if errors.Is(err, ErrUnsupported) {
		b.noCopiesUntil.Store(time.Now().Add(copyRetry).Unix())
	}
	return part, err
}

func (b *S3) copyPart(ctx context.Context, upload Upload, number int, key string, offset, length int64) (Part, error) {
	source := (&url.URL{Path: b.config.Bucket + "/" + key}).EscapedPath()
	copied, err := call(ctx, b, operation{name: "UploadPartCopy", copies: length, missing: ErrNotFound}, func(a *attempt) (*s3.UploadPartCopyOutput, error) {
		return b.client.UploadPartCopy(a.ctx, &s3.UploadPartCopyInput{
			Bucket: b.name, Key: &upload.Key, UploadId: &upload.ID, PartNumber: partNumber(number),
			CopySource: &source, CopySourceRange: byteRange(offset, length),
		})
	})
	// MinIO refuses to copy into an upload that has checksums.
	if e, ok := errors.AsType[*Error](err); ok && e.kind == nil && e.Status == http.StatusBadRequest {
		e.kind = ErrUnsupported
	}
	if err != nil {
		return Part{}, err
	}
	if result := copied.CopyPartResult; result != nil {
		if crc, ok := parseChecksum(result.ChecksumCRC32); ok {
			return Part{Number: number, Size: length, ETag: aws.ToString(result.ETag), CRC32: crc}, nil
		}
	}
	return Part{}, ErrUnsupported // Complete must name each part's checksum
}

// ListParts returns an upload's parts in order.
func (b *S3) ListParts(ctx context.Context, upload Upload) ([]Part, error) {
	var parts []Part
	pages := s3.NewListPartsPaginator(b.client, &s3.ListPartsInput{Bucket: b.name, Key: &upload.Key, UploadId: &upload.ID})
	for pages.HasMorePages() {
		page, err := call(ctx, b, operation{name: "ListParts", missing: ErrNoUpload}, func(a *attempt) (*s3.ListPartsOutput, error) {
			return pages.NextPage(a.ctx)
		})
		if err != nil {
			return nil, err
		}
		for _, p := range page.Parts {
			crc, _ := parseChecksum(p.ChecksumCRC32)
			parts = append(parts, Part{Number: int(aws.ToInt32(p.PartNumber)), Size: aws.ToInt64(p.Size), ETag: aws.ToString(p.ETag), CRC32: crc})
		}
	}
	return parts, nil
}

// Complete joins the parts. If an answer is lost it may give ErrNoUpload although the object is there.
func (b *S3) Complete(ctx context.Context, upload Upload, parts []Part) error {
	op := operation{name: "CompleteMultipartUpload", missing: ErrNoUpload}
	list := make([]types.CompletedPart, len(parts))
	for i, p := range parts {
		list[i] = types.CompletedPart{PartNumber: partNumber(p.Number), ETag: &p.ETag, ChecksumCRC32: b.checksum(p.CRC32)}
		op.copies += p.Size
	}
	_, err := call(ctx, b, op, func(a *attempt) (*s3.CompleteMultipartUploadOutput, error) {
		return b.client.CompleteMultipartUpload(a.ctx, &s3.CompleteMultipartUploadInput{
			Bucket: b.name, Key: &upload.Key, UploadId: &upload.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: list},
		})
	})
	return err
}

// Abort drops an upload and its parts.
func (b *S3) Abort(ctx context.Context, upload Upload) error {
	_, err := call(ctx, b, operation{name: "AbortMultipartUpload", missing: ErrNoUpload}, func(a *attempt) (*s3.AbortMultipartUploadOutput, error) {
		return b.client.AbortMultipartUpload(a.ctx, &s3.AbortMultipartUploadInput{Bucket: b.name, Key: &upload.Key, UploadId: &upload.ID})
	})
	if errors.Is(err, ErrNoUpload) {
		return nil
	}
	return err
}

// ListUploads lists unfinished uploads.
func (b *S3) ListUploads(ctx context.Context, key string) ([]Upload, error) {
	var uploads []Upload
	pages := s3.NewListMultipartUploadsPaginator(b.client, &s3.ListMultipartUploadsInput{Bucket: b.name, Prefix: optional(key)})
	for pages.HasMorePages() {
		page, err := call(ctx, b, operation{name: "ListMultipartUploads"}, func(a *attempt) (*s3.ListMultipartUploadsOutput, error) {
			return pages.NextPage(a.ctx)
		})
		if err != nil {
			return nil, err
		}
		for _, u := range page.Uploads {
			if upload := (Upload{Key: aws.ToString(u.Key), ID: aws.ToString(u.UploadId)}); key == "" || upload.Key == key {
				uploads = append(uploads, upload)
			}
		}
	}
	return uploads, nil
}

func partNumber(n int) *int32 { return aws.Int32(int32(n)) } //nolint:gosec // At most MaxParts.
