//go:build providers

// Package providers runs the bucket's tests, the doctor and whole uploads
// against the S3 servers that people run. Start it with `make providers`.
package providers

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/bucket/buckettest"
	"github.com/sluis-gateway/sluis/registry/stage"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) { os.Exit(services.Run(withCertificate{m})) }

type withCertificate struct{ m *testing.M }

func (w withCertificate) Run() int {
	if err := writeCertificate(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return w.m.Run()
}

func TestProviders(t *testing.T) {
	for _, provider := range []struct {
		name  string
		start func(*testing.T) services.Bucket
		suite buckettest.Suite
	}{
		{name: "versitygw-TLS", start: versitygwOverTLS},
		{name: "equal-parts", start: equalParts},
		{name: "MinIO", start: minio},
		{name: "MinIO-TLS", start: minioOverTLS},
		{name: "SeaweedFS", start: seaweedFS, suite: buckettest.Suite{IgnoresChecksums: true, KeepsParts: true}},
		{name: "Garage", start: garage, suite: buckettest.Suite{IgnoresConditions: true}},
	} {
		t.Run(provider.name, func(t *testing.T) {
			b := provider.start(t)
			suite := provider.suite
			suite.Client = trusting
			var env []string
			if suite.IgnoresChecksums {
				env = append(env, "SLUIS_S3_PUBLIC_ENDPOINT=") // as the doctor advises
			}
			t.Run("gateway", func(t *testing.T) { gateway(t, b, env...) }) // first, while the bucket is empty
			t.Run("bucket", func(t *testing.T) { suite.Run(t, b.Open(t)) })
			t.Run("signed", func(t *testing.T) { suite.RunSigned(t, b.Open(t)) })
			t.Run("large part", func(t *testing.T) { largePart(t, b.Open(t)) })
		})
	}
}

// MinIO refuses a part over 16 MiB from the SDK's defaults, and only over TLS.
func largePart(t *testing.T, b bucket.Bucket) {
	upload, err := b.CreateUpload(t.Context(), "large")
	require.NoError(t, err)
	_, err = b.PutPart(t.Context(), upload, 1, bucket.Bytes(buckettest.Random(20<<20)))
	require.NoError(t, err)
}

func TestTheStandInRefusesUnequalParts(t *testing.T) {
	b := equalParts(t).Open(t)
	upload, err := b.CreateUpload(t.Context(), "unequal")
	require.NoError(t, err)
	parts := make([]bucket.Part, 3)
	for i, size := range []int{bucket.MinPartSize + 1, bucket.MinPartSize, 1} {
		parts[i], err = b.PutPart(t.Context(), upload, i+1, bucket.Bytes(make([]byte, size)))
		require.NoError(t, err)
	}
	require.ErrorIs(t, b.Complete(t.Context(), upload, parts), bucket.ErrInvalidPart)
}

// deployment is a gateway on one store.
type deployment struct {
	*rig.Rig
	admin rig.Client
}

func deploy(t *testing.T, b services.Bucket, env ...string) deployment {
	ca := os.Getenv("AWS_CA_BUNDLE")
	r := rig.Start(t, rig.Options{Bucket: &b, Env: append([]string{
		"SLUIS_S3_PUBLIC_ENDPOINT=" + b.Endpoint, "AWS_CA_BUNDLE=" + ca, "SSL_CERT_FILE=" + ca,
		"SLUIS_SWEEP_INTERVAL=200ms", "SLUIS_STAGE_GRACE=0s",
	}, env...)})
	r.HTTP.Transport = trusting.Transport
	return deployment{r, r.Client(rig.Admin)}
}

func (d deployment) run(t *testing.T, args ...string) string {
	output, err := d.Command(t, args...).CombinedOutput()
	assert.NoError(t, err, "%s", output)
	return string(output)
}

// gateway sends files in the ways that use the store differently, and checks that only those files remain.
func gateway(t *testing.T, b services.Bucket, env ...string) {
	d := deploy(t, b, env...)
	t.Log("\n" + d.run(t, "doctor"))

	data := buckettest.Random(17<<20 + 3)
	for _, send := range []func(*testing.T, []byte) (document string){d.inOddChunks, d.inParallel, d.staged} {
		document := send(t, data)
		require.True(t, bytes.Equal(data, d.admin.Do(t, http.MethodGet, document+"/download", nil).Want(t, http.StatusOK).Body))
		link := d.admin.Do(t, http.MethodPost, "/gateway/v1/download-links", rig.Object{"document": document}).Want(t, http.StatusCreated)
		tail := d.Bearer("").Do(t, http.MethodGet, link.JSON(t)["url"].(string), nil, "Range", "bytes=-100")
		require.Equal(t, data[len(data)-100:], tail.Want(t, http.StatusPartialContent).Body)
	}
	abandoned := d.create(t, d.under(d.admin.Announce(t, len(data))), "Upload-Length", fmt.Sprint(len(data)))
	d.patch(t, abandoned, data, 0, 6<<20)
	d.admin.Tus(t, http.MethodDelete, abandoned).Want(t, http.StatusNoContent)

	objects := b.Open(t)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		uploads, err := objects.ListUploads(t.Context(), "")
		require.NoError(c, err)
		assert.Empty(c, uploads)
		assert.Len(c, buckettest.Keys(t, objects, stage.KeyRoot, ""), 3)
	}, 30*time.Second, 200*time.Millisecond)
	require.Contains(t, d.run(t, "verify"), "Checked 3 files")
}

func (deployment) under(document, lock string) (metadata string) {
	return rig.TusMetadata("document", document, "lock", lock)
}

func (d deployment) create(t *testing.T, metadata string, headers ...string) (upload string) {
	return d.admin.Tus(t, http.MethodPost, rig.Files, append(headers, "Upload-Metadata", metadata)...).Want(t, http.StatusCreated).Header.Get("Location")
}

func (d deployment) patch(t *testing.T, upload string, data []byte, from, to int) {
	d.admin.TusPatch(t, upload, from, data[from:to]).Want(t, http.StatusNoContent)
}

// inOddChunks makes fragments and parts, and kills the gateway between them.
func (d deployment) inOddChunks(t *testing.T, data []byte) string {
	document, lock := d.admin.Announce(t, len(data))
	upload := d.create(t, d.under(document, lock), "Upload-Length", fmt.Sprint(len(data)))
	d.patch(t, upload, data, 0, 1_000_001)
	d.patch(t, upload, data, 1_000_001, 11_000_003)
	d.Replicas[0].Kill()
	d.Replicas[0].Start(t)
	d.patch(t, upload, data, 11_000_003, len(data))
	return document
}

// inParallel joins two partial uploads, which copies parts inside the store where it can.
func (d deployment) inParallel(t *testing.T, data []byte) string {
	document, lock := d.admin.Announce(t, len(data))
	var partials []string
	for _, half := range [][]byte{data[:6_000_001], data[6_000_001:]} {
		partial := d.create(t, d.under(document, lock), "Upload-Length", fmt.Sprint(len(half)), "Upload-Concat", "partial")
		d.patch(t, partial, half, 0, len(half))
		partials = append(partials, partial)
	}
	d.create(t, d.under(document, lock), "Upload-Concat", "final;"+strings.Join(partials, " "))
	return document
}

// staged sends the file with a signed PUT, which goes straight to the store if that has a public endpoint.
func (d deployment) staged(t *testing.T, data []byte) string {
	path := "/gateway/v1/stages/" + uuid.NewString()
	intent := rig.Object{
		"size": len(data), "sha256": fmt.Sprintf("%x", sha256.Sum256(data)), "device": "tablet",
		"parent": rig.Object{"informatieobjecttype": d.DocumentType, "bronorganisatie": "000000000"},
	}
	var made struct {
		Put struct {
			URL     string
			Headers map[string]string
		}
	}
	d.admin.Do(t, http.MethodPut, path, intent).Want(t, http.StatusOK).Decode(t, &made)
	var headers []string
	for name, value := range made.Put.Headers {
		headers = append(headers, name, value)
	}
	d.Bearer("").Do(t, http.MethodPut, made.Put.URL, data, headers...).Want(t, http.StatusOK)

	delete(intent, "parent")
	intent["enkelvoudiginformatieobject"] = d.NewDocument(nil)
	return d.admin.Do(t, http.MethodPost, path+"/attach", intent).Want(t, http.StatusOK).JSON(t)["url"].(string)
}
