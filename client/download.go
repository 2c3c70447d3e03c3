package client

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"
)

// The ways in which a download is refused.
var (
	ErrNoContent = errors.New("the document has no file, or its upload is not finished")
	ErrDigest    = errors.New("the downloaded bytes do not have the document's SHA-256")
	ErrExists    = errors.New("a file with other content is in the way")
)

var reprDigest = regexp.MustCompile(`sha-256=:([^:]+):`)

// Download describes a version to fetch.
type Download struct {
	Document  Document
	Path      string
	Overwrite bool // replace a file with other content
	Progress  Progress
}

// Download writes a document's file. The bytes gather in a hidden file beside
// Path, where a later run continues, and move to Path once their digest is right.
func (c *Client) Download(ctx context.Context, d Download) (Result, error) {
	if d.Document.ContentURL == "" {
		return Result{}, ErrNoContent
	}
	result := Result{URL: d.Document.URL, Version: d.Document.Version, Size: d.Document.Size}
	err := c.Retry(ctx, func() (err error) {
		if result.SHA256, err = c.digest(ctx, d.Document); err == nil && result.SHA256 == "" {
			return passing{errors.New("the gateway is still computing the document's SHA-256")}
		}
		return err
	})
	if err != nil {
		return Result{}, err
	}

	switch digest, err := digestOfFile(ctx, d.Path, d.Progress); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return Result{}, err
	case digest == result.SHA256:
		result.Unchanged = true
		return result, nil
	case !d.Overwrite:
		return Result{}, ErrExists
	}
	return result, c.fetch(ctx, d, result.SHA256)
}

func (c *Client) fetch(ctx context.Context, d Download, want string) error {
	partial := filepath.Join(filepath.Dir(d.Path), fmt.Sprintf(".%s-%d.partial", d.Document.ID(), d.Document.Version))
	guard, err := claim(partial, flock.SetPermissions(0o666))
	if err != nil {
		return err
	}
	defer guard.Close()
	file, err := os.OpenFile(partial, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()

	// A crash may have spoilt what an earlier run left, so a mismatch gets one fresh start.
	for range 2 {
		if err := c.persist(ctx, func() (bool, error) { return c.appendRest(ctx, d, file) }); err != nil {
			return err
		}
		got, err := Measure(ctx, file, d.Progress)
		if err != nil {
			return err
		}
		if got.SHA256 == want {
			if err := file.Sync(); err != nil {
				return err
			}
			return os.Rename(partial, d.Path)
		}
		if err := file.Truncate(0); err != nil {
			return err
		}
	}
	return errors.Join(ErrDigest, os.Remove(partial))
}

// appendRest adds to file what it lacks.
func (c *Client) appendRest(ctx context.Context, d Download, file *os.File) (advanced bool, err error) {
	offset, err := file.Seek(0, io.SeekEnd)
	if err != nil || offset >= d.Document.Size {
		return false, err
	}
	response, err := c.send(ctx, c.rangeRequest(d.Document, fmt.Sprint(offset, "-")))
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusPartialContent {
		// Something in between dropped the range: this is the whole file.
		if _, err := io.CopyN(io.Discard, response.Body, offset); err != nil {
			return false, err
		}
	}
	n, err := io.CopyN(file, d.Progress.follow(Receiving, response.Body, offset), d.Document.Size-offset)
	if err == io.EOF { //nolint:errorlint // CopyN's own word for a short source.
		err = passing{io.ErrUnexpectedEOF}
	}
	return n > 0, err
}

// digest asks for the SHA-256 of a version's file, which is "" until the gateway knows it.
func (c *Client) digest(ctx context.Context, document Document) (string, error) {
	header, err := c.exchange(ctx, c.rangeRequest(document, "0-0"))
	match := reprDigest.FindStringSubmatch(header.Get("Repr-Digest"))
	if match == nil {
		return "", err
	}
	sum, err := base64.StdEncoding.DecodeString(match[1])
	return hex.EncodeToString(sum), err
}

func (c *Client) rangeRequest(document Document, span string) request {
	return request{
		method: http.MethodGet,
		url:    c.config.URL + documentPath(document.ID()) + "/download" + versionQuery(document.Version),
		token:  c.config.Token,
		header: http.Header{"Range": {"bytes=" + span}},
	}
}

func digestOfFile(ctx context.Context, path string, progress Progress) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := Measure(ctx, file, progress)
	return content.SHA256, err
}
