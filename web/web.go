// Package web serves the console and the upload page from the bundle that `npm run build`
// leaves in dist. A binary built without that bundle answers their paths with 404.
package web

import (
	"embed"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/registry"
)

//go:embed all:dist
var dist embed.FS

// Named here because mime.TypeByExtension depends on the host, and nosniff makes a wrong type fatal.
var contentTypes = map[string]string{
	".css":  "text/css; charset=utf-8",
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Mount adds the pages to router. They refer to everything by relative path, so any prefix works.
func Mount(router gin.IRouter, public *url.URL) {
	mount(router, public, dist)
}

func mount(router gin.IRouter, public *url.URL, files fs.FS) {
	s := site{files: files, policy: securityPolicy(public)}
	methods := []string{http.MethodGet, http.MethodHead}
	router.Match(methods, "/", s.page("console.html"))
	router.Match(methods, "/upload", s.page("upload.html"))
	router.Match(methods, "/assets/:name", s.asset)
}

// securityPolicy allows the bundle's own files and calls to the gateway. Upload URLs are built
// from the public URL, which need not be the name that the page was opened under.
func securityPolicy(public *url.URL) string {
	return strings.Join([]string{
		"default-src 'none'",
		"script-src 'self'",
		"style-src 'self'",
		"img-src 'self'",
		"connect-src 'self' " + public.Scheme + "://" + public.Host,
		"base-uri 'none'",
		"form-action 'none'",
		"frame-ancestors 'none'",
		"require-trusted-types-for 'script'",
		"trusted-types 'none'",
	}, "; ")
}

type site struct {
	files  fs.FS
	policy string
}

func (s site) page(name string) gin.HandlerFunc {
	return func(c *gin.Context) {
		if !s.serve(c, name, "no-cache") {
			problem.Write(c, registry.NotFound("This binary was built without its web pages. `make build` includes them."))
		}
	}
}

// asset serves a file whose name holds a hash of its content, so it never changes.
func (s site) asset(c *gin.Context) {
	if !s.serve(c, "assets/"+c.Param("name"), "public, max-age=31536000, immutable") {
		problem.Write(c, registry.NotFound("There is no such file. Reload the page."))
	}
}

// serve reports whether the bundle has the file.
func (s site) serve(c *gin.Context, name, caching string) bool {
	contentType, known := contentTypes[path.Ext(name)]
	compress := acceptsGzip(c.GetHeader("Accept-Encoding"))
	if compress {
		name += ".gz"
	}
	content, err := fs.ReadFile(s.files, "dist/bundle/"+name)
	if err != nil || !known {
		return false
	}

	if compress {
		c.Header("Content-Encoding", "gzip")
	}
	c.Writer.Header().Add("Vary", "Accept-Encoding")
	c.Header("Cache-Control", caching)
	c.Header("Content-Security-Policy", s.policy)
	c.Header("Cross-Origin-Opener-Policy", "same-origin")
	c.Header("Referrer-Policy", "no-referrer")
	c.Header("X-Content-Type-Options", "nosniff")
	c.Data(http.StatusOK, contentType, content)
	return true
}

func acceptsGzip(header string) bool {
	for offer := range strings.SplitSeq(strings.ToLower(header), ",") {
		coding, weight, weighted := strings.Cut(strings.ReplaceAll(offer, " ", ""), ";q=")
		if coding == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
