// Package doctor tests all that a deployment depends on, and says what to change.
package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/remote"
)

const (
	requestTimeout = 15 * time.Second
	// Client tokens allow a minute between clocks.
	notableSkew = 10 * time.Second
	harmfulSkew = time.Minute
)

// Deployment is a replica's settings, and its clients of what they name.
type Deployment struct {
	Config config.Config
	Pool   *pgxpool.Pool
	Bucket bucket.Bucket
	Remote *remote.Client
	Auth   *auth.Authenticator
}

// An examination is one run.
type examination struct {
	Deployment
	out         io.Writer
	http        *http.Client
	id          string // sets this run's keys apart
	interrupted func() error

	subject            string // of the lines being printed
	failures, warnings int
}

// Run prints a line for each test. It returns an error if any failed; warnings do not count.
func Run(ctx context.Context, out io.Writer, deployment Deployment) error {
	e := &examination{Deployment: deployment, out: out, id: rand.Text(), http: &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	e.interrupted, e.subject = ctx.Err, "settings"
	for _, warning := range e.Config.Warnings {
		e.warn(warning, "")
	}
	migrated := e.database(ctx)
	usable := e.bucket(ctx)
	if migrated && usable {
		e.ownership(ctx)
	}
	e.services(ctx)
	e.proxy(ctx, usable)
	e.cleanUp(ctx, usable)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}

	fmt.Fprintf(out, "\nFailures: %d. Warnings: %d.\n", e.failures, e.warnings)
	if e.failures > 0 {
		return errors.New("this deployment is not ready")
	}
	return nil
}

func (e *examination) ok(seen string) { e.print("ok", seen, "") }

func (e *examination) warn(seen, advice string) {
	e.warnings++
	e.print("warn", seen, advice)
}

func (e *examination) fail(seen, advice string) {
	e.failures++
	e.print("FAIL", seen, advice)
}

func (e *examination) print(verdict, seen, advice string) {
	if e.interrupted() != nil {
		return // whatever fails now is our own doing
	}
	const columns = "%-5s %-9s %s\n"
	fmt.Fprintf(e.out, columns, verdict, e.subject, strings.Join(strings.Fields(seen), " "))
	if advice != "" {
		fmt.Fprintf(e.out, columns, "", "", advice)
	}
}

// clock compares ours with a time that the subject told us after asked.
func (e *examination) clock(asked, theirs time.Time) {
	skew := max(asked.Sub(theirs), time.Until(theirs)).Round(time.Second)
	seen := fmt.Sprintf("its clock and this machine's are %s apart", skew)
	const advice = "Synchronise both with NTP. Tokens, signed URLs and expiry depend on it."
	switch {
	case skew >= harmfulSkew:
		e.fail(seen, advice)
	case skew >= notableSkew:
		e.warn(seen, advice)
	default:
		e.ok("its clock agrees with this machine's")
	}
}

func (e *examination) services(ctx context.Context) {
	e.subject = "services"
	for _, service := range e.Remote.Services() {
		name := fmt.Sprintf("%s at %s", service.Kind, service.URL)
		switch err := e.Remote.Ping(ctx, service); {
		case err == nil:
			e.ok(name)
		case errors.Is(err, remote.ErrUnavailable):
			e.fail(name+": "+err.Error(), "Check its url in SLUIS_CONFIG, that it runs, and that this machine can reach it.")
		default:
			e.fail(name+": "+err.Error(),
				"Check that its url in SLUIS_CONFIG is the API's root, and that it knows the clientId and secret and lets them read.")
		}
	}
}

// answer is an HTTP response without its body.
type answer struct {
	status int
	header http.Header
}

// ask sends a request with the given headers. Its error does not quote the URL, which may be signed.
func (e *examination) ask(ctx context.Context, method, target string, headers map[string]string, body io.Reader, length int64) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return answer{}, errors.Unwrap(err)
	}
	request.ContentLength = length
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := e.http.Do(request)
	if err != nil {
		return answer{}, errors.Unwrap(err)
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header}, nil
}

// preflight asks as a browser does before it sends method with headers.
func (e *examination) preflight(ctx context.Context, target, origin, method, headers string) (answer, error) {
	return e.ask(ctx, http.MethodOptions, target, map[string]string{
		"Origin": origin, "Access-Control-Request-Method": method, "Access-Control-Request-Headers": headers,
	}, nil, 0)
}

// pageOrigin returns an origin whose pages are meant to upload.
func (e *examination) pageOrigin() string {
	if origins := e.Config.CORSOrigins; len(origins) > 0 && !strings.Contains(origins[0], "*") {
		return origins[0]
	}
	public := e.Config.PublicURL
	return strings.TrimSuffix(string(public), public.Path())
}
