package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluis-gateway/sluis/gateway/probe"
	"github.com/sluis-gateway/sluis/gateway/tus"
)

const (
	// probeBytes are sent of every PATCH, whatever length it declares.
	probeBytes = 4 * probe.Enough
	// smallBody is longer than that, and within the usual limit of 1 MB.
	smallBody = 6 * probe.Enough
	// partBody is a bestandsdeel with its form.
	partBody = 65 << 20

	// arrivalTimeout is how long bytes get to reach Sluis, and refusalTimeout how long a proxy gets to refuse a length.
	arrivalTimeout = 10 * time.Second
	refusalTimeout = 2 * time.Second
	notePoll       = 250 * time.Millisecond
)

// proxy follows the public URL as clients do.
func (e *examination) proxy(ctx context.Context, bucketUsable bool) {
	e.subject = "proxy"
	if !e.reachable(ctx) {
		return
	}
	e.crossOrigin(ctx)

	patience := arrivalTimeout
	switch first := e.cutPatch(ctx, smallBody, patience); {
	case first.publicURL != "" && first.publicURL != string(e.Config.PublicURL):
		e.fail("the replica that answers has SLUIS_PUBLIC_URL="+first.publicURL, "Give every replica the address that clients use.")
	case first.publicURL == "" && first.status == http.StatusNoContent && bucketUsable:
		e.fail("the replica that answers writes to another bucket", "Give every replica the same bucket or directory.")
	case first.arrived():
		e.ok("bytes reach Sluis while a PATCH is still being sent, so a cut upload keeps them")
	case first.status == http.StatusRequestEntityTooLarge: // named below
	case first.status == http.StatusForbidden && first.fromSluis():
		e.fail("the replica that answers refuses this machine's token",
			"Give every replica the same SLUIS_SECRET, and have the proxy pass the Authorization header on.")
		return
	case first.status != 0:
		e.fail(fmt.Sprint("a PATCH gets ", first.status), "Let PATCH, HEAD and DELETE through to "+tus.Path+", also in any firewall.")
		return
	case first.err != nil:
		e.fail("a PATCH breaks off: "+first.err.Error(), "Look in the proxy's log for the reason.")
		return
	default:
		e.fail("it buffers request bodies: nothing of an unfinished PATCH reached Sluis, so a cut upload loses it all",
			"In nginx, set proxy_request_buffering off and proxy_http_version 1.1. Exempt uploads from a firewall that inspects bodies.")
		patience = refusalTimeout
	}
	e.bodyLimit(ctx, patience)
}

func (e *examination) reachable(ctx context.Context) bool {
	public := string(e.Config.PublicURL)
	got, err := e.ask(ctx, http.MethodOptions, public+tus.Path, nil, nil, 0)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		e.fail(public+": "+err.Error(), "Serve a certificate for this name with its whole chain. A private CA goes in SSL_CERT_FILE.")
	case err != nil:
		e.fail(public+" does not answer: "+err.Error(), "Start Sluis and the proxy, or correct the scheme, host and port in SLUIS_PUBLIC_URL.")
	case got.header.Get("Tus-Version") != "":
		e.ok(public + " leads to Sluis")
		return true
	case got.header.Get("Location") != "":
		e.fail(public+" redirects to "+got.header.Get("Location"), "Set SLUIS_PUBLIC_URL to the address that serves Sluis without a redirect.")
	case got.status >= http.StatusInternalServerError:
		e.fail(fmt.Sprintf("%s answers %d", public, got.status), "Start Sluis, and point the proxy at its SLUIS_LISTEN.")
	case got.status == http.StatusNotFound && got.fromSluis():
		e.fail(public+" leads to Sluis, but under another path",
			"Give SLUIS_PUBLIC_URL the same path on every replica, and do not strip it in the proxy: proxy_pass takes no trailing slash.")
	default:
		e.fail(fmt.Sprintf("%s answers OPTIONS with %d, but not from Sluis", public, got.status),
			"Correct SLUIS_PUBLIC_URL, or start Sluis and have the proxy pass every method under that path on to it.")
	}
	return false
}

func (a answer) fromSluis() bool { return a.header.Get("X-Request-Id") != "" }

func (e *examination) crossOrigin(ctx context.Context) {
	got, _ := e.preflight(ctx, string(e.Config.PublicURL)+tus.Path, e.pageOrigin(), http.MethodPatch, "authorization")
	if len(got.header.Values("Access-Control-Allow-Origin")) > 1 {
		e.fail("both it and Sluis add CORS headers, which browsers refuse", "Remove the proxy's, or set SLUIS_CORS_ORIGINS=off.")
	}
}

// bodyLimit declares ever longer bodies. A proxy refuses one by its length alone.
func (e *examination) bodyLimit(ctx context.Context, patience time.Duration) {
	const advice = "In nginx, set client_max_body_size 0. Sluis has its own limits."
	largest := max(int64(e.Config.MaxUploadBytes), smallBody)
	for _, length := range []int64{2 << 20, partBody, 1 << 30, largest} {
		length = min(length, largest)
		if e.cutPatch(ctx, length, patience).status != http.StatusRequestEntityTooLarge {
			continue
		}
		seen := "it limits request bodies: one of " + humanize.IBytes(uint64(length)) + " gets 413"
		if length <= partBody {
			e.fail(seen, advice)
		} else {
			e.warn(seen+", so tus clients must set a chunk size", advice)
		}
		return
	}
	e.ok("it does not refuse a body of " + humanize.IBytes(uint64(largest)))
}

// A cut is what came of a PATCH that was never finished. All of it is zero if nothing did.
type cut struct {
	answer
	err       error
	publicURL string // from the note that the replica left in the bucket
}

func (c cut) arrived() bool {
	// Sluis answers 503 if it has the bytes but cannot write its note.
	return c.publicURL != "" || c.fromSluis() && (c.status == http.StatusNoContent || c.status == http.StatusServiceUnavailable)
}

// cutPatch sends the start of a PATCH, waits for a sign of it, and hangs up.
func (e *examination) cutPatch(ctx context.Context, length int64, patience time.Duration) (result cut) {
	note := fmt.Sprint(e.id, "/note-", time.Now().UnixNano())
	sending, hangUp := context.WithTimeout(ctx, patience)
	defer hangUp()
	body, w := io.Pipe()
	context.AfterFunc(sending, func() { w.CloseWithError(context.Canceled) })
	go w.Write(make([]byte, probeBytes)) //nolint:errcheck // The request tells what went wrong.
	answered := make(chan cut, 1)
	go func() {
		got, err := e.ask(sending, http.MethodPatch, string(e.Config.PublicURL)+probe.Path, map[string]string{
			"Authorization": "Bearer " + e.Auth.SignLink(probe.Purpose, note, harmfulSkew+patience),
			"Content-Type":  "application/offset+octet-stream", "Tus-Resumable": "1.0.0", "Upload-Offset": "0",
		}, body, length)
		if sending.Err() != nil {
			err = nil
		}
		answered <- cut{answer: got, err: err}
	}()

	for over := false; !over && result.publicURL == ""; {
		select {
		case result = <-answered:
			over = true
		case <-time.After(notePoll):
		}
		text, _ := e.read(ctx, probe.KeyRoot+note)
		result.publicURL = string(text)
	}
	return result
}
