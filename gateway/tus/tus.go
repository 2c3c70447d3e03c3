// Package tus serves tus 1.0.0: tusd's handler behind a guard, on the write path's
// own store and locks, plus the expiration and checksum extensions that tusd lacks.
package tus

import (
	"context"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/tus/tusd/v2/pkg/handler"
	expslog "golang.org/x/exp/slog"

	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/hooks"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const (
	// Path is the creation endpoint, below the public URL.
	Path    = "/files/"
	version = "1.0.0"
)

type server struct {
	endpoint string // absolute
	tusd     *handler.Handler
	auth     *auth.Authenticator
	registry *registry.Registry
	stages   *stage.Store
	policy   hooks.Policy
}

// Mount adds the tus routes.
func Mount(router gin.IRouter, publicURL string, authenticator *auth.Authenticator, reg *registry.Registry, stages *stage.Store) error {
	s := &server{
		endpoint: publicURL + Path, auth: authenticator, registry: reg, stages: stages,
		policy: hooks.Policy{Registry: reg},
	}
	composer := handler.NewStoreComposer()
	composer.UseCore(store{s})
	composer.UseTerminater(store{s})
	composer.UseConcater(store{s})
	composer.UseLengthDeferrer(store{s})
	composer.UseLocker(store{s})

	var err error
	s.tusd, err = handler.NewHandler(handler.Config{
		BasePath:        s.endpoint,
		StoreComposer:   composer,
		MaxSize:         stages.Config().MaxBytes,
		DisableDownload: true,
		Cors:            &handler.CorsConfig{Disable: true}, // the edge has the one CORS layer
		// The store never uses tusd's context, which would otherwise linger after each request.
		GracefulRequestCompletionTimeout: time.Nanosecond,
		// tusd logs paths and response bodies. The edge logs what is safe to.
		Logger: expslog.New(expslog.NewTextHandler(io.Discard, &expslog.HandlerOptions{Level: expslog.Level(math.MaxInt)})),

		PreUploadCreateCallback:    s.preCreate,
		PreFinishResponseCallback:  hook(s.policy.PreFinish),
		PreUploadTerminateCallback: hook(s.policy.PreTerminate),
	})
	if err != nil {
		return err
	}

	// X-HTTP-Method-Override can make any method mean any other.
	methods := []string{
		http.MethodOptions, http.MethodHead, http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
	}
	for _, path := range []string{strings.TrimSuffix(Path, "/"), Path, Path + ":id"} {
		router.Match(methods, path, s.serve)
	}
	return nil
}

func (s *server) describe(c *gin.Context) {
	c.Header("Tus-Resumable", version)
	c.Header("Tus-Version", version)
	c.Header("Tus-Extension", s.tusd.SupportedExtensions()+",expiration,checksum")
	c.Header("Tus-Checksum-Algorithm", checksumAlgorithms)
	c.Header("Tus-Max-Size", strconv.FormatInt(s.stages.Config().MaxBytes, 10))
	c.Status(http.StatusNoContent)
}

func (s *server) preCreate(event handler.HookEvent) (handler.HTTPResponse, handler.FileInfoChanges, error) {
	x := exchangeOf(event.Context)
	err := x.note(s.policy.PreCreate(x.ctx, &x.Request, event.Upload))
	if x.Resumed {
		x.ignoreBody()
	}
	return handler.HTTPResponse{}, handler.FileInfoChanges{}, err
}

// hook gives a hook the shape that tusd asks for.
func hook(run func(context.Context, *hooks.Request) error) func(handler.HookEvent) (handler.HTTPResponse, error) {
	return func(event handler.HookEvent) (handler.HTTPResponse, error) {
		x := exchangeOf(event.Context)
		return handler.HTTPResponse{}, x.note(run(x.ctx, &x.Request))
	}
}
