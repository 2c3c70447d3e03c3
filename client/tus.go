package client

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// statusChecksumMismatch is tus's status for bytes that differ from their digest.
const statusChecksumMismatch = 460

// TusTarget is where a tus upload goes.
type TusTarget struct {
	Endpoint string `json:"endpoint"`
	Token    string `json:"token"` // an upload token; without one the client's own is used

	Metadata map[string]string `json:"-"`
}

// Tus sends content, or what the gateway still lacks of it. Nothing needs to be
// remembered between runs: the gateway knows an upload by its size and digest.
func (c *Client) Tus(ctx context.Context, target TusTarget, content Content) error {
	upload := tusUpload{client: c, target: target, content: content}
	return c.persist(ctx, func() (advanced bool, err error) {
		before := upload.offset
		if err := upload.open(ctx); err != nil {
			return false, err
		}
		return upload.offset > before, upload.sendRest(ctx)
	})
}

type tusUpload struct {
	client  *Client
	target  TusTarget
	content Content

	url    string
	offset int64 // what the gateway has acknowledged
}

// open creates the upload or finds it again.
func (u *tusUpload) open(ctx context.Context) error {
	pairs := []string{metadataPair("sha256", u.content.SHA256)}
	for key, value := range u.target.Metadata {
		pairs = append(pairs, metadataPair(key, value))
	}
	answer, err := u.exchange(ctx, request{method: http.MethodPost, url: u.target.Endpoint, header: http.Header{
		"Upload-Length":   {strconv.FormatInt(u.content.Size, 10)},
		"Upload-Metadata": {strings.Join(pairs, ",")},
	}})
	if err != nil {
		return err
	}
	u.url, u.offset = answer.Get("Location"), 0
	if answer.Get("Upload-Offset") == "" {
		return nil
	}
	return u.readOffset(answer)
}

func metadataPair(key, value string) string {
	return key + " " + base64.StdEncoding.EncodeToString([]byte(value))
}

func (u *tusUpload) sendRest(ctx context.Context) error {
	for u.offset < u.content.Size {
		before := u.offset
		answer, err := u.exchange(ctx, request{
			method: http.MethodPatch, url: u.url,
			header: http.Header{
				"Content-Type":  {"application/offset+octet-stream"},
				"Upload-Offset": {strconv.FormatInt(u.offset, 10)},
			},
			body: u.content.from(u.offset), size: u.content.Size - u.offset,
		})
		switch {
		case HasStatus(err, statusChecksumMismatch):
			return errors.Join(ErrFileChanged, err)
		case HasStatus(err, http.StatusConflict, http.StatusGone):
			// Opening it again gives the right offset, a new upload or the reason why not.
			return passing{err}
		case err != nil:
			return err
		}
		if err := u.readOffset(answer); err != nil {
			return err
		}
		if u.offset <= before {
			return passing{errors.New("the gateway stored none of the bytes")}
		}
	}
	return nil
}

func (u *tusUpload) readOffset(answer http.Header) error {
	offset, err := strconv.ParseInt(answer.Get("Upload-Offset"), 10, 64)
	if err != nil || offset < 0 || offset > u.content.Size {
		return fmt.Errorf("the answer's Upload-Offset %q is not within the file", answer.Get("Upload-Offset"))
	}
	u.offset = offset
	return nil
}

func (u *tusUpload) exchange(ctx context.Context, r request) (http.Header, error) {
	r.header.Set("Tus-Resumable", "1.0.0")
	r.token = u.client.config.Token
	if u.target.Token != "" {
		r.token = StaticToken(u.target.Token)
	}
	return u.client.exchange(ctx, r)
}
