package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// inlineBody returns a create request with inhoud as its first member.
func inlineBody(b *testing.B, r *rig.Rig, f file) payload {
	members, err := json.Marshal(r.NewDocument(rig.Object{"bestandsnaam": "besluit.pdf", "formaat": "application/pdf"}))
	require.NoError(b, err)
	return f.base64().between(`{"inhoud":"`, `",`+string(members[1:]))
}

// createInline returns the new document's URL.
func (l *link) createInline(r *rig.Rig, body payload) (string, error) {
	created, err := l.send(http.MethodPost, r.URL+rig.Documents, body, "Content-Type", "application/json")
	return created.Header.Get("Location"), err
}

// rate runs a load generator and returns the figure that pattern finds in its output.
func rate(b *testing.B, pattern string, command ...string) float64 {
	output, err := exec.CommandContext(background, command[0], command[1:]...).CombinedOutput()
	require.NoError(b, err, "%s", output)
	require.NotRegexp(b, "Non-2xx|Socket errors", string(output))
	figure, err := strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(string(output))[1], 64)
	require.NoError(b, err)
	return figure
}

// BenchmarkAPI relates the Documenten API to pgbench, through which it can be
// compared with Open Zaak's figures from another machine.
func BenchmarkAPI(b *testing.B) {
	const documents, size = 10_000, 10*KiB + 2
	r, _ := startGateway(b, rig.Options{Directory: true})
	content := newFile(size)
	body := inlineBody(b, r, content)
	urls := make([]string, documents)
	each(b, documents, 16, admin, func(l *link, i int) (err error) {
		urls[i], err = l.createInline(r, body)
		return err
	})
	_, err := services.Connect(b, r.Database).Exec(background, "VACUUM ANALYZE")
	require.NoError(b, err)
	yardstick := services.EmptyDatabase(b)
	rate(b, `done in ([\d.]+)`, "pgbench", "-i", "-s", "1", yardstick)

	script := func(lua string) string {
		path := filepath.Join(b.TempDir(), "script.lua")
		require.NoError(b, os.WriteFile(path, []byte(lua), 0o600))
		return path
	}
	var text strings.Builder
	for run := range body.runs {
		text.Write(run)
	}
	get := script(fmt.Sprintf(`
		local urls, requests = {"%s"}, {}
		function init() for i, url in ipairs(urls) do requests[i] = wrk.format("GET", url:match("//[^/]*(.*)")) end end
		function request() return requests[math.random(#requests)] end`, strings.Join(urls, `","`)))
	create := script(fmt.Sprintf(`wrk.method, wrk.headers["Content-Type"], wrk.body = "POST", "application/json", [==[%s]==]`, &text))
	wrk := func(arguments ...string) float64 {
		command := []string{"wrk", "-t1", "-c16", "-d5s", "-H", "Authorization: Bearer " + admin.token, r.URL + rig.Documents}
		return rate(b, `Requests/sec:\s+([\d.]+)`, append(command, arguments...)...)
	}

	results := newTable(b, "call", "requests/s", "spread", "pgbench reads/s", "per 1,000 reads", "times Open Zaak (estimate)")
	for _, call := range []struct {
		name      string
		arguments []string
		openZaak  float64 // its requests per 1,000 pgbench reads
	}{
		{"get one", []string{"-s", get}, 3.05},
		{"list 100", nil, 0.70},
		{"create with 10 KiB", []string{"-s", create}, 0.97},
	} {
		b.Run(call.name, func(b *testing.B) {
			var requests, reads samples
			for range *rounds {
				reads = append(reads, rate(b, `tps = ([\d.]+)`, "pgbench", "-nS", "-M", "prepared", "-c", "16", "-T", "5", yardstick))
				requests = append(requests, wrk(call.arguments...))
			}
			relative := 1000 * requests.median() / reads.median()
			results.row("%s\t%.0f\t%.0f%%\t%.0f\t%.1f\t%.0fx",
				call.name, requests.median(), requests.spread(), reads.median(), relative, relative/call.openZaak)
		})
	}

	// The newest document is one that wrk made, if it made any.
	var page struct{ Results []struct{ URL string } }
	r.Bearer(admin.token).Do(b, http.MethodGet, rig.Documents+"?ordering=-creatiedatum&pageSize=1", nil).Want(b, http.StatusOK).Decode(b, &page)
	require.NoError(b, content.check(download(b, r, page.Results[0].URL)))
}
