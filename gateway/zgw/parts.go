package zgw

import (
	"bufio"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
)

const (
	// maxFormOverhead bounds all of a form but the bytes of the bestandsdeel.
	maxFormOverhead = 1 << 20
	maxLockBytes    = 1 << 10
	// formBuffer spares the system calls of mime/multipart, which reads 4 KiB at a time.
	// It lies outside the upload budget, once for each request.
	formBuffer = 16 << 10
)

func (a *api) putPart(c *gin.Context, caller registry.Caller) error {
	part, err := a.registry.PutPart(c.Request.Context(), caller, pathID(c), &partForm{c: c})
	if err != nil {
		return err
	}
	return writeValue(c, part)
}

// partForm is a registry.PartForm that streams from a multipart body.
type partForm struct {
	c      *gin.Context
	body   io.Reader
	fields *multipart.Reader // nil once they have all been read
	lock   string
}

func (f *partForm) Content(size int64) (io.Reader, string, error) {
	mediaType, params, _ := mime.ParseMediaType(f.c.GetHeader("Content-Type"))
	if mediaType != "multipart/form-data" || params["boundary"] == "" {
		return nil, "", request.Unsupported("multipart/form-data, with a boundary")
	}
	f.body = http.MaxBytesReader(f.c.Writer, f.c.Request.Body, size+maxFormOverhead)
	f.fields = multipart.NewReader(bufio.NewReaderSize(request.Gulp(f.c.Request.Context(), f.body), formBuffer), params["boundary"])
	content, err := f.nextContent()
	return content, f.lock, err
}

func (f *partForm) Lock() (string, error) {
	content, err := f.nextContent()
	if content != nil {
		return "", registry.Invalid("inhoud", "invalid", "The form has more than one inhoud.")
	}
	return f.lock, err
}

func (f *partForm) Interrupt() { request.Interrupter(f.c)() }

// nextContent reads up to the next field inhoud, or returns nil at the end. It notes the first lock on its way.
func (f *partForm) nextContent() (io.Reader, error) {
	for f.fields != nil {
		field, err := f.fields.NextPart()
		switch {
		case err == io.EOF: // A wrapped EOF is a form that breaks off.
			f.fields = nil
		case err != nil:
			return nil, f.unreadable(err)
		case field.FormName() == "inhoud":
			return request.Reader(field), nil
		case field.FormName() == "lock" && f.lock == "":
			lock, err := io.ReadAll(io.LimitReader(field, maxLockBytes))
			if err != nil {
				return nil, request.Unreadable(err)
			}
			f.lock = strings.TrimSpace(string(lock))
		}
	}
	return nil, nil
}

// unreadable asks the body itself whether it met its limit, which mime/multipart may report as a malformed header.
func (f *partForm) unreadable(err error) error {
	if _, limit := f.body.Read(nil); errors.As(limit, new(*http.MaxBytesError)) {
		return request.TooLarge("Beside its inhoud, the form is larger than 1 MiB.")
	}
	return request.Unreadable(err)
}
