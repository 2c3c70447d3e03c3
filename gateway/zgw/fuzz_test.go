package zgw

import (
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
)

// FuzzPartForm demands that a broken form is always the client's fault.
func FuzzPartForm(f *testing.F) {
	field := func(name, value string) string {
		return "--edge\r\nContent-Disposition: form-data; name=" + name + "\r\n\r\n" + value + "\r\n"
	}
	f.Add(field("inhoud", "abc") + field("lock", " key ") + "--edge--")
	f.Add(field("lock", "key") + field("inhoud", "abc") + field("inhoud", ""))
	f.Fuzz(func(t *testing.T, body string) {
		c, _ := gin.CreateTestContext(httptest.NewRecorder())
		c.Request = httptest.NewRequest(http.MethodPut, "/", strings.NewReader(body))
		c.Request.Header.Set("Content-Type", "multipart/form-data; boundary=edge")
		form := &partForm{c: c}
		content, lock, err := form.Content(3)
		if content != nil {
			_, err = io.Copy(io.Discard, content)
		}
		if err == nil {
			lock, err = form.Lock()
		}
		if err != nil {
			require.Less(t, registry.AsProblem(err).Status, http.StatusInternalServerError, "%v", err)
		}
		require.LessOrEqual(t, len(lock), maxLockBytes)
	})
}

func FuzzFileName(f *testing.F) {
	for _, seed := range []string{"", "../a.pdf", "a\r\nX: \"1\\", "Zoë\u202e.exe", "a\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		header := attachment(name)
		require.Regexp(t, `^[ -~]+$`, header)
		kind, params, err := mime.ParseMediaType(header)
		require.NoError(t, err)
		require.Equal(t, "attachment", kind)
		require.Len(t, params, 1)
		require.Regexp(t, `^[^./\\\r\n][^/\\\r\n]*$`, params["filename"])
	})
}
