package lists_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/corpus"
)

// Callers, filters and orderings, each with the plain SQL that says the same.
var (
	callers = map[string]registry.Caller{
		"true": admin, "publishable": publisher,
		`type LIKE '%00' AND level <> 'geheim' OR type LIKE '%01' AND level = 'openbaar'`: reader,
	}
	filters = map[string]string{
		"": "true", "locked=true": "lock <> ''", "bronorganisatie=000000000&locked=false": "organisation = '000000000' AND lock = ''",
		"vertrouwelijkheidaanduiding=openbaar,intern":               "level IN ('openbaar', 'intern')",
		"informatieobjecttype=" + corpus.Type(0).URL(publicURL):     "type LIKE '%00'",
		"creatiedatum__gte=2017-03-15":                              "created_on >= '2017-03-15'",
		"creatiedatum__gte=2016-01-31&creatiedatum__lte=2022-10-01": "created_on BETWEEN '2016-01-31' AND '2022-10-01'",
		"trefwoorden=archief,subsidie":                              `keywords @> '["archief", "subsidie"]'`,
		"trefwoorden__overlap=bezwaar,subsidie&locked=false":        `keywords::text ~ 'bezwaar|subsidie' AND lock = ''`,
		"objectinformatieobjecten_objectType=zaak":                  "id IN (SELECT document_id FROM object_relations)",
		"titel=OVER+vergun":                                         "title ILIKE '%over vergun%'",
		"auteur=ing+1&beschrijving=e":                               "author LIKE '%ing 1%' AND description LIKE '%e%'",
	}
	orderings = map[string]string{
		"": "seq", "-bestandsomvang": "size DESC, seq DESC", "formaat": "format, seq", "-creatiedatum": "created_on DESC, seq DESC",
		"status,-titel": "status, title DESC, seq DESC",
		"-formaat,vertrouwelijkheidaanduiding,auteur": "format DESC, level_rank(level), author, seq",
	}
)

// requirePages compares the first, the last and a random page of a list with the rows of a statement.
func (a *archive) requirePages(t *testing.T, random *rand.Rand, list func(url.Values) ([]byte, error), query, statement string, args ...any) int {
	t.Helper()
	rows, _ := a.db.Query(t.Context(), statement, args...)
	want, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	require.NoError(t, err)

	size := 1 + random.IntN(30)
	pages := max((len(want)+size-1)/size, 1)
	for _, number := range []int{0, pages - 1, random.IntN(pages)} {
		query := fmt.Sprintf("%s&pageSize=%d&page=%d", query, size, number+1)
		body, err := list(parse(t, query))
		require.NoError(t, err, query)
		var page registry.PageJSON[struct{ URL string }]
		require.NoError(t, json.Unmarshal(body, &page))
		got := []uuid.UUID{}
		for _, result := range page.Results {
			got = append(got, uuid.MustParse(result.URL[strings.LastIndex(result.URL, "/")+1:]))
		}
		require.EqualValues(t, len(want), page.Count, "%s, as %s", query, statement)
		require.Equal(t, want[number*size:min((number+1)*size, len(want))], got, "%s, as %s", query, statement)
	}
	return len(want)
}

func (a *archive) documentsOf(t *testing.T, caller registry.Caller) func(url.Values) ([]byte, error) {
	return func(query url.Values) ([]byte, error) { return a.ListDocuments(t.Context(), caller, query) }
}

// requireLists tries each filter for each caller, in some of the orderings.
func (a *archive) requireLists(t *testing.T, random *rand.Rand) {
	t.Helper()
	orders := slices.Sorted(maps.Keys(orderings))
	for _, reach := range slices.Sorted(maps.Keys(callers)) {
		for _, filter := range slices.Sorted(maps.Keys(filters)) {
			for _, i := range random.Perm(len(orders))[:2] {
				require.NotZero(t, a.requirePages(t, random, a.documentsOf(t, callers[reach]), filter+"&ordering="+orders[i],
					`SELECT id FROM documents WHERE (`+reach+`) AND `+filters[filter]+` ORDER BY `+orderings[orders[i]]))
			}
		}
		for _, role := range []string{"", "afzender"} {
			dispatches := func(query url.Values) ([]byte, error) {
				return a.ListRelated(t.Context(), callers[reach], registry.Dispatches, query)
			}
			require.NotZero(t, a.requirePages(t, random, dispatches, "aardRelatie="+role, `
				SELECT x.id FROM dispatches x JOIN documents d ON d.id = document_id
				WHERE (`+reach+`) AND $1 IN ('', role) ORDER BY x.seq DESC`, role))
		}
	}
}

// change alters all that lists ask about, in one of every so many rows, and leaves holes.
func (a *archive) change(t *testing.T, every int) {
	t.Helper()
	replace := func(old, replacement string) string {
		return `UPDATE documents SET fields = replace(fields::text, '` + old + `', '` + replacement + `')::json`
	}
	for i, statement := range []string{
		`UPDATE documents SET lock = CASE lock WHEN '' THEN 'held' ELSE '' END`,
		`UPDATE documents SET size = nullif(size / 2 % 7, 0) * size / 9`,
		replace(`"geheim"`, `"openbaar"`), replace(`"openbaar"`, `"geheim"`), replace(`"000000000"`, `"123456782"`),
		replace(`000000000003"`, `000000000000"`), replace(`Publicatie":false`, `Publicatie":true`),
		replace(`subsidie`, `vergunning`), replace(`Brief over`, `Antwoord op`), replace(`"201`, `"202`),
		replace(`image/jpeg`, `text/plain`), replace(`Afdeling 1`, `Team 1`),
		`DELETE FROM object_relations`, `DELETE FROM dispatches`, `DELETE FROM documents`,
		`UPDATE dispatches SET role = CASE role WHEN 'afzender' THEN 'geadresseerde' ELSE 'afzender' END`,
	} {
		a.exec(t, fmt.Sprintf(`%s WHERE hashint8(seq + %d) %% %d = 0`, statement, i*1_000_000, every))
	}
}

// copyDocuments adds so many documents, each with a verzending, numbered from next.
func (a *archive) copyDocuments(t *testing.T, n, next int) {
	t.Helper()
	a.exec(t, fmt.Sprintf(`
		ALTER TABLE documents ALTER seq RESTART %[2]d;
		ALTER TABLE dispatches ALTER seq RESTART %[2]d;
		INSERT INTO documents (id, creator, version, registered_at, content, fields)
		SELECT gen_random_uuid(), '', 1, now(), 0, replace(fields::text, 'CORPUS', 'COPY%[2]d')::json FROM documents ORDER BY seq LIMIT %[1]d;
		INSERT INTO dispatches (id, document_id, party, role, fields)
		SELECT gen_random_uuid(), id, '', (ARRAY['afzender', 'geadresseerde'])[1 + seq %% 2], (SELECT fields FROM dispatches LIMIT 1)
		FROM documents WHERE seq >= %[2]d`, n, next))
}

// searched tells whether lists go by postings at present.
func (a *archive) searched(t *testing.T) bool {
	t.Helper()
	a.list(t, admin, "titel=brief")
	return slices.ContainsFunc(a.statements, func(s pgx.TraceQueryStartData) bool { return strings.Contains(s.SQL, "FROM postings") })
}

func (a *archive) post(t *testing.T) {
	t.Helper()
	require.NoError(t, registry.PostAll(t.Context(), a.db))
}

func TestEveryPageIsWhatPlainSQLGives(t *testing.T) {
	a, random := newArchive(t, 5000), rand.New(rand.NewPCG(1, 2))
	a.change(t, 2)
	require.False(t, a.searched(t), "too much has changed")
	a.requireLists(t, random)

	// Across the edge of a block, and far beyond it.
	a.copyDocuments(t, 2000, 64_500)
	a.copyDocuments(t, 2000, 400_000)
	a.post(t)
	require.True(t, a.searched(t))
	a.requireLists(t, random)

	a.change(t, 101)
	a.copyDocuments(t, 50, 410_000)
	require.True(t, a.searched(t))
	a.requireLists(t, random)

	a.exec(t, `DELETE FROM documents WHERE seq BETWEEN 65536 AND 131071`)
	a.post(t)
	a.requireLists(t, random)
}

func TestChangesWhilePostingAreNotLost(t *testing.T) {
	a := newArchive(t, 3000)
	a.copyDocuments(t, 1000, 400_000)

	// This one began before the jobs, with a seq among those they post, and commits after them.
	late, err := a.db.Begin(t.Context())
	require.NoError(t, err)
	_, err = late.Exec(t.Context(), `
		INSERT INTO documents (id, creator, version, registered_at, content, fields)
		SELECT gen_random_uuid(), '', 1, now(), 0, replace(fields::text, 'CORPUS', 'LATE')::json FROM documents WHERE seq <= 10`)
	require.NoError(t, err)

	var jobs sync.WaitGroup
	var failures [2]error
	for i := range failures {
		jobs.Go(func() { failures[i] = registry.PostAll(t.Context(), a.db) })
	}
	for every := 200; every < 205; every++ {
		a.change(t, every)
	}
	jobs.Wait()
	require.Equal(t, [2]error{}, failures)
	require.NoError(t, late.Commit(t.Context()))

	require.True(t, a.searched(t))
	a.requireLists(t, rand.New(rand.NewPCG(3, 4)))
}

func TestAnyPartOfATextFindsIt(t *testing.T) {
	a, random := newArchive(t, 4000), rand.New(rand.NewPCG(5, 6))
	// So few letters that most searches have more matches than Sluis would look at one by one.
	letters := []string{"a", "a", "a", "A", "ë", "Ë", "1", "1", " ", " ", "-", "%", "_", `\`, "–", "aa1 ", "aëa-aa"}
	text := func(n int) (text string) {
		for range n {
			text += letters[random.IntN(len(letters))]
		}
		return text
	}
	texts := make([]string, 4000)
	for i := range texts {
		texts[i] = text(random.IntN(60))
	}
	texts[0] = strings.Repeat("𐐀", 1000)
	_, err := a.db.Exec(t.Context(),
		`UPDATE documents SET fields = jsonb_set(fields::jsonb, '{beschrijving}', to_jsonb(($1::text[])[seq]))::json`, texts)
	require.NoError(t, err)
	// What is in many words of the first block is in few of the second. The third has too many words to post in one go.
	a.copyDocuments(t, 20, 70_000)
	a.copyDocuments(t, 1200, 140_000)
	a.exec(t, `
		UPDATE documents SET fields = jsonb_set(fields::jsonb, '{beschrijving}', to_jsonb(left(description, 10) || (
			SELECT string_agg(translate(md5(seq || ' ' || n), '0123456789', 'ghijklmnop'), ' ') FROM generate_series(1, 30) n)))::json
		WHERE seq >= 140000`)
	a.post(t)
	require.True(t, a.searched(t))
	var drafts int
	require.NoError(t, a.db.QueryRow(t.Context(), `SELECT count(DISTINCT first) FROM postings WHERE field = 'description'`).Scan(&drafts))
	require.Greater(t, drafts, 3)

	common, searches := 0, []string{texts[0], texts[1], texts[2], "abc", "ponm", "ab cd"}
	for range 100 {
		searches = append(searches, text(1+random.IntN(4)))
	}
	for _, sought := range searches {
		found := a.requirePages(t, random, a.documentsOf(t, admin), "beschrijving="+url.QueryEscape(sought),
			`SELECT id FROM documents WHERE description ILIKE '%' || regexp_replace(trim($1), '([\\%_])', '\\\1', 'g') || '%' ORDER BY seq`, sought)
		if found > 500 {
			common++
		}
	}
	require.Greater(t, common, 30)
}
