package faults

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// The gateway waits minutes or days before it tries again, and counts them by
// the database's clock. So the tests bring its appointments forward. They make
// none: what the gateway has forgotten stays forgotten.
var (
	// retriesComeDue ends the pauses after failures, and the claims of dead replicas.
	retriesComeDue = []string{
		`UPDATE stages SET sweep_at = now() WHERE sweep_at > now()`,
		`UPDATE notifications SET due_at = now() WHERE due_at > now()`,
		`UPDATE river_job SET state = 'available', scheduled_at = now()
		WHERE state IN ('scheduled', 'retryable') OR state = 'running' AND attempted_at < now() - interval '3 seconds'`,
	}
	// aWeekPasses expires what clients have abandoned.
	aWeekPasses = []string{
		`UPDATE documents SET expires_at = expires_at - interval '8 days' WHERE expires_at IS NOT NULL`,
		`UPDATE stages SET expires_at = expires_at - interval '8 days' WHERE state NOT IN ('attached', 'discarded')`,
	}
)

// settle returns when the gateways have nothing left to do, or patience has run out.
func (s *Site) settle(t testing.TB, patience time.Duration) {
	s.exec(t, aWeekPasses...)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		if s.backlog(t) == "" && len(s.orphans(t)) == 0 {
			return
		}
		s.exec(t, retriesComeDue...)
	}
}

// backlog names the work that the database still lists.
func (s *Site) backlog(t testing.TB) string {
	return strings.Join(s.column(t, `
		SELECT count(*) || ' ' || what FROM (
			SELECT state || ' stages' FROM stages WHERE state NOT IN ('attached', 'discarded') OR sweep_at IS NOT NULL
			UNION ALL SELECT 'stages that hold quota' FROM stages WHERE charge IS NOT NULL
			UNION ALL SELECT 'announcements' FROM documents WHERE expires_at IS NOT NULL OR parts IS NOT NULL
			UNION ALL SELECT 'files without a digest' FROM contents WHERE sha256 IS NULL
			UNION ALL SELECT 'notifications' FROM notifications
		) AS work (what) GROUP BY what`), ", ")
}

// orphans returns what the bucket holds beside the files of documents.
func (s *Site) orphans(t testing.TB) (keys []string) {
	attached := map[string]bool{}
	for _, key := range s.column(t, `SELECT key FROM contents`) {
		attached[key] = true
	}
	for object, err := range s.store.List(context.Background(), "orgs/", "") {
		require.NoError(t, err)
		if !attached[object.Key] {
			keys = append(keys, object.Key)
		}
	}
	uploads, err := s.store.ListUploads(context.Background(), "")
	require.NoError(t, err)
	for _, upload := range uploads {
		keys = append(keys, upload.Key+" (multipart)")
	}
	return keys
}

// buffered returns the buffer memory that a replica counts, once the requests that clients left behind have ended.
func (s *Site) buffered(t testing.TB, replica *rig.Replica) (held float64) {
	for range 100 {
		if held = replica.Metric(t, "sluis_buffer_bytes"); held == 0 {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return held
}

// working finds a goroutine that serves a request or moves bytes, in a dump of all.
var working = regexp.MustCompile(`\S+(/gateway\.\(\*Gateway\)\.ServeHTTP|/registry/stage\.|/registry/bucket\.|tusd/v2/)\S*`)

// leaked names a function in which a goroutine of an idle replica stays, if there is one. goleak cannot look into another process.
func (s *Site) leaked(t testing.TB, replica *rig.Replica) (function []byte) {
	for range 100 {
		dump := s.Bearer("").Do(t, http.MethodGet, replica.PrivateURL+"/debug/pprof/goroutine?debug=1", nil).Want(t, http.StatusOK)
		stacks := slices.DeleteFunc(bytes.Split(dump.Body, []byte("\n\n")), func(stack []byte) bool {
			return bytes.Contains(stack, []byte(").keep+")) // renews leases for as long as the replica runs
		})
		if function = working.Find(slices.Concat(stacks...)); function == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return function
}
