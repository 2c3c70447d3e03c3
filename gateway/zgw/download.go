package zgw

import (
	"cmp"
	"encoding/base64"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
)

func (a *api) download(c *gin.Context, caller registry.Caller) error {
	query, err := request.Params(c, "versie", "registratieOp")
	if err != nil {
		return err
	}
	version, err := registry.ParseVersionQuery(query)
	if err != nil {
		return err
	}
	file, err := a.registry.Download(c.Request.Context(), caller, pathID(c), version)
	if err != nil {
		return err
	}
	return ServeFile(c, file)
}

// ServeFile answers with a file, or a range of it, and closes it. Without a file
// it answers 204. If it returns an error, pass that to problem.Write.
func ServeFile(c *gin.Context, file *registry.File) error {
	if file == nil {
		c.Status(http.StatusNoContent)
		return nil
	}
	defer file.Close()

	c.Header("Content-Type", "application/octet-stream")
	c.Header("Content-Disposition", attachment(file.Name))
	c.Header("Cache-Control", "private, no-cache, no-transform")
	// An attached object never changes, and its key is known before its digest is.
	c.Header("ETag", entityTag([]byte(file.Key)))
	if file.SHA256 != nil {
		c.Header("Repr-Digest", "sha-256=:"+base64.StdEncoding.EncodeToString(file.SHA256)+":")
	}
	// Each of several ranges would be a call to the bucket. HTTP lets us send the whole file instead.
	if strings.Contains(c.GetHeader("Range"), ",") {
		c.Request.Header.Del("Range")
	}

	w := &fileWriter{ResponseWriter: c.Writer, file: file}
	http.ServeContent(w, c.Request, "", time.Time{}, file)
	switch {
	case c.Writer.Status() == http.StatusRequestedRangeNotSatisfiable:
		return registry.NewProblem(http.StatusRequestedRangeNotSatisfiable, "range_not_satisfiable",
			"The Range is malformed, or lies outside the file.")
	case w.err != nil:
		c.Header("Content-Range", "")
	}
	return w.err
}

// fileWriter keeps the error that http.ServeContent drops. gin sends the status
// with the first byte, so a bucket that does not answer still gets a proper error.
type fileWriter struct {
	http.ResponseWriter
	file *registry.File
	err  error
}

// Write drops the plain text of ServeContent's own errors: the file comes through ReadFrom.
func (*fileWriter) Write(p []byte) (int, error) { return len(p), nil }

// ReadFrom learns from ServeContent's io.CopyN how much of the file is wanted.
func (w *fileWriter) ReadFrom(r io.Reader) (n int64, err error) {
	w.file.Limit(r.(*io.LimitedReader).N)
	n, w.err = w.file.WriteTo(w.ResponseWriter)
	return n, w.err
}

// attachment returns a Content-Disposition whose file name can be neither a path nor a disguise.
func attachment(name string) string {
	name = strings.Trim(strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || r == '"' || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return '_'
		}
		return r
	}, name), ". ")
	name = cmp.Or(name, "document")
	plain := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '_'
		}
		return r
	}, name)
	header := `attachment; filename="` + plain + `"`
	if plain != name {
		header += strings.TrimPrefix(mime.FormatMediaType("attachment", map[string]string{"filename": name}), "attachment")
	}
	return header
}
