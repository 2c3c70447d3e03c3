// Package lists_test checks what lists cost, and that their shortcuts give the answers of plain SQL.
package lists_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/corpus"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) { services.Main(m) }

const publicURL = "https://sluis.example"

var (
	admin     = registry.Caller{All: true}
	publisher = registry.Caller{All: true, OnlyPublishable: true}
	reader    = registry.Caller{Grants: []registry.Grant{
		{Scopes: []registry.Scope{registry.ScopeRead}, Type: corpus.Type(0).URL(publicURL), MaxLevel: "zaakvertrouwelijk"},
		{Scopes: []registry.Scope{registry.ScopeRead}, Type: corpus.Type(1).URL(publicURL), MaxLevel: "openbaar"},
		{Scopes: []registry.Scope{registry.ScopeLock}, Type: corpus.Type(2).URL(publicURL), MaxLevel: "geheim"},
	}}
)

// archive is a registry that notes its statements. It has no store for bytes, so a call to S3 would panic.
type archive struct {
	*registry.Registry
	db         *pgxpool.Pool // not traced
	peers      *remote.Client
	statements []pgx.TraceQueryStartData
}

func (a *archive) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	if strings.Contains(data.SQL, "SELECT") {
		a.statements = append(a.statements, data)
	}
	return ctx
}

func (*archive) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func newArchive(t *testing.T, documents int) *archive {
	t.Parallel()
	a := &archive{db: services.Pool(t)}
	corpus.Seed(t, a.db, publicURL, documents)

	config := a.db.Config()
	config.ConnConfig.Tracer = a
	traced, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(traced.Close)
	a.peers, err = remote.New(remote.Config{PublicURL: publicURL, Types: []remote.LocalType{corpus.Type(0)}})
	require.NoError(t, err)
	t.Cleanup(a.peers.Close)
	a.Registry, err = registry.New(registry.Config{Pool: traced, Remote: a.peers, PublicURL: publicURL, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return a
}

func (a *archive) exec(t *testing.T, sql string) {
	t.Helper()
	_, err := a.db.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func parse(t *testing.T, query string) url.Values {
	t.Helper()
	values, err := url.ParseQuery(query)
	require.NoError(t, err)
	return values
}

func (a *archive) list(t *testing.T, caller registry.Caller, query string) (page registry.PageJSON[registry.DocumentJSON]) {
	t.Helper()
	a.statements = nil
	body, err := a.ListDocuments(t.Context(), caller, parse(t, query))
	require.NoError(t, err, query)
	require.NoError(t, json.Unmarshal(body, &page))
	return page
}

// plans returns how PostgreSQL runs the noted statements.
func (a *archive) plans(t *testing.T) string {
	t.Helper()
	var plans []string
	for _, statement := range a.statements {
		rows, _ := a.db.Query(t.Context(), "EXPLAIN "+statement.SQL, statement.Args...)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		plans = append(plans, lines...)
	}
	return strings.Join(plans, "\n")
}

func TestWhatListsCost(t *testing.T) {
	a := newArchive(t, 5000)
	zaak := "objectinformatieobjecten_object=" + corpus.Zaak(2500)

	t.Run("look-ups use an index", func(t *testing.T) {
		for query, index := range map[string]string{
			"":                         "documents_seq_key",
			"page=9":                   "documents_seq_key",
			"page=45":                  "postings_by_term",
			"titel=" + corpus.RareWord: "postings_by_trigram",
			"ordering=-creatiedatum":   "documents_by_date",
			"identificatie=CORPUS-77":  "documents_identification",
			"bronorganisatie=" + corpus.RareOrganisation + "&ordering=titel": "documents_by_organisation",
			"bronorganisatie=" + corpus.RareOrganisation:                     "documents_by_organisation",
			zaak: "object_relations_object_document_id_key",
		} {
			first := a.list(t, admin, query).Results[0]
			require.Contains(t, a.plans(t), index, query)
			require.NotContains(t, a.plans(t), "Seq Scan on documents", query)

			id, _ := a.ParseDocumentURL(first.URL)
			a.statements = nil
			_, err := a.Get(t.Context(), admin, id, registry.VersionQuery{})
			require.NoError(t, err)
			require.Len(t, a.statements, 1)
			require.Contains(t, a.plans(t), "Index Scan using documents_pkey")
		}
	})

	t.Run("a zaak's documents come in one call of two statements", func(t *testing.T) {
		// All of them in mid-upload, with ten bestandsdelen each.
		a.exec(t, `
			INSERT INTO stages (id, organisation, uploader, state, size, max_size, part_size, segment_size, expires_at)
			SELECT id, organisation, 'corpus', 'open', 10, 10, 1, 1, now() FROM documents WHERE seq BETWEEN 2401 AND 2500;
			INSERT INTO segments (id, stage_id, number, size) SELECT gen_random_uuid(), id, n, 1 FROM stages, generate_series(1, 10) n;
			UPDATE documents SET parts = id, lock = 'held' WHERE id IN (SELECT id FROM stages)`)
		for _, size := range []int{1, corpus.DocumentsPerZaak} {
			page := a.list(t, admin, fmt.Sprint(zaak, "&expand=informatieobjecttype.catalogus&pageSize=", size))
			require.Len(t, page.Results, size)
			require.Len(t, page.Results[size-1].Parts, 10)
			require.Len(t, a.statements, 2)
		}
	})

	t.Run("statements do not grow with the results", func(t *testing.T) {
		for _, caller := range []registry.Caller{admin, reader} {
			for query, most := range map[string]int{"pageSize=500": 2, "page=3": 2, "ordering=titel&page=2": 2, "titel=brief&page=2": 8} {
				require.NotEmpty(t, a.list(t, caller, query).Results)
				require.LessOrEqual(t, len(a.statements), most, query)
			}
			for _, collection := range registry.Collections {
				a.statements = nil
				body, err := a.ListRelated(t.Context(), caller, collection, parse(t, "expand=informatieobject.informatieobjecttype"))
				require.NoError(t, err)
				require.Greater(t, strings.Count(string(body), `"titel"`), 10)
				require.LessOrEqual(t, len(a.statements), 5, collection.Name)
			}
		}
	})
}

func TestALongPhraseIsNotReadWordByWord(t *testing.T) {
	a := newArchive(t, 2000)
	a.exec(t, `UPDATE documents SET fields = jsonb_set(fields::jsonb, '{beschrijving}', to_jsonb(repeat('-', 300 - seq::int % 2)))::json`)
	a.post(t)
	require.True(t, a.searched(t))

	require.EqualValues(t, 1000, a.list(t, admin, "beschrijving="+strings.Repeat("-", 300)).Count)
	require.Less(t, len(a.statements), 20)
}

func TestAJobPostsOnceEnoughHasChanged(t *testing.T) {
	a := newArchive(t, 2000)
	a.exec(t, `UPDATE documents SET size = size + 1 WHERE seq <= 1500; UPDATE dispatches SET role = 'afzender'`)
	require.False(t, a.searched(t))

	jobs, err := registry.New(registry.Config{Pool: a.db, Remote: a.peers, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.NoError(t, jobs.Start(t.Context()))
	defer func() { require.NoError(t, jobs.Stop(context.Background())) }()
	require.Eventually(t, func() bool {
		var done bool
		err := a.db.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM river_job WHERE state <> 'running' AND attempted_at IS NOT NULL)`).Scan(&done)
		return err == nil && done
	}, time.Minute, 50*time.Millisecond)

	require.True(t, a.searched(t))
	var left map[string]int
	require.NoError(t, a.db.QueryRow(t.Context(),
		`SELECT json_object_agg(source, n) FROM (SELECT source, count(*) FROM unposted GROUP BY 1) u (source, n)`).Scan(&left))
	require.Equal(t, map[string]int{"dispatches": 200}, left, "too few to be worth it")
}

func TestCountingSkipsWhatABulkChangeLeftOfTheTallies(t *testing.T) {
	a := newArchive(t, 1000)
	a.exec(t, `
		INSERT INTO tallies (type, level, organisation, publishable, lock, count)
		SELECT type, level, organisation, publishable, lock, 0 FROM tallies, generate_series(1, 500);
		DELETE FROM tallies WHERE count = 0 AND id < (SELECT max(id) FROM tallies)`)
	a.exec(t, `VACUUM ANALYZE tallies`)
	require.EqualValues(t, 1000, a.list(t, admin, "").Count)
	require.Contains(t, a.plans(t), "tallies_of_kind")
}

func TestTalliesMakeNoWriterWait(t *testing.T) {
	a := newArchive(t, 1000)
	const copyOne = `
		INSERT INTO documents (id, creator, version, registered_at, content, fields)
		SELECT gen_random_uuid(), '', 1, now(), 0, replace(fields::text, 'CORPUS', $1)::json FROM documents WHERE seq = 1`
	var open []pgx.Tx
	for i := range 3 {
		tx, err := a.db.Begin(t.Context())
		require.NoError(t, err)
		t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
		_, err = tx.Exec(t.Context(), `SET LOCAL lock_timeout = '5s'`)
		require.NoError(t, err)
		_, err = tx.Exec(t.Context(), copyOne, fmt.Sprint("COPY", i))
		require.NoError(t, err)
		open = append(open, tx)
	}
	require.EqualValues(t, 1000, a.list(t, admin, "").Count)
	require.NoError(t, open[2].Commit(t.Context()))
	require.NoError(t, open[1].Rollback(t.Context()))
	require.NoError(t, open[0].Commit(t.Context()))
	require.EqualValues(t, 1002, a.list(t, admin, "").Count)
}
