package api

import (
	"encoding/hex"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/zgw"
	"github.com/sluis-gateway/sluis/registry"
)

const (
	downloadPath    = "/downloads/"
	downloadPurpose = "download"
)

// DownloadLink lets anyone who has it fetch one file, for a short while.
type DownloadLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt"`
	Size      int64     `json:"size"`
	SHA256    string    `json:"sha256,omitempty"`
}

func (a api) issueLink(c *gin.Context, caller registry.Caller, input registry.Input) error {
	link, file, err := a.Registry.IssueLink(c.Request.Context(), caller, input)
	if err != nil {
		return err
	}
	defer file.Close()
	answer := DownloadLink{
		ExpiresAt: time.Now().Add(linkLife).Truncate(time.Second).UTC(), Size: file.Size, SHA256: hex.EncodeToString(file.SHA256),
	}
	if a.Signer == nil {
		subject := fmt.Sprint(link.Document, " ", link.Version)
		answer.URL = a.PublicURL + Root + downloadPath + a.Auth.SignLink(downloadPurpose, subject, linkLife)
	} else if answer.URL, err = a.Signer.SignGet(c.Request.Context(), file.Key, anonymous(link, file.Name), linkLife); err != nil {
		return registry.Unavailable(err)
	}
	c.JSON(http.StatusCreated, answer)
	return nil
}

// anonymous returns a Content-Disposition that can stand in a URL: of the file's
// name it keeps only an extension that is a known one.
func anonymous(link registry.Link, name string) string {
	extension := strings.ToLower(path.Ext(name))
	if mime.TypeByExtension(extension) == "" {
		extension = ""
	}
	return mime.FormatMediaType("attachment", map[string]string{"filename": link.Document.String() + extension})
}

func (a api) download(c *gin.Context) error {
	subject, err := a.Auth.VerifyLink(downloadPurpose, c.Param("link"))
	if err != nil {
		return err
	}
	var (
		link     registry.Link
		document string
	)
	if _, err := fmt.Sscan(subject, &document, &link.Version); err != nil {
		return err
	}
	if link.Document, err = uuid.Parse(document); err != nil {
		return err
	}
	file, err := a.Registry.FollowLink(c.Request.Context(), link)
	if err != nil {
		return err
	}
	return zgw.ServeFile(c, file)
}
