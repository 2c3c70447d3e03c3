package bucket

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	"github.com/sluis-gateway/sluis/internal/loopback"
)

const (
	defaultRegion       = "us-east-1"
	defaultStallTimeout = 30 * time.Second
	idleConnections     = 512
	// Below AWS's 20 seconds, so that we seldom write to a connection that it is closing.
	idleTimeout = 15 * time.Second
)

// S3Config says where a bucket is. Credentials, region and trusted certificates
// come from the AWS SDK's usual sources.
type S3Config struct {
	Bucket string
	// Endpoint is the address of a store other than AWS. The bucket's name goes in the path.
	Endpoint string
	// PublicEndpoint is the address in signed URLs, if not Endpoint.
	PublicEndpoint string
	// NoChecksums leaves out the x-amz-checksum headers, for stores that refuse them.
	NoChecksums bool
	// StallTimeout ends an attempt in which nothing moves for this long. The default is 30 seconds.
	StallTimeout time.Duration
	// Observe, if set, is told of each attempt at an S3 operation, such as "UploadPart".
	// A download is timed up to its first byte.
	Observe func(ctx context.Context, operation string, took time.Duration, err error)
}

// S3 is a bucket on AWS or on any store that speaks its protocol.
type S3 struct {
	config S3Config
	name   *string
	client *s3.Client
	signer *s3.PresignClient
	// noCopiesUntil, in Unix time, spares each part of a join the same refusal.
	noCopiesUntil atomic.Int64
	topSpeed      atomic.Int64
}

var (
	_ Bucket    = (*S3)(nil)
	_ Networked = (*S3)(nil)
	_ Signer    = (*S3)(nil)
)

// NewS3 prepares a client. It does not call the store.
func NewS3(ctx context.Context, config S3Config) (*S3, error) {
	sdk, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithDefaultRegion(defaultRegion),
		awsconfig.WithHTTPClient(awshttp.NewBuildableClient()), // receives AWS_CA_BUNDLE
		awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("load AWS settings: %w", err)
	}
	config.StallTimeout = cmp.Or(config.StallTimeout, defaultStallTimeout)
	client := s3.NewFromConfig(sdk, at(config.Endpoint), func(o *s3.Options) {
		o.HTTPClient = httpClient(sdk.HTTPClient.(*awshttp.BuildableClient).GetTransport())
		// The SDK cannot send a stream again, waits up to 20 seconds, and stops retrying in an outage.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Its own checksums travel as aws-chunked trailers, which many stores refuse.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		// "Expect: 100-continue" costs each part a round trip.
		o.ContinueHeaderThresholdBytes = -1
		o.APIOptions = append(o.APIOptions, withoutAcceptEncoding)
	})
	return &S3{config: config, name: &config.Bucket, client: client, signer: newSigner(client, config.PublicEndpoint)}, nil
}

// at points a client at an endpoint, if there is one.
func at(endpoint string) func(*s3.Options) {
	return func(o *s3.Options) {
		if endpoint != "" {
			o.BaseEndpoint, o.UsePathStyle = &endpoint, true
		}
	}
}

// unsignedPayload keeps the SDK from reading a body twice to sign it, as it would over plain HTTP.
var unsignedPayload = s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

// withoutAcceptEncoding drops a header that the SDK signs and that proxies
// rewrite. The transport asks for no compression as it is.
func withoutAcceptEncoding(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // fails where an operation has none
	return nil
}

func httpClient(transport *http.Transport) *http.Client {
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	transport.MaxConnsPerHost = 0 // a download holds its connection for as long as its client takes
	transport.IdleConnTimeout = idleTimeout
	transport.DisableCompression = true
	// HTTP/2 would put all parts on one connection, and stores limit the speed of each.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.TLSClientConfig.NextProtos, transport.TLSNextProto = nil, nil
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		socket := conn.(*net.TCPConn)
		loopback.Unpace(socket)
		return largeWrites{socket}, nil
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// largeWrites is a connection that sends bodies in large writes. The transport's
// WriteBufferSize does not: net/http hands a body past it, to ReadFrom.
type largeWrites struct{ *net.TCPConn }

func (c largeWrites) ReadFrom(r io.Reader) (int64, error) { return copyLarge(c.TCPConn, r) }
