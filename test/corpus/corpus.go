// Package corpus fills a database, by SQL, with documents that look like ten years of a municipality's work.
package corpus

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

// What the corpus holds. Whatever is rare has about a hundred documents at any size, spread over all years.
const (
	Types            = 20
	DocumentsPerZaak = 100
	Organisation     = "000000000"
	RareOrganisation = "123456782"
	RareWord         = "stormvloedkering"
	CommonWord       = "vergunning" // in a fifth of the titles, descriptions and keywords
	manySentences    = 20_000       // of which a description has up to three
	zaakRoot         = "https://zaken.example/zaken/api/v1/zaken/"
)

// Type returns one of the Types. Low numbers are the most used, and the last is rare.
func Type(number int) remote.LocalType {
	id := uuid.MustParse(fmt.Sprintf("00000000-0000-4000-8000-%012d", number))
	return remote.LocalType{UUID: id, Description: fmt.Sprint("Soort ", number), Level: "intern"}
}

// Identification returns the identificatie of the i-th document, counted from 1.
func Identification(i int) string { return fmt.Sprint("CORPUS-", i) }

// Zaak returns the URL of the zaak that the i-th document belongs to.
func Zaak(i int) string { return fmt.Sprint(zaakRoot, (i-1)/DocumentsPerZaak) }

// template returns a document's stored metadata as a format string for PostgreSQL.
func template(t testing.TB, publicURL string) string {
	firstType := Type(0).URL(publicURL)
	encoded, err := json.Marshal(registry.Metadata{
		Identification: "CORPUS-%1$s", Organisation: "%2$s", CreatedOn: "%3$s", Title: "Brief over %4$s, kenmerk %5$s",
		Level: "%6$s", Author: "Afdeling %7$s", Status: "%8$s", Format: "%9$s", Language: "dut", FileName: "brief-%1$s.pdf",
		Description: "Correspondentie over %4$s.%12$s", Type: firstType[:len(firstType)-2] + "%10$s", Keywords: []string{"%4$s", "archief"},
	})
	require.NoError(t, err)
	return strings.Replace(string(encoded), `"isGereedVoorPublicatie":null`, `"isGereedVoorPublicatie":%11$s`, 1)
}

// Seed stores n documents, a thousand or more, in an empty database. Each belongs to a zaak and has an audit entry.
// One in ten has gebruiksrechten and a verzending. None has a file.
func Seed(t testing.TB, pool *pgxpool.Pool, publicURL string, n int) {
	t.Helper()
	exec := func(sql string, args ...any) {
		_, err := pool.Exec(t.Context(), sql, append([]any{pgx.QueryExecModeSimpleProtocol}, args...)...)
		require.NoError(t, err)
	}
	exec(`CREATE TABLE sentences AS SELECT * FROM unnest($1::text[]) WITH ORDINALITY s (text, number)`, sentences(manySentences))
	exec(`CREATE INDEX ON sentences (number)`)
	// In batches, since each document updates a tally and a transaction cannot clear away its own old versions.
	const batch = 1000
	for first := 1; first <= n; first += batch {
		exec(`
		INSERT INTO documents (id, creator, version, registered_at, content, size, lock, fields)
		SELECT gen_random_uuid(), 'corpus', 1, now(), 0, dice % 5000000, CASE WHEN rare = 1 THEN md5(i::text) ELSE '' END,
			format($1, i, CASE WHEN rare = 2 THEN $3 ELSE $4 END, date '2016-01-01' + (3652::bigint * i / $2)::int,
				CASE WHEN rare = 3 THEN $5 ELSE (ARRAY[$6, 'bezwaar', 'subsidie', 'handhaving', 'raadsbesluit'])[1 + dice % 5] END,
				left(md5(i::text), 8), (ARRAY['openbaar', 'intern', 'zaakvertrouwelijk', 'zaakvertrouwelijk', 'geheim'])[1 + dice / 7 % 5],
				dice % 199, (ARRAY['definitief', 'gearchiveerd', 'in_bewerking'])[1 + dice / 11 % 3],
				(ARRAY['application/pdf', 'application/pdf', 'image/jpeg', 'message/rfc822'])[1 + dice / 13 % 4],
				to_char(CASE WHEN rare = 4 THEN $7 - 1 ELSE least(dice / 17 % ($7 - 1), dice / 997 % ($7 - 1)) END, 'FM00'),
				(dice / 19 % 10 = 0)::text,
				(SELECT string_agg(text, '') FROM sentences WHERE number >= dice / 23 % $10 AND number < dice / 23 % $10 + dice / 29 % 4)
			)::json
		FROM generate_series($8::int, $9::int) i, LATERAL (SELECT i % ($2 / 100) AS rare, abs(hashint4(i)::bigint) AS dice) numbers
		ORDER BY i`,
			template(t, publicURL), n, RareOrganisation, Organisation, RareWord, CommonWord, Types, first, min(first+batch-1, n), manySentences)
	}
	exec(`DROP TABLE sentences`)
	exec(`
		INSERT INTO object_relations (id, document_id, object, object_type, fields)
		SELECT gen_random_uuid(), id, zaak, 'zaak', json_build_object('object', zaak, 'objectType', 'zaak')
		FROM documents, concat($1::text, (seq - 1) / $2) zaak`, zaakRoot, DocumentsPerZaak)
	exec(`
		INSERT INTO audit_entries (document_id, client_id, application, user_id, user_name, note, action, status,
			resource, resource_url, label, after)
		SELECT id, 'corpus', 'Corpus', '', '', '', 'create', 201, 'enkelvoudiginformatieobject', $1 || id, identification, fields
		FROM documents`, publicURL+registry.APIPath+"/enkelvoudiginformatieobjecten/")
	exec(`
		INSERT INTO usage_rights (id, document_id, starts_at, fields)
		SELECT gen_random_uuid(), id, created_on::timestamptz,
			json_build_object('startdatum', created_on || 'T00:00:00Z', 'einddatum', NULL, 'omschrijvingVoorwaarden', 'CC BY')
		FROM documents WHERE seq % 10 = 0`)
	dispatch, err := json.Marshal(registry.Dispatch{Party: "%1$s", Role: "geadresseerde", Contact: "%1$s", MijnOverheid: true})
	require.NoError(t, err)
	exec(`
		INSERT INTO dispatches (id, document_id, party, role, fields)
		SELECT gen_random_uuid(), id, party, 'geadresseerde', format($1, party)::json
		FROM documents, concat('https://klanten.example/', seq / 100) party WHERE seq % 10 = 0`, string(dispatch))
	exec(`ANALYZE`)
	require.NoError(t, registry.PostAll(t.Context(), pool))
	exec(`VACUUM ANALYZE`)
}
