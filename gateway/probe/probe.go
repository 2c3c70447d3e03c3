// Package probe is the gateway's end of the test that `sluis doctor` makes of
// the proxy in front: does a request's body get here while it is still being sent?
package probe

import (
	"io"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/gateway/tus"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket"
)

const (
	// Path takes a PATCH. It lies among the uploads, so that a proxy applies the same rules to it.
	Path = tus.Path + "probe"
	// Purpose is that of the bearer token, whose subject names the note.
	Purpose = "probe"
	// Enough is how much of the body must arrive.
	Enough = 128 << 10
	// KeyRoot begins every key that the doctor writes or has written.
	KeyRoot = "sluis/probe/"
)

// Mount adds the route. Once enough has arrived it leaves a note with our public
// URL in the bucket, since some proxies hold an answer back until the request has ended.
func Mount(router gin.IRouter, publicURL string, authenticator *auth.Authenticator, objects bucket.Bucket) {
	receive := func(r *http.Request) error {
		note, err := authenticator.VerifyLink(Purpose, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, r.Body, Enough); err != nil {
			return request.Unreadable(err)
		}
		if err := objects.Put(r.Context(), KeyRoot+note, bucket.Bytes([]byte(publicURL))); err != nil {
			return registry.Unavailable(err)
		}
		return nil
	}
	router.PATCH(Path, func(c *gin.Context) {
		c.Header("Connection", "close") // the rest of the body never comes
		if err := receive(c.Request); err != nil {
			problem.Write(c, err)
			return
		}
		c.Status(http.StatusNoContent)
	})
}
