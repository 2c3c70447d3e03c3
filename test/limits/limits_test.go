//go:build linux

package limits

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

var defaults = rig.Shared(capped())

func requireRefusal(t *testing.T, answer rig.Response, status int, code string) {
	t.Helper()
	if answer.Want(t, status); code != "" {
		require.Equal(t, code, answer.Code(t))
	}
}

func headerLines(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("%x: 1\r\n", i)
	}
	return text
}

func TestInputPastALimitIsRefused(t *testing.T) {
	t.Parallel()
	r := defaults(t)
	admin := r.Client(rig.Admin)
	document, lock, parts := announceParts(t, admin, 10)
	_, upload := openUpload(t, admin, 10)
	long := func(n int) string { return strings.Repeat("a", n) }
	get := func(url string, headers ...string) rig.Response {
		return admin.Do(t, http.MethodGet, url, nil, headers...)
	}
	post := func(url string, body any, headers ...string) rig.Response {
		return admin.Do(t, http.MethodPost, url, body, headers...)
	}
	create := func(fields rig.Object) rig.Response { return post(rig.Documents, r.NewDocument(fields)) }
	nested := func(depth int) json.RawMessage {
		return json.RawMessage(strings.Repeat("[", depth) + strings.Repeat("]", depth))
	}
	// A body that is announced and never sent shows that the refusal does not wait for it.
	unsent := func(method, url string, length int, headers ...string) rig.Response {
		return begin(t, r, admin.Token, method, url, length, append(headers, "Expect", "100-continue")...).answer()
	}
	form := func(fields string) rig.Response {
		return admin.Do(t, http.MethodPut, parts[0], fields+formHead+long(10)+formTail(lock), "Content-Type", formType)
	}
	const field = "--edge\r\nContent-Disposition: form-data; name=\"other\"\r\n\r\nvalue\r\n"
	uuids := func(n int) rig.Object {
		return rig.Object{"uuid__in": slices.Repeat([]string{document[len(document)-36:]}, n)}
	}

	for name, c := range map[string]struct {
		answer rig.Response
		status int
		code   string
	}{
		"headers":              {get(rig.Documents, "X-Long", long(80*kibibyte)), 431, ""},
		"headers, within":      {get(rig.Documents, "X-Long", long(60*kibibyte)), 200, ""},
		"header lines":         {dial(t, r).send("GET /healthz HTTP/1.1\r\nHost: sluis\r\n" + headerLines(2000) + "\r\n").answer(), 431, ""},
		"header lines, within": {dial(t, r).send("GET /healthz HTTP/1.1\r\nHost: sluis\r\n" + headerLines(197) + "X-Long: " + long(9*kibibyte) + "\r\n\r\n").answer(), 200, ""},
		"lines of a body":      {post(rig.Documents+"/_zoek", strings.Repeat("\n", 9000)+`{"uuid__in":["`+document[len(document)-36:]+`"]}`), 200, ""},
		"query":                {get(rig.Documents + "?titel=" + long(80*kibibyte)), 431, ""},
		"token":                {get(rig.Documents, "Authorization", "Bearer "+long(9*kibibyte)), 403, "jwt-decode-error"},
		"inline body":          {unsent(http.MethodPost, rig.Documents, 4<<30+1), 413, "too-large"},
		"JSON beside inhoud":   {create(rig.Object{"other": long(mebibyte)}), 413, "too-large"},
		"JSON, within":         {create(rig.Object{"other": long(mebibyte - kibibyte)}), 201, ""},
		"other JSON":           {post("/gateway/v1/download-links", rig.Object{"document": long(mebibyte)}), 413, "too-large"},
		"nesting":              {create(rig.Object{"other": nested(32)}), 400, "parse_error"},
		"nesting, within":      {create(rig.Object{"other": nested(31)}), 201, ""},
		"nesting, other JSON":  {post(rig.Documents+"/_zoek", `{"titel":`+string(nested(10_001))+`}`), 400, "parse_error"},
		"keywords":             {create(rig.Object{"trefwoorden": slices.Repeat([]string{"a"}, 1001)}), 400, "trefwoorden: max_length"},
		"form fields":          {form(strings.Repeat(field, mebibyte/len(field)+100)), 413, "too-large"},
		"form fields, within":  {form(strings.Repeat(field, 100)), 200, ""},
		"announced size":       {create(rig.Object{"bestandsomvang": 1<<40 + 1}), 413, "too-large"},
		"tus length":           {post("/files/", nil, creation(document, lock, "Upload-Length", strconv.Itoa(1<<40+1))...), 413, "too-large"},
		"tus chunk":            {unsent(http.MethodPatch, upload, 1<<30, chunkAt(0)...), 413, "too-large"},
		"tus metadata":         {post("/files/", nil, "Tus-Resumable", "1.0.0", "Upload-Metadata", "a "+long(8*kibibyte)), 400, "Upload-Metadata: max_length"},
		"partials":             {post("/files/", nil, creation(document, lock, "Upload-Concat", "final;"+strings.Repeat(upload+" ", 257))...), 400, "Upload-Concat: max_length"},
		"upload token's life":  {post("/gateway/v1/upload-tokens", rig.Object{"document": document, "lock": lock, "expiresIn": 90*24*3600 + 1}), 400, "expiresIn: max_value"},
		"filter text":          {get(rig.Documents + "?titel=" + long(1001)), 400, "titel: max_length"},
		"filter values":        {post(rig.Documents+"/_zoek", uuids(10_001)), 400, "uuid__in: max_length"},
		"filter values within": {post(rig.Documents+"/_zoek", uuids(10_000)), 200, ""},
		"expand paths":         {get(document + "?expand=" + strings.Repeat("informatieobjecttype,", 21)), 400, "expand: max-str-length"},
		"expand depth":         {get(document + "?expand=informatieobjecttype" + strings.Repeat(".catalogus", 10)), 400, "expand: recursion-limit"},
	} {
		t.Run(name, func(t *testing.T) { requireRefusal(t, c.answer, c.status, c.code) })
	}
	requireWithin(t, r, memoryCap)
}

func TestQuotas(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, capped("SLUIS_QUOTA_STAGES=2", "SLUIS_QUOTA_BYTES=1000"))
	announce := func(user string, size int) rig.Response {
		return r.Client(rig.Admin, user).Do(t, http.MethodPost, rig.Documents, r.NewDocument(rig.Object{"bestandsomvang": size}))
	}
	announce("many", 1).Want(t, http.StatusCreated)
	announce("many", 1).Want(t, http.StatusCreated)
	requireRefusal(t, announce("many", 1), http.StatusTooManyRequests, "quota")
	announce("large", 1000).Want(t, http.StatusCreated)
	requireRefusal(t, announce("large", 1), http.StatusTooManyRequests, "quota")
}

// eventually repeats a request until it has the status, and returns that answer.
func eventually(t *testing.T, status int, request func() rig.Response) rig.Response {
	t.Helper()
	answer := request()
	for deadline := time.Now().Add(30 * time.Second); answer.Status != status && time.Now().Before(deadline); answer = request() {
		time.Sleep(20 * time.Millisecond)
	}
	return answer.Want(t, status)
}

func hangUp(requests []rawRequest) {
	for _, q := range requests {
		q.Close()
	}
}

func TestUploadsAtOnce(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, capped("SLUIS_BUFFER_BYTES=8MiB"))
	admin := r.Client(rig.Admin)
	create := func() rig.Response {
		return admin.Do(t, http.MethodPost, rig.Documents, r.NewDocument(rig.Object{"inhoud": "YWJj"}))
	}
	var stalled []rawRequest
	for range 64 {
		_, upload := openUpload(t, admin, 10)
		stalled = append(stalled, begin(t, r, admin.Token, http.MethodPatch, upload, 10, append(chunkAt(0), "Expect", "100-continue")...))
		stalled[len(stalled)-1].answer().Want(t, http.StatusContinue)
	}
	requireRefusal(t, create(), http.StatusServiceUnavailable, "too-many-uploads")
	hangUp(stalled[:1])
	eventually(t, http.StatusCreated, create)
}

func TestConnectionsAtOnce(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, capped("SLUIS_MAX_CONNECTIONS=3"))
	var open []rawRequest
	connect := func() rig.Response {
		open = append(open, begin(t, r, "", http.MethodGet, "/healthz", 0))
		return open[len(open)-1].answer()
	}
	for range 3 {
		eventually(t, http.StatusOK, connect)
	}
	requireRefusal(t, connect(), http.StatusServiceUnavailable, "too-many-connections")
	hangUp(open)
	eventually(t, http.StatusOK, connect)
}

func TestLargeJSONBodiesAtOnce(t *testing.T) {
	t.Parallel()
	for _, url := range []string{rig.Documents, rig.Documents + "/_zoek"} {
		r := rig.Start(t, capped())
		admin, unfinished := r.Client(rig.Admin), `{"titel":"`+strings.Repeat("a", mebibyte-20)
		var stalled []rawRequest
		probe := func() rig.Response { return admin.Do(t, http.MethodPost, url, unfinished+`"}`) }
		refusal := eventually(t, http.StatusServiceUnavailable, func() rig.Response {
			require.Less(t, len(stalled), 100)
			stalled = append(stalled, begin(t, r, admin.Token, http.MethodPost, url, mebibyte).send(unfinished))
			return probe()
		})
		require.Equal(t, "too-many-large-bodies", refusal.Code(t))
		require.Greater(t, len(stalled), 25)
		admin.Create(t, rig.Object{"inhoud": make([]byte, 2*mebibyte)})
		hangUp(stalled)
		eventually(t, http.StatusBadRequest, probe)
	}
}

func TestABodyThatStandsStill(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, capped("SLUIS_IDLE_TIMEOUT=1s"))
	admin := r.Client(rig.Admin)
	_, _, parts := announceParts(t, admin, 10)
	_, upload := openUpload(t, admin, 10)
	inline := begin(t, r, admin.Token, http.MethodPost, rig.Documents, 1000).send(`{"inhoud":"` + strings.Repeat("YWJj", 100))
	part := begin(t, r, admin.Token, http.MethodPut, parts[0], 300, "Content-Type", formType).send(formHead + "abc")
	chunk := begin(t, r, admin.Token, http.MethodPatch, upload, 10, chunkAt(0)...).send("abc")
	requireRefusal(t, inline.answer(), http.StatusRequestTimeout, "request_timeout")
	requireRefusal(t, part.answer(), http.StatusRequestTimeout, "request_timeout")
	requireRefusal(t, chunk.answer(), http.StatusLocked, "stalled")
	require.Equal(t, "3", admin.Do(t, http.MethodHead, upload, nil).Header.Get("Upload-Offset"))
}

func TestAPageHas500ResultsAtMost(t *testing.T) {
	t.Parallel()
	admin := defaults(t).Client(rig.Admin)
	for i := range 501 {
		admin.Create(t, rig.Object{"titel": fmt.Sprint("Page ", i)})
	}
	require.Len(t, admin.Do(t, http.MethodGet, rig.Documents+"?pageSize=100000", nil).Want(t, http.StatusOK).JSON(t)["results"], 500)
}
