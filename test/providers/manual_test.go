//go:build providers

package providers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/services"
)

// example returns the JSON under a heading of the providers page.
func example(t *testing.T, heading string) []byte {
	root, err := services.Root()
	require.NoError(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "storage-providers.md"))
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```json\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, block, heading)
	return block[1]
}

// limitedTo returns the settings for temporary credentials that have only what a policy allows.
func limitedTo(t *testing.T, b services.Bucket, policy string) []string {
	config, err := awsconfig.LoadDefaultConfig(t.Context(), awsconfig.WithBaseEndpoint(b.Endpoint))
	require.NoError(t, err)
	role, err := sts.NewFromConfig(config).AssumeRole(t.Context(), &sts.AssumeRoleInput{
		Policy: &policy, RoleArn: new("arn:aws:iam::000000000000:role/sluis"), RoleSessionName: new("sluis"),
	})
	require.NoError(t, err)
	return []string{
		"AWS_ACCESS_KEY_ID=" + *role.Credentials.AccessKeyId,
		"AWS_SECRET_ACCESS_KEY=" + *role.Credentials.SecretAccessKey,
		"AWS_SESSION_TOKEN=" + *role.Credentials.SessionToken,
	}
}

func TestThePolicyInTheManualIsEnoughAndNoMore(t *testing.T) {
	b, policy := minio(t), string(example(t, "Rights"))
	gateway(t, b, limitedTo(t, b, policy)...)

	b = minio(t)
	d := deploy(t, b)
	for _, action := range regexp.MustCompile(`s3:\w+`).FindAllString(policy, -1) {
		t.Run("without "+action, func(t *testing.T) {
			cmd := d.Command(t, "doctor")
			lacking := regexp.MustCompile(action+`\b`).ReplaceAllString(policy, "s3:GetBucketPolicyStatus")
			cmd.Env = append(cmd.Env, limitedTo(t, b, lacking)...)
			output, err := cmd.CombinedOutput()
			require.Error(t, err)
			require.Contains(t, string(output), "Grant "+action+" ")
		})
	}
}

func TestTheBucketRulesInTheManualSatisfyTheDoctor(t *testing.T) {
	b := garage(t)
	d := deploy(t, b, "SLUIS_CORS_ORIGINS=https://portal.example.com")
	require.Regexp(t, `(?s)warn +bucket +no lifecycle rule.*warn +bucket +its CORS`, d.run(t, "doctor"))

	var cors types.CORSConfiguration
	require.NoError(t, json.Unmarshal(example(t, "CORS"), &cors))
	_, err := services.SDK(t, b).PutBucketCors(t.Context(), &s3.PutBucketCorsInput{Bucket: &b.Name, CORSConfiguration: &cors})
	require.NoError(t, err)
	var lifecycle types.BucketLifecycleConfiguration
	require.NoError(t, json.Unmarshal(example(t, "Unfinished uploads"), &lifecycle))
	_, err = services.SDK(t, b).PutBucketLifecycleConfiguration(t.Context(),
		&s3.PutBucketLifecycleConfigurationInput{Bucket: &b.Name, LifecycleConfiguration: &lifecycle})
	require.NoError(t, err)
	require.NotRegexp(t, `warn +bucket`, d.run(t, "doctor"))
}
