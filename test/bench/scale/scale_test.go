// Package scale_test times the API on a small and a large archive, in turn:
//
//	go test ./test/bench/scale -run '^$' -bench . -benchtime 21x -timeout 1h -small 10000 -large 1000000
package scale_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/corpus"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

var (
	small = flag.Int("small", 10_000, "documents in the small archive")
	large = flag.Int("large", 1_000_000, "documents in the large archive")
)

func TestMain(m *testing.M) { rig.Main(m, services.Durable) }

// limited may read half of the types, up to zaakvertrouwelijk.
const limited = "limited"

type archive struct {
	*rig.Rig
	size     int
	document string // the URL of one in the middle
}

func newArchive(b *testing.B, size int) *archive {
	r := rig.Start(b, rig.Options{Directory: true, Configure: func(r *rig.Rig, file *config.File) {
		client := config.Client{ID: limited}
		for number := range corpus.Types {
			t := corpus.Type(number)
			file.DocumentTypes = append(file.DocumentTypes,
				config.DocumentType{UUID: t.UUID.String(), Description: t.Description, Level: registry.Level(t.Level)})
			if number%2 == 0 {
				client.Grants = append(client.Grants,
					config.Grant{Scopes: []registry.Scope{registry.ScopeRead}, Type: t.URL(r.URL), MaxLevel: "zaakvertrouwelijk"})
			}
		}
		file.Clients = append(file.Clients, client)
	}})
	corpus.Seed(b, services.Connect(b, r.Database), r.URL, size)
	a := &archive{Rig: r, size: size}
	a.document = a.page(b, rig.Admin, rig.Documents+"?identificatie="+corpus.Identification(size/2)).Results[0].URL
	return a
}

func (a *archive) page(b *testing.B, client, target string) (page registry.PageJSON[registry.RelatedJSON]) {
	a.Client(client).Do(b, http.MethodGet, target, nil).Want(b, http.StatusOK).Decode(b, &page)
	require.NotEmpty(b, page.Results, target)
	return page
}

// fallBehind changes documents all over the archive: nearly as many as make the job post them.
func (a *archive) fallBehind(b *testing.B) {
	changes := max(1000, a.size/500) * 9 / 10
	_, err := services.Connect(b, a.Database).Exec(b.Context(), `UPDATE documents SET size = size + 1 WHERE seq % $1 = 1`, a.size/changes)
	require.NoError(b, err)
}

// call is a request to time.
type call struct {
	name, client, target string
	// depth, from 0 to 1, picks a page of the list at target.
	depth float64
}

func (a *archive) calls() []call {
	list := func(name, query string, depth float64) call {
		return call{name, rig.Admin, rig.Documents + "?" + query, depth}
	}
	calls := []call{
		{"get", rig.Admin, a.document, 0},
		{"get expanded", rig.Admin, a.document + "?expand=informatieobjecttype.catalogus", 0},
		{"audit trail", rig.Admin, a.document + "/audittrail", 0},
		list("first page", "", 0),
		list("middle page", "", 0.5),
		list("last page", "", 1),
		list("page expanded", "expand=informatieobjecttype.catalogus", 0),
		{"first page by grants", limited, rig.Documents + "?", 0},
		{"middle page by grants", limited, rig.Documents + "?", 0.5},
		{"ordered by grants", limited, rig.Documents + "?ordering=-creatiedatum", 0},

		list("identificatie", "identificatie="+corpus.Identification(a.size/2), 0),
		list("related object", "objectinformatieobjecten_object="+corpus.Zaak(a.size/2), 0),
		list("related object filtered", "titel=brief&ordering=titel&objectinformatieobjecten__objectType=zaak"+
			"&objectinformatieobjecten__object="+corpus.Zaak(a.size/2), 0),
		list("rare bronorganisatie", "bronorganisatie="+corpus.RareOrganisation, 0),
		list("common bronorganisatie", "bronorganisatie="+corpus.Organisation, 0.5),
		list("rare type", "informatieobjecttype="+corpus.Type(corpus.Types-1).URL(a.URL), 0),
		list("common type", "informatieobjecttype="+corpus.Type(0).URL(a.URL), 0.5),
		list("level", "vertrouwelijkheidaanduiding=geheim", 0.5),
		list("locked", "locked=true", 0),
		list("unlocked", "locked=false", 0.5),
		list("rare trefwoord", "trefwoorden="+corpus.RareWord, 0),
		list("rare titel", "titel="+corpus.RareWord, 0),
		list("rare beschrijving", "beschrijving="+corpus.RareWord, 0),
		list("one week", "creatiedatum__gte=2021-03-01&creatiedatum__lte=2021-03-07", 0),
		list("five years", "creatiedatum__gte=2021-01-15", 0),
		list("common trefwoord", "trefwoorden="+corpus.CommonWord, 0),
		list("common titel", "titel="+corpus.CommonWord, 0),
		list("auteur", "auteur=afdeling+123", 0),
		list("objectType", "objectinformatieobjecten_objectType=zaak", 0),
		list("two trefwoorden", "trefwoorden=archief,"+corpus.CommonWord, 0),
		list("one letter of titel", "titel=e", 0),
		list("part of a word in titel", "titel=gunn", 0.5),
		list("phrase in titel", "titel=over+"+corpus.CommonWord, 0.5),
		list("phrase in every titel", "titel=brief+over", 0),
		list("kenmerk in titel", "titel=kenmerk+c4ca4238", 0),
		list("digits in titel", "titel=202", 0),
		list("common beschrijving", "beschrijving="+corpus.CommonWord, 0),
		list("commonest word in beschrijving", "beschrijving=de", 0),
		list("commonest phrase in beschrijving", "beschrijving=van+de", 0),
		list("three common words in beschrijving", "beschrijving=in+de+ver", 0),
		list("two ends of words in beschrijving", "beschrijving=e+v", 0),
		{"titel and dates ordered by grants", limited,
			rig.Documents + "?ordering=-bestandsomvang&creatiedatum__gte=2018-05-05&titel=" + corpus.CommonWord, 0.5},

		list("ordered middle page", "ordering=titel", 0.5),
		list("ordered last page", "ordering=titel", 1),
		list("ordered by two keys", "ordering=status,titel", 0),
		list("middle page by three keys", "ordering=status,-formaat,bestandsomvang", 0.5),

		{"relations of a zaak", rig.Admin, rig.API + "/objectinformatieobjecten?expand=informatieobject&object=" + corpus.Zaak(a.size/2), 0},
		{"gebruiksrechten of a document", rig.Admin, rig.API + "/gebruiksrechten?informatieobject=" + a.document, 0},
		{"verzendingen of a document", rig.Admin, rig.API + "/verzendingen?informatieobject=" + a.document, 0},
		{"verzendingen", rig.Admin, rig.API + "/verzendingen", 0},
		{"verzendingen by grants", limited, rig.API + "/verzendingen?", 0},
		{"middle page of verzendingen by grants", limited, rig.API + "/verzendingen?", 0.5},
	}
	for _, key := range []string{"auteur", "bestandsomvang", "creatiedatum", "formaat", "status", "titel", "vertrouwelijkheidaanduiding"} {
		calls = append(calls, list("ordered by "+key, "ordering=-"+key, 0))
	}
	return calls
}

// prepare returns a function that makes the call.
func (a *archive) prepare(b *testing.B, c call) func() {
	if c.depth > 0 {
		pages := (a.page(b, c.client, c.target).Count + 99) / 100
		c.target += fmt.Sprint("&page=", max(1, int(c.depth*float64(pages))))
	}
	request, err := a.Client(c.client).Request(b.Context(), http.MethodGet, c.target, nil)
	require.NoError(b, err)
	return func() {
		response, err := a.HTTP.Do(request)
		if err != nil {
			b.Error(err)
			return
		}
		defer response.Body.Close()
		// No list in here is empty, and an empty one is shorter than this.
		if n, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK || n < 100 {
			b.Errorf("%s: status %d, %d bytes, error %v", c.target, response.StatusCode, n, err)
		}
	}
}

// compare reports the median time of two functions, and their ratio.
func compare(b *testing.B, onSmall, onLarge func()) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, do := range []func(){onSmall, onLarge} {
			start := time.Now()
			do()
			times[i] = append(times[i], time.Since(start))
		}
	}
	median := func(d []time.Duration) float64 { return slices.Sorted(slices.Values(d))[len(d)/2].Seconds() * 1000 }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "ms-small")
	b.ReportMetric(median(times[1]), "ms-large")
	b.ReportMetric(median(times[1])/median(times[0]), "x")
}

func BenchmarkScale(b *testing.B) {
	few, many := newArchive(b, *small), newArchive(b, *large)
	compareAll := func(b *testing.B) {
		for i, c := range few.calls() {
			b.Run(c.name, func(b *testing.B) { compare(b, few.prepare(b, c), many.prepare(b, many.calls()[i])) })
		}
	}
	b.Run("posted", compareAll)
	few.fallBehind(b)
	many.fallBehind(b)
	b.Run("behind", compareAll)
	b.Run("create", func(b *testing.B) {
		compare(b, func() { few.Client(rig.Admin).Create(b, nil) }, func() { many.Client(rig.Admin).Create(b, nil) })
	})
}
