package bucket_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/bucket/buckettest"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) { services.Main(m, services.NoLeaks) }

func TestS3(t *testing.T) {
	t.Parallel()
	buckettest.Suite{}.Run(t, services.S3(t).Open(t))
}

func TestSignedURLs(t *testing.T) {
	t.Parallel()
	buckettest.Suite{Client: http.DefaultClient}.RunSigned(t, services.S3(t).Open(t))
}

// proxied returns a bucket behind a proxy of its own.
func proxied(t *testing.T, adjust ...func(*bucket.S3Config)) (*bucket.S3, *services.S3Proxy) {
	t.Parallel()
	proxy := services.NewS3Proxy(t, services.S3(t))
	config := proxy.Config()
	for _, f := range adjust {
		f(&config)
	}
	b, err := bucket.NewS3(t.Context(), config)
	require.NoError(t, err)
	return b, proxy
}

func impatient(config *bucket.S3Config) { config.StallTimeout = 2 * time.Second }

// exercise makes every call once, and checks the outcome.
func exercise(t *testing.T, b bucket.Bucket) {
	ctx, data := t.Context(), buckettest.Random(3<<20)
	require.NoError(t, b.Put(ctx, "k/plain", bucket.Bytes(data)))
	upload, err := b.CreateUpload(ctx, "k/joined")
	require.NoError(t, err)
	part, err := b.PutPart(ctx, upload, 1, bucket.Bytes(data))
	require.NoError(t, err)
	parts, err := b.ListParts(ctx, upload)
	require.NoError(t, err)
	require.Len(t, parts, 1)
	if err := b.Complete(ctx, upload, []bucket.Part{part}); err != nil {
		require.ErrorIs(t, err, bucket.ErrNoUpload)
	}
	uploads, err := b.ListUploads(ctx, "")
	require.NoError(t, err)
	for _, upload := range append(uploads, upload) {
		require.NoError(t, b.Abort(ctx, upload))
	}
	keys := buckettest.Keys(t, b, "k/", "")
	require.Equal(t, []string{"k/joined", "k/plain"}, keys)
	for _, key := range keys {
		require.True(t, bytes.Equal(data, buckettest.Read(t, b, key)))
	}
	require.NoError(t, b.Delete(ctx, keys...))
	require.Empty(t, buckettest.Keys(t, b, "k/", ""))
}

func TestEveryCallSurvivesAPassingFault(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]services.Fault{
		"error": services.Fail(), "throttle": services.Throttle(), "dropped": services.Drop(), "lost answer": services.LoseAnswer(),
	} {
		t.Run(name, func(t *testing.T) {
			b, proxy := proxied(t)
			proxy.Add(fault.When(func(call services.Call) bool { return proxy.Counts()[call.Operation] <= 2 }))
			exercise(t, b)
			require.Len(t, proxy.Counts(), 11)
		})
	}
}

func TestRequestsArePlain(t *testing.T) {
	b, proxy := proxied(t)
	proxy.Add(services.RefuseChunked())
	proxy.Add(services.After(func(call services.Call) {
		assert.Empty(t, call.Header.Get("Expect"))
		assert.NotContains(t, call.Header.Get("Authorization"), "accept-encoding")
		if call.Method == http.MethodPut {
			assert.Equal(t, "UNSIGNED-PAYLOAD", call.Header.Get("X-Amz-Content-Sha256"))
			assert.NotEmpty(t, call.Header.Get("X-Amz-Checksum-Crc32"))
		}
	}))
	exercise(t, b)
	require.Equal(t, 1, proxy.Counts()["PutObject"])
}

func TestNoChecksums(t *testing.T) {
	b, proxy := proxied(t, func(config *bucket.S3Config) { config.NoChecksums = true })
	proxy.Add(services.Answer(http.StatusBadRequest, "InvalidArgument").When(func(call services.Call) bool {
		return bytes.Contains(fmt.Append(nil, call.Header), []byte("Checksum"))
	}))
	exercise(t, b)
}

func TestLastingFaults(t *testing.T) {
	var observed []string
	b, proxy := proxied(t, func(config *bucket.S3Config) {
		config.Observe = func(_ context.Context, operation string, took time.Duration, err error) {
			assert.Positive(t, took)
			observed = append(observed, fmt.Sprint(operation, " ", err == nil))
		}
	})
	body := bucket.Bytes([]byte("text"))

	proxy.Add(services.Fail())
	require.ErrorContains(t, b.Put(t.Context(), "k", body), "PutObject: 500 InternalError")
	require.Equal(t, 4, proxy.Counts()["PutObject"])

	proxy.Reset()
	proxy.Add(services.Deny())
	refusal, ok := errors.AsType[*bucket.Error](b.Delete(t.Context(), "k"))
	require.True(t, ok)
	require.Equal(t, "AccessDenied", refusal.Code)
	require.Equal(t, 1, proxy.Counts()["DeleteObject"], "a refusal is not repeated")

	proxy.Reset()
	require.NoError(t, b.Put(t.Context(), "k", body))
	require.Equal(t, []string{"DeleteObject false", "PutObject true"}, observed[4:])
}

func TestOnlyTheStoreCanSayThatAnObjectIsMissing(t *testing.T) {
	b, proxy := proxied(t)
	for _, fault := range []services.Fault{
		services.ForbidMissing(),
		services.Answer(http.StatusNotFound, "NoSuchBucket"),
		func(w http.ResponseWriter, _ services.Call, _ http.Handler) { w.WriteHeader(http.StatusNotFound) },
	} {
		remove := proxy.Add(fault)
		_, err := b.Get(t.Context(), "k", 0, 1)
		require.Error(t, err)
		require.NotErrorIs(t, err, bucket.ErrNotFound)
		remove()
	}
	absent := proxy.Bucket
	absent.Name = "absent"
	require.ErrorContains(t, bucket.Ping(t.Context(), absent.Open(t)), "NoSuchBucket")
}

func TestBytesDamagedOnTheWayAreSentAgain(t *testing.T) {
	b, proxy := proxied(t)
	proxy.Add(services.Corrupt().Times(1))
	data := buckettest.Random(1000)
	require.NoError(t, b.Put(t.Context(), "k", bucket.Bytes(data)))
	require.Equal(t, 2, proxy.Counts()["PutObject"])
	require.Equal(t, data, buckettest.Read(t, b, "k"))
}

func TestAnErrorInsideA200IsAFailure(t *testing.T) {
	b, proxy := proxied(t)
	proxy.Add(services.Answer(http.StatusOK, "InternalError").Times(1).On("CompleteMultipartUpload"))
	exercise(t, b)
	require.Equal(t, 2, proxy.Counts()["CompleteMultipartUpload"])
}

func TestQuirksOfMinIO(t *testing.T) {
	b, proxy := proxied(t)
	proxy.Add(services.Deny().Times(1).On("PutObject"))
	require.NoError(t, b.Put(t.Context(), "source", bucket.Bytes([]byte("text"))))

	proxy.Add(services.Answer(http.StatusBadRequest, "InvalidArgument").On("UploadPartCopy"))
	for range 2 {
		_, err := b.CopyPart(t.Context(), bucket.Upload{Key: "k", ID: "id"}, 1, "source", 0, 4)
		require.ErrorIs(t, err, bucket.ErrUnsupported)
	}
	require.Equal(t, 1, proxy.Counts()["UploadPartCopy"])
}

func TestAStoreThatCopiesWithoutChecksumsIsAskedOnce(t *testing.T) {
	b, proxy := proxied(t)
	proxy.Add(func(w http.ResponseWriter, _ services.Call, _ http.Handler) {
		fmt.Fprint(w, "<CopyPartResult><ETag>tag</ETag></CopyPartResult>")
	})
	for range 2 {
		_, err := b.CopyPart(t.Context(), bucket.Upload{Key: "k", ID: "id"}, 1, "source", 0, 4)
		require.ErrorIs(t, err, bucket.ErrUnsupported)
	}
	require.Equal(t, 1, proxy.Counts()["UploadPartCopy"])
}

func TestStallsAreRetried(t *testing.T) {
	b, proxy := proxied(t, impatient)
	proxy.Add(services.Stall().Times(1).On("PutObject"))
	proxy.Add(services.StallAnswer(10).Times(1).On("GetObject"))
	data := buckettest.Random(1000)
	require.NoError(t, b.Put(t.Context(), "k", bucket.Bytes(data)))
	require.Equal(t, data, buckettest.Read(t, b, "k"))

	proxy.Add(services.Stall())
	require.ErrorContains(t, b.Delete(t.Context(), "k"), "stopped answering")
	require.LessOrEqual(t, proxy.Counts()["DeleteObject"], 2)
}

type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(500 * time.Millisecond)
	return r.Reader.Read(p[:min(len(p), 200)])
}

func TestASlowTransferIsNoStall(t *testing.T) {
	b, _ := proxied(t, impatient)
	data := buckettest.Random(1000)
	body := bucket.Bytes(data)
	body.Open = func() io.ReadCloser { return io.NopCloser(slowReader{bytes.NewReader(data)}) }
	require.NoError(t, b.Put(t.Context(), "k", body))

	r, err := b.Get(t.Context(), "k", 0, 1000)
	require.NoError(t, err)
	defer r.Close()
	got, err := io.ReadAll(slowReader{r})
	require.NoError(t, err)
	require.Equal(t, data, got)
}

func TestCancellingEndsAStalledCall(t *testing.T) {
	b, proxy := proxied(t)
	ctx, cancel := context.WithCancel(t.Context())
	proxy.Add(func(w http.ResponseWriter, call services.Call, store http.Handler) {
		cancel()
		services.Stall()(w, call, store)
	})
	_, err := b.Stat(ctx, "k")
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, 1, proxy.Counts()["HeadObject"])
}

func TestBrokenDownloads(t *testing.T) {
	b, proxy := proxied(t)
	data := buckettest.Random(100_000)
	require.NoError(t, b.Put(t.Context(), "k", bucket.Bytes(data)))
	read := func(meanwhile func()) ([]byte, error) {
		r, err := b.Get(t.Context(), "k", 5, 99_990)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		meanwhile()
		return io.ReadAll(r)
	}

	proxy.Add(services.CutAnswer(9_999).On("GetObject"))
	got, err := read(func() {})
	require.NoError(t, err)
	require.True(t, bytes.Equal(data[5:99_995], got))
	require.Equal(t, 10, proxy.Counts()["GetObject"])

	_, err = read(func() { require.NoError(t, b.Put(t.Context(), "k", bucket.Bytes(buckettest.Random(100_000)))) })
	require.ErrorContains(t, err, "replaced")

	proxy.Reset()
	proxy.Add(services.CutAnswer(0))
	_, err = read(func() {})
	require.ErrorContains(t, err, "keeps breaking off")

	proxy.Reset()
	proxy.Add(func(w http.ResponseWriter, _ services.Call, _ http.Handler) { _, _ = w.Write(data) })
	_, err = read(func() {})
	require.ErrorContains(t, err, "other bytes", "a store that ignores Range")
}

// A connection that still waited for whole batches would stall on its next, short answer.
func TestAFastDownloadLeavesItsConnectionUsable(t *testing.T) {
	b, proxy := proxied(t)
	data := buckettest.Random(44<<20 + 1)
	require.NoError(t, b.Put(t.Context(), "k", bucket.Bytes(data)))
	proxy.Add(services.CutAnswer(5<<20 + 3).Times(1).On("GetObject"))
	for _, step := range []int{64 << 10, 1 << 20, len(data)} {
		r, err := b.Get(t.Context(), "k", 0, int64(len(data)))
		require.NoError(t, err)
		var got bytes.Buffer
		_, err = io.CopyBuffer(struct{ io.Writer }{&got}, r, make([]byte, step))
		require.NoError(t, errors.Join(err, r.Close()))
		require.True(t, bytes.Equal(data, got.Bytes()))
		_, err = b.Stat(t.Context(), "k")
		require.NoError(t, err)
	}
	require.Equal(t, map[string]int{"PutObject": 1, "GetObject": 4, "HeadObject": 3}, proxy.Counts(), "no call stalled")
}

// watchedBody notes its use after it was closed.
type watchedBody struct {
	io.Reader
	closed  bool
	open    *atomic.Int64
	misused *atomic.Bool
}

func (w *watchedBody) Read(p []byte) (int, error) {
	if w.closed {
		w.misused.Store(true)
	}
	return w.Reader.Read(p)
}

func (w *watchedBody) Close() error {
	w.closed = true
	w.open.Add(-1)
	return nil
}

func TestABodyIsLeftAloneAfterAnEarlyAnswer(t *testing.T) {
	b, proxy := proxied(t)
	proxy.Add(func(w http.ResponseWriter, _ services.Call, _ http.Handler) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	var open atomic.Int64
	var misused atomic.Bool
	data := make([]byte, 16<<20)
	body := bucket.Bytes(data)
	body.Open = func() io.ReadCloser {
		open.Add(1)
		return &watchedBody{Reader: bytes.NewReader(data), open: &open, misused: &misused}
	}
	require.Error(t, b.Put(t.Context(), "k", body))
	require.Zero(t, open.Load())
	require.False(t, misused.Load())
}

func TestAPurgedUploadIsNamedThoughTheStoreHangsUp(t *testing.T) {
	b, proxy := proxied(t)
	upload, err := b.CreateUpload(t.Context(), "k")
	require.NoError(t, err)
	require.NoError(t, b.Abort(t.Context(), upload))
	proxy.Add(services.Drop().On("UploadPart"))
	_, err = b.PutPart(t.Context(), upload, 1, bucket.Bytes([]byte("text")))
	require.ErrorIs(t, err, bucket.ErrNoUpload)
}

func TestListingGoesPastOnePage(t *testing.T) {
	b, proxy := proxied(t)
	require.NoError(t, os.Mkdir(filepath.Join(proxy.Dir, "k"), 0o700))
	var keys []string
	for i := range 1100 {
		keys = append(keys, fmt.Sprintf("k/%04d", i))
		require.NoError(t, os.WriteFile(filepath.Join(proxy.Dir, keys[i]), nil, 0o600))
	}
	proxy.Add(services.Fail().When(func(services.Call) bool { return proxy.Counts()["ListObjectsV2"] == 2 }))
	require.Equal(t, keys[11:], buckettest.Keys(t, b, "k/", keys[10]))
}

func TestURLsAreSignedForThePublicEndpoint(t *testing.T) {
	b, _ := proxied(t, func(config *bucket.S3Config) { config.PublicEndpoint = "https://s3.example.com" })
	digest := sha256.Sum256([]byte("text"))
	url, headers, err := b.SignPut(t.Context(), "k", 4, digest[:], time.Minute)
	require.NoError(t, err)
	require.Regexp(t, `^https://s3\.example\.com/test\d+/k\?.*X-Amz-Expires=60&`, url)
	require.Equal(t, map[string]string{
		"Content-Length": "4", "If-None-Match": "*", "X-Amz-Checksum-Sha256": "mC2ePrmW9VnmM/TRlN7zdh2Qn1o7ZH0ahR/q1nwyydE=",
	}, headers)
}
