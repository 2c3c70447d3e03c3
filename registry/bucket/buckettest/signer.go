package buckettest

import (
	"bytes"
	"crypto/sha256"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// RunSigned checks that the store itself holds clients to what was signed.
func (suite Suite) RunSigned(t *testing.T, b *bucket.S3) {
	data := Random(1000) // sent with the headers: a store that refuses it may hang up at once
	digest := sha256.Sum256(data)
	// sign returns a function that sends bytes to the signed URL, leaving out some headers.
	sign := func(s scope, ttl time.Duration) func(body []byte, without ...string) int {
		url, headers, err := b.SignPut(s.ctx, s.prefix+"signed", int64(len(data)), digest[:], ttl)
		require.NoError(s, err)
		return func(body []byte, without ...string) int {
			request, err := http.NewRequestWithContext(s.ctx, http.MethodPut, url, bytes.NewReader(body))
			require.NoError(s, err)
			for name, value := range headers {
				request.Header.Set(name, value)
			}
			for _, name := range without {
				request.Header.Del(name)
			}
			request.Close = true // a store may leave a refused body unread
			response, err := s.Client.Do(request)
			require.NoError(s, err)
			require.NoError(s, response.Body.Close())
			return response.StatusCode
		}
	}
	refused := func(s scope, status int) {
		s.Helper()
		require.Contains(s, []int{http.StatusBadRequest, http.StatusForbidden}, status)
		s.requireAbsent(s.prefix + "signed")
	}

	suite.run(t, b, map[string]func(scope){
		"the signed bytes, once": func(s scope) {
			put := sign(s, time.Minute)
			require.Equal(s, http.StatusOK, put(data))
			if s.IgnoresConditions {
				require.Equal(s, http.StatusOK, put(data))
			} else {
				require.Equal(s, http.StatusPreconditionFailed, put(data))
			}
			require.GreaterOrEqual(s, put(Random(len(data))), http.StatusBadRequest)
			s.requireContent(s.prefix+"signed", data)
			object, err := s.Stat(s.ctx, s.prefix+"signed")
			require.NoError(s, err)
			if s.IgnoresChecksums {
				require.Nil(s, object.SHA256)
			} else {
				require.Equal(s, digest[:], object.SHA256)
			}
		},
		"other bytes": func(s scope) {
			status := sign(s, time.Minute)(Random(len(data)))
			if s.IgnoresChecksums {
				require.Equal(s, http.StatusOK, status)
			} else {
				refused(s, status)
			}
		},
		"another length": func(s scope) { refused(s, sign(s, time.Minute)(data[1:])) },
		"no checksum":    func(s scope) { refused(s, sign(s, time.Minute)(Random(len(data)), "X-Amz-Checksum-Sha256")) },
		"no condition":   func(s scope) { refused(s, sign(s, time.Minute)(data, "If-None-Match")) },
		"too late": func(s scope) {
			put := sign(s, 0)
			time.Sleep(2100 * time.Millisecond) // signatures count whole seconds
			refused(s, put(data))
		},
		"a download": func(s scope) {
			const disposition = `attachment; filename="a b.pdf"; filename*=UTF-8''a%20b%C3%A9.pdf`
			url, err := b.SignGet(s.ctx, s.put("object", data), disposition, time.Minute)
			require.NoError(s, err)
			request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, url, nil)
			require.NoError(s, err)
			response, err := s.Client.Do(request)
			require.NoError(s, err)
			defer response.Body.Close()
			got, err := io.ReadAll(response.Body)
			require.NoError(s, err)
			require.True(s, bytes.Equal(data, got), "%s: %.200s", response.Status, got)
			require.Equal(s, disposition, response.Header.Get("Content-Disposition"))
		},
	})
}
