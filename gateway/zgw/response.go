package zgw

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
)

func writeJSON(c *gin.Context, status int, body []byte) {
	c.Header("Content-Length", strconv.Itoa(len(body)))
	c.Data(status, "application/json", body)
}

// writeValue answers 200 with value as JSON.
func writeValue(c *gin.Context, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		writeJSON(c, http.StatusOK, body)
	}
	return err
}

func writeCreated(c *gin.Context, url string, body []byte) {
	c.Header("Location", url)
	writeJSON(c, http.StatusCreated, body)
}

// writeTagged answers a GET or HEAD with an ETag of the body, and with 304 if the client has that body.
func writeTagged(c *gin.Context, body []byte) {
	tag := entityTag(body)
	c.Header("ETag", tag)
	for _, list := range c.Request.Header.Values("If-None-Match") {
		for known := range strings.SplitSeq(list, ",") {
			if known = strings.TrimPrefix(strings.TrimSpace(known), "W/"); known == tag || known == "*" {
				c.Status(http.StatusNotModified)
				return
			}
		}
	}
	writeJSON(c, http.StatusOK, body)
}

func entityTag(of []byte) string {
	digest := sha256.Sum256(of)
	return `"` + hex.EncodeToString(digest[:16]) + `"`
}
