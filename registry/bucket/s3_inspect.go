package bucket

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Server is what a store says of itself with every answer.
type Server struct {
	Name string
	Time time.Time // in whole seconds; zero if it does not say
}

// Server asks the store for an empty listing and returns who answered.
func (b *S3) Server(ctx context.Context) (server Server, err error) {
	page, err := call(ctx, b, operation{name: "ListObjectsV2"}, func(a *attempt) (*s3.ListObjectsV2Output, error) {
		return b.client.ListObjectsV2(a.ctx, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: aws.String(pingPrefix)})
	})
	if err != nil {
		return server, err
	}
	server.Time, _ = awsmiddleware.GetServerTime(page.ResultMetadata)
	if response, ok := awsmiddleware.GetRawResponse(page.ResultMetadata).(*smithyhttp.Response); ok {
		server.Name = response.Header.Get("Server")
	}
	return server, nil
}

// Rule is a lifecycle rule that is in force.
type Rule struct {
	ID, Prefix     string
	AbortsAfter    time.Duration // how long unfinished uploads are kept; zero if the rule leaves them
	ExpiresObjects bool
}

// Lifecycle returns the bucket's enabled rules.
func (b *S3) Lifecycle(ctx context.Context) ([]Rule, error) {
	answer, err := call(ctx, b, operation{name: "GetBucketLifecycleConfiguration"}, func(a *attempt) (*s3.GetBucketLifecycleConfigurationOutput, error) {
		return b.client.GetBucketLifecycleConfiguration(a.ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: b.name})
	})
	if e, ok := errors.AsType[*Error](err); ok && e.Status == http.StatusNotFound { // Garage gives no code
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var rules []Rule
	for _, r := range answer.Rules {
		if r.Status != types.ExpirationStatusEnabled {
			continue
		}
		rule := Rule{ID: aws.ToString(r.ID), Prefix: aws.ToString(r.Prefix)} //nolint:staticcheck // Older rules have it there.
		if r.Filter != nil {
			rule.Prefix = aws.ToString(r.Filter.Prefix)
			if r.Filter.And != nil {
				rule.Prefix = aws.ToString(r.Filter.And.Prefix)
			}
		}
		if abort := r.AbortIncompleteMultipartUpload; abort != nil {
			rule.AbortsAfter = time.Duration(aws.ToInt32(abort.DaysAfterInitiation)) * 24 * time.Hour
		}
		rule.ExpiresObjects = r.Expiration != nil && (aws.ToInt32(r.Expiration.Days) > 0 || r.Expiration.Date != nil)
		rules = append(rules, rule)
	}
	return rules, nil
}
