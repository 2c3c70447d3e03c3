package upgrade

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

func pathOf(url any) string { return strings.TrimPrefix(url.(string), publicURL) }

func public(r *rig.Rig, url string) string { return publicURL + strings.TrimPrefix(url, r.URL) }

// writeArchive stores a finished and an unfinished upload through each door, and a document with a history.
func writeArchive(t *testing.T, archive string) {
	require.NoFileExists(t, archive)
	dir := t.TempDir()
	r := rig.Start(t, rig.Options{Directory: true, Env: append(settings, "SLUIS_STORAGE_DIR="+filepath.Join(dir, "files"))})
	r.DocumentType = public(r, r.DocumentType)
	admin, m := r.Client(rig.Admin), manifest{Answers: map[string]any{}, Downloads: map[string]int{}}

	revised := admin.Create(t, rig.Object{"inhoud": content(100), "titel": "Besluit één", "trefwoorden": []string{"vergunning"}})["url"]
	document := pathOf(revised)
	lock := admin.Do(t, http.MethodPost, document+"/lock", nil).Want(t, http.StatusOK).JSON(t)
	admin.Do(t, http.MethodPatch, document, rig.Object{"lock": lock["lock"], "inhoud": content(200)}).Want(t, http.StatusOK)
	admin.Do(t, http.MethodPost, document+"/unlock", lock).Want(t, http.StatusNoContent)
	admin.Do(t, http.MethodPost, rig.API+"/gebruiksrechten", rig.Object{
		"informatieobject": revised, "startdatum": "2027-01-01T00:00:00Z", "omschrijvingVoorwaarden": "Alleen intern",
	}).Want(t, http.StatusCreated)
	admin.Do(t, http.MethodPost, rig.API+"/verzendingen", rig.Object{
		"informatieobject": revised, "betrokkene": "https://klanten.example/1", "aardRelatie": "geadresseerde",
		"contactPersoon": "https://klanten.example/2", "mijnOverheid": true,
	}).Want(t, http.StatusCreated)
	m.Downloads[document+"/download?versie=1"], m.Downloads[document+"/download"] = 100, 200

	for _, begin := range []func(*testing.T, *rig.Rig) unfinished{beginTus, beginPart, beginStage} {
		finished := begin(t, r)
		m.Downloads[finished.finish(t, admin)+"/download"] = finished.Size
		m.Unfinished = append(m.Unfinished, begin(t, r))
	}
	for _, path := range []string{
		rig.Documents, rig.Documents + "?trefwoorden=vergunning", document + "?versie=1", document + "/audittrail",
		rig.API + "/gebruiksrechten", rig.API + "/verzendingen", "/gateway/v1/uploads",
	} {
		var answer any
		admin.Do(t, http.MethodGet, path, nil).Want(t, http.StatusOK).Decode(t, &answer)
		m.Answers[path] = answer
	}
	require.Zero(t, r.Replicas[0].Stop())

	dump := filepath.Join(dir, "database.sql")
	run(t, "pg_dump", "--no-owner", "--no-privileges", "--exclude-table-data=river_leader", "-f", dump, r.Database)
	sql, err := os.ReadFile(dump)
	require.NoError(t, err)
	// Only recent versions of psql know these two commands.
	require.NoError(t, os.WriteFile(dump, regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAll(sql, nil), 0o600))
	text, err := json.MarshalIndent(m, "", " ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.json"), text, 0o600))
	run(t, "tar", "-czf", archive, "-C", dir, ".")
}

// beginTus leaves a whole part and a fragment.
func beginTus(t *testing.T, r *rig.Rig) unfinished {
	admin, u := r.Client(rig.Admin), unfinished{Size: 6 << 20, Offset: 5<<20 + 1234}
	document, lock := admin.Announce(t, u.Size)
	u.Document, u.Lock, u.Tus = pathOf(document), lock, pathOf(admin.TusCreate(t, u.Size, "document", document, "lock", lock))
	admin.TusPatch(t, u.Tus, 0, content(5<<20)).Want(t, http.StatusNoContent)
	admin.TusPatch(t, u.Tus, 5<<20, content(u.Offset)[5<<20:]).Want(t, http.StatusNoContent)
	return u
}

func beginPart(t *testing.T, r *rig.Rig) unfinished {
	created := r.Client(rig.Admin).Create(t, rig.Object{"bestandsomvang": 300})
	part := created["bestandsdelen"].([]any)[0].(rig.Object)
	return unfinished{Document: pathOf(created["url"]), Lock: created["lock"].(string), Size: 300, Part: pathOf(part["url"])}
}

func beginStage(t *testing.T, r *rig.Rig) unfinished {
	u := unfinished{Size: 400, Stage: "/gateway/v1/stages/" + uuid.NewString()}
	u.Attach = rig.Object{
		"size": u.Size, "sha256": fmt.Sprintf("%x", sha256.Sum256(content(u.Size))), "device": "tablet",
		"parent":                      rig.Object{"informatieobjecttype": r.DocumentType, "bronorganisatie": "000000000"},
		"enkelvoudiginformatieobject": r.NewDocument(nil),
	}
	put := r.Client(rig.Admin).Do(t, http.MethodPut, u.Stage, u.Attach).Want(t, http.StatusOK).JSON(t)["put"].(rig.Object)
	r.Bearer("").Do(t, http.MethodPut, pathOf(put["url"]), content(u.Size)).Want(t, http.StatusOK)
	return u
}
