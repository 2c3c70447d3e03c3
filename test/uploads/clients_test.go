package uploads

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// A job is what testdata/upload.mjs is to do.
type job struct {
	Options rig.Object `json:"options"` // of tus-js-client
	Uppy    bool       `json:"uppy"`
	Port    string     `json:"port"` // to connect to, whatever the URL says
	File    string     `json:"file"`
}

type outcome struct {
	URL      string
	Error    string
	Requests []struct {
		Method, URL, Offset string
		Status              int // zero without an answer
	}
}

// story returns the requests as "PATCH@offset status" and the like.
func (o outcome) story() (lines []string) {
	for _, r := range o.Requests {
		lines = append(lines, strings.TrimSuffix(r.Method+"@"+r.Offset, "@")+" "+strconv.Itoa(r.Status))
	}
	return lines
}

func (o outcome) succeeded(t *testing.T) outcome {
	t.Helper()
	require.Empty(t, o.Error, "%v", o.story())
	return o
}

// job uploads to the document with its user's client token.
func (d document) job(options rig.Object) job {
	claim := rig.Object{"document": d.url, "lock": d.lock}
	j := job{Options: rig.Object{
		"endpoint": d.site.URL + rig.Files, "headers": rig.Object{"Authorization": "Bearer " + d.Token},
		"metadata": claim, "metadataForPartialUploads": claim,
	}}
	maps.Copy(j.Options, options)
	return j
}

// tokenJob uploads as a page does that has only an upload token.
func (d document) tokenJob(t *testing.T, options rig.Object) job {
	t.Helper()
	issued := d.Do(t, http.MethodPost, uploadTokens, rig.Object{"document": d.url, "lock": d.lock}).Want(t, http.StatusCreated).JSON(t)
	j := job{Options: rig.Object{"endpoint": issued["endpoint"], "headers": rig.Object{"Authorization": fmt.Sprint("Bearer ", issued["token"])}}}
	maps.Copy(j.Options, options)
	return j
}

func (j job) run(t *testing.T, content []byte) (o outcome) {
	t.Helper()
	j.File = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(j.File, content, 0o600))
	argument, err := json.Marshal(j)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stderr strings.Builder
	node := exec.CommandContext(ctx, "node", "testdata/upload.mjs", string(argument))
	node.Stderr = &stderr
	printed, err := node.Output()
	require.NoError(t, err, "make test installs the npm packages\n%s", &stderr)
	require.NoError(t, json.Unmarshal(printed, &o), "%s", printed)
	return o
}

var upstream = regexp.MustCompile(`server (\S+) max_fails`)

func TestTusJSResumesAtTheOffsetOfACut(t *testing.T) {
	var behind *tripwire
	u := private(t, rig.Options{Nginx: true, EditNginx: func(conf string) string {
		replica := upstream.FindStringSubmatch(conf)[1]
		behind = newTripwire(t, replica)
		return strings.ReplaceAll(conf, replica, behind.address)
	}})
	before := newTripwire(t, u.site.Nginx.Address)

	for name, c := range map[string]struct {
		size, cut int
		options   rig.Object
		token     bool
		want      []string
	}{
		"defaults": {size: 2*part + 7, cut: part + 1_234_567, want: []string{
			"POST 201", "PATCH@0 0", "HEAD 200", "PATCH@6477447 204",
		}},
		"chunks of 1 MiB": {size: part + 99, cut: 2*mebibyte + 333, options: rig.Object{"chunkSize": mebibyte}, want: []string{
			"POST 201", "PATCH@0 204", "PATCH@1048576 204", "PATCH@2097152 0", "HEAD 200",
			"PATCH@2097485 204", "PATCH@3146061 204", "PATCH@4194637 204",
		}},
		"upload token": {size: mebibyte, cut: 700_001, token: true, want: []string{
			"POST 201", "PATCH@0 0", "HEAD 200", "PATCH@700001 204",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			content := random(c.size)
			d := u.announce(t, c.size)
			j := d.job(c.options)
			if c.token {
				j = d.tokenJob(t, c.options)
			}
			_, j.Port, _ = net.SplitHostPort(before.address)

			// The link falls silent, and breaks once nginx has passed on all that came through it.
			passedOn := make(chan struct{})
			behind.after(content[:c.cut], func(_, _ net.Conn) { close(passedOn) })
			before.after(content[:c.cut], func(client, nginx net.Conn) {
				select {
				case <-passedOn:
				case <-t.Context().Done():
				}
				_ = nginx.Close()
				for t.Context().Err() == nil && !d.shows(t.Context(), c.cut) {
					time.Sleep(20 * time.Millisecond)
				}
				_ = client.Close()
			})

			require.Equal(t, c.want, j.run(t, content).succeeded(t).story())
			d.unlock(t).Want(t, http.StatusNoContent)
			d.holds(t, content)
		})
	}
}

// shows tells whether the list of open uploads has the document's at this offset.
func (d document) shows(ctx context.Context, offset int) bool {
	list, _ := d.Try(ctx, http.MethodGet, openUploads+"?document="+filepath.Base(d.url), nil)
	return strings.Contains(string(list.Body), fmt.Sprintf(`"received":%d,`, offset))
}

func TestTusJSOptions(t *testing.T) {
	for name, c := range map[string]struct {
		size    int
		options rig.Object
		want    []string // unless the order is not fixed
	}{
		"empty file":                  {0, nil, []string{"POST 201"}},
		"overridePatchMethod":         {1000, rig.Object{"overridePatchMethod": true}, []string{"POST 201", "POST@0 204"}},
		"data in the POST":            {part + 1, rig.Object{"uploadDataDuringCreation": true}, []string{"POST 201"}},
		"first chunk in the POST":     {1500, rig.Object{"uploadDataDuringCreation": true, "chunkSize": 1000}, []string{"POST 201", "PATCH@1000 204"}},
		"empty file in the POST":      {0, rig.Object{"uploadDataDuringCreation": true}, []string{"POST 201"}},
		"deferred length":             {250_000, rig.Object{"uploadLengthDeferred": true, "chunkSize": 100_000}, nil},
		"parallel":                    {2*part + 1234, rig.Object{"parallelUploads": 4}, nil},
		"parallel with data in POSTs": {100_001, rig.Object{"parallelUploads": 3, "uploadDataDuringCreation": true}, nil},
		"parallel, tiny partials":     {7, rig.Object{"parallelUploads": 4}, nil},
		"parallel, empty partials":    {3, rig.Object{"parallelUploads": 4}, nil},
		"parallel, empty file":        {0, rig.Object{"parallelUploads": 2}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			u, content := shared(t), random(c.size)
			d := u.reannounced(t, c.size)
			o := d.tokenJob(t, c.options).run(t, content).succeeded(t)
			for _, request := range o.Requests {
				require.Contains(t, []int{http.StatusCreated, http.StatusNoContent}, request.Status, "%v", o.story())
			}
			if c.want != nil {
				require.Equal(t, c.want, o.story())
			}
			require.Equal(t, c.size, d.TusOffset(t, o.URL))
			d.unlock(t).Want(t, http.StatusNoContent)
			d.holds(t, content)
		})
	}
}

func TestTusJSInParallelWithAClientToken(t *testing.T) {
	d, content := shared(t).locked(t), random(100_003)
	d.job(rig.Object{"parallelUploads": 4}).run(t, content).succeeded(t)
	d.unlock(t).Want(t, http.StatusNoContent)
	d.holds(t, content)
}

func TestTusJSFindsItsUploadAgainWithoutAStoredURL(t *testing.T) {
	for name, c := range map[string]struct {
		options rig.Object
		want    string
	}{
		"defaults":         {rig.Object{}, `^POST 201,PATCH@0 .*,HEAD 200,PATCH@1001 `},
		"data in the POST": {rig.Object{"uploadDataDuringCreation": true}, `^POST 201,PATCH@1001 `},
	} {
		t.Run(name, func(t *testing.T) {
			content := random(3 * mebibyte)
			d := shared(t).announce(t, len(content))
			upload := d.begin(t, content, 1001, "fingerprint", "f")
			c.options["metadata"] = rig.Object{"fingerprint": "f"}
			o := d.tokenJob(t, c.options).run(t, content).succeeded(t)
			// An answer that comes before the end of a body may cost the connection, and so a retry.
			require.Regexp(t, c.want, strings.Join(o.story(), ","))
			require.Equal(t, upload, o.URL)
			d.holds(t, content)
		})
	}
}

func TestUppy(t *testing.T) {
	d, content := shared(t).locked(t), random(300_001)
	j := d.job(rig.Object{"chunkSize": 200_000})
	j.Uppy = true
	require.Equal(t, []string{"POST 201", "PATCH@0 204", "PATCH@200000 204"}, j.run(t, content).succeeded(t).story())
	d.holds(t, content)
	require.Subset(t, d.get(t), rig.Object{"bestandsnaam": "één besluit.pdf", "formaat": "application/pdf"})
}

// A browser files the uploads that it can resume under the file and the endpoint, and nothing else.
func TestTheSameFileReachesASecondDocument(t *testing.T) {
	u, content := shared(t), random(1000)
	first, second := u.announce(t, len(content)), u.announce(t, len(content))
	done := first.token(t, nil).TusUpload(t, content, "fingerprint", "f")

	j := second.tokenJob(t, rig.Object{"uploadUrl": done, "metadata": rig.Object{"fingerprint": "f"}})
	require.NotEqual(t, first.tokenJob(t, nil).Options["endpoint"], j.Options["endpoint"])
	require.Equal(t, []string{"HEAD 403", "POST 201", "PATCH@0 204"}, j.run(t, content).succeeded(t).story())
	second.holds(t, content)
}
