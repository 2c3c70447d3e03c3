package doctor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const day = 24 * time.Hour

// provider looks at the store's clock, and at what it removes of its own accord.
func (e *examination) provider(ctx context.Context, store *bucket.S3) {
	asked := time.Now()
	server, _ := store.Server(ctx) // a failure to list has been reported
	if !server.Time.IsZero() {
		e.clock(asked, server.Time)
	}
	needed := e.Config.StageTTL + e.Config.StageGrace
	days := needed/day + 1
	setRule := fmt.Sprintf("Have one lifecycle rule abort incomplete multipart uploads after %d days or more.", days)

	purgers := map[string]string{
		"MinIO":     fmt.Sprintf("Set MINIO_API_STALE_UPLOADS_EXPIRY=%dh, unless you have.", days*24),
		"SeaweedFS": fmt.Sprintf("Give s3.clean.uploads in its maintenance script -timeAgo=%dh, unless you have.", days*24),
	}
	name, _, _ := strings.Cut(server.Name, " ")
	advice, purges := purgers[name]
	if purges && needed > day {
		e.warn(name+" by default drops unfinished uploads after 24 hours, sooner than SLUIS_STAGE_TTL", advice)
	}

	rules, err := store.Lifecycle(ctx)
	if err != nil {
		e.warn("its lifecycle rules are unknown: "+err.Error(),
			fmt.Sprintf("See to it yourself that none expires objects, or aborts multipart uploads within %d days.", days))
		return
	}
	rules = slices.DeleteFunc(rules, func(rule bucket.Rule) bool {
		return !strings.HasPrefix(stage.KeyRoot, rule.Prefix) && !strings.HasPrefix(rule.Prefix, stage.KeyRoot)
	})
	aborts := purges
	for _, rule := range rules {
		if rule.ExpiresObjects {
			e.warn(fmt.Sprintf("lifecycle rule %q expires objects, and documents will lose their files", rule.ID), "Remove that rule.")
		}
		aborts = aborts || rule.AbortsAfter > 0
		switch seen := fmt.Sprintf("lifecycle rule %q aborts unfinished uploads after %d days", rule.ID, rule.AbortsAfter/day); {
		case rule.AbortsAfter >= needed:
			e.ok(seen)
		case rule.AbortsAfter > 0:
			e.warn(seen+", sooner than SLUIS_STAGE_TTL and its grace", setRule)
		}
	}
	if !aborts {
		e.warn("no lifecycle rule aborts unfinished uploads; Sluis aborts its own, but not those of a database that was lost", setRule)
	}
}

// signedURLs goes to the store as clients do.
func (e *examination) signedURLs(ctx context.Context, store *bucket.S3) {
	if e.Config.S3PublicEndpoint == "" {
		e.ok("clients never reach it themselves, so it needs no CORS")
		return
	}
	const otherwise = ", or unset SLUIS_S3_PUBLIC_ENDPOINT so that these bytes pass through Sluis."
	data := []byte("the signed bytes")
	digest := sha256.Sum256(data)
	url, headers, err := store.SignPut(ctx, e.key("signed"), int64(len(data)), digest[:], time.Minute)
	if err != nil {
		e.fail(err.Error(), "Check SLUIS_S3_PUBLIC_ENDPOINT.")
		return
	}
	put := func(body []byte) (answer, error) {
		return e.ask(ctx, http.MethodPut, url, headers, bytes.NewReader(body), int64(len(body)))
	}
	forged, _ := put(bytes.ToUpper(data))
	if forged.status == http.StatusOK {
		e.fail("a signed PUT accepts other bytes than were signed", "Upgrade the store"+otherwise)
		return
	}
	switch signed, err := put(data); {
	case err != nil:
		e.warn("SLUIS_S3_PUBLIC_ENDPOINT does not answer here: "+err.Error(), "Check that clients can reach it"+otherwise)
		return
	case signed.status != http.StatusOK:
		e.fail(fmt.Sprint("a signed PUT to SLUIS_S3_PUBLIC_ENDPOINT gets ", signed.status),
			"Have it lead to the same store, with the Host header unchanged"+otherwise)
		return
	}
	e.ok("a signed PUT takes the signed bytes and no others")

	origin := e.pageOrigin()
	allowed, _ := e.preflight(ctx, url, origin, http.MethodPut, "if-none-match,x-amz-checksum-sha256")
	if allowed.status/100 == 2 && allowed.header.Get("Access-Control-Allow-Origin") != "" {
		e.ok("its CORS rules let pages on " + origin + " use a signed PUT")
	} else {
		e.warn("its CORS rules do not let pages on "+origin+" use a signed PUT",
			"If browsers stage files, allow PUT and GET from their origin, with the headers If-None-Match and x-amz-checksum-sha256.")
	}
}
