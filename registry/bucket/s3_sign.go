package bucket

import (
	"context"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func newSigner(client *s3.Client, publicEndpoint string) *s3.PresignClient {
	return s3.NewPresignClient(client, s3.WithPresignClientFromClientOptions(at(publicEndpoint)), func(o *s3.PresignOptions) {
		o.Presigner = v4.NewSigner(func(o *v4.SignerOptions) {
			o.DisableURIPathEscaping = true // as S3 wants it
			o.DisableHeaderHoisting = true  // several stores ignore a checksum that is moved into the query
		})
	})
}

// SignPut returns a URL, and the headers that must go with it.
func (b *S3) SignPut(ctx context.Context, key string, size int64, sha256 []byte, ttl time.Duration) (string, map[string]string, error) {
	signed, err := b.signer.PresignPutObject(ctx, &s3.PutObjectInput{
		Bucket: b.name, Key: &key, ContentLength: &size, IfNoneMatch: aws.String("*"),
		ChecksumSHA256: aws.String(base64.StdEncoding.EncodeToString(sha256)),
	}, expires(ttl))
	if err != nil {
		return "", nil, fmt.Errorf("sign a PUT: %w", err)
	}
	signed.SignedHeader.Del("Host")
	headers := make(map[string]string, len(signed.SignedHeader))
	for name := range signed.SignedHeader {
		headers[name] = signed.SignedHeader.Get(name)
	}
	return signed.URL, headers, nil
}

// SignGet returns a URL for a download.
func (b *S3) SignGet(ctx context.Context, key, disposition string, ttl time.Duration) (string, error) {
	signed, err := b.signer.PresignGetObject(ctx, &s3.GetObjectInput{
		Bucket: b.name, Key: &key, ResponseContentDisposition: optional(disposition),
		// Whoever used a signed PUT chose the object's own type.
		ResponseContentType: aws.String("application/octet-stream"),
	}, expires(ttl))
	if err != nil {
		return "", fmt.Errorf("sign a GET: %w", err)
	}
	return signed.URL, nil
}

// expires gives a second at least, because the SDK takes zero for 15 minutes.
func expires(ttl time.Duration) func(*s3.PresignOptions) {
	return s3.WithPresignExpires(max(ttl, time.Second))
}
