// Package clients replays the calls of the applications that use a Documenten
// API, as their source code makes them: in their order, with their keys in
// their order, and with no more scopes than the manual gives them.
package clients

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
	"github.com/sluis-gateway/sluis/test/standin"
)

const (
	rsin  = "123456782"
	today = "2026-03-04"

	read, create, update = registry.ScopeRead, registry.ScopeCreate, registry.ScopeUpdate
	remove, locking      = registry.ScopeDelete, registry.ScopeLock
)

var scopes = map[string][]registry.Scope{
	"open-formulieren":   {read, create},
	"open-inwoner":       {read, create},
	"open-archiefbeheer": {read, create, remove},
	"gpp":                {read, create, update, locking, remove},
	"valtimo":            {read, create, update, locking, remove, registry.ScopeAudit},
	"zac":                {read, create, update, locking, remove, registry.ScopeAudit},
	"open-zaak":          {read, create, remove},
}

var (
	apis         *standin.Server
	documentType string // in a Catalogi API
	bareType     string // in something less than one

	// file has every byte value, so its base64 has plus signs, slashes and padding.
	file = func() (b []byte) {
		for i := range 1000 {
			b = append(b, byte(i))
		}
		return b
	}()
	revised = []byte("A second version.")

	gateway = rig.Shared(rig.Options{Replicas: 2, Nginx: true, Configure: func(_ *rig.Rig, file *config.File) {
		for _, s := range apis.Services(remote.Catalogi, remote.Zaken, remote.Besluiten) {
			file.Services = append(file.Services, config.Service{Kind: s.Kind, URL: s.URL, ClientID: s.ClientID, Secret: s.Secret})
		}
		for id, scopes := range scopes {
			file.Clients = append(file.Clients, config.Client{ID: id, OmitNulls: id == "open-zaak", Grants: []config.Grant{
				{Type: documentType, MaxLevel: "zeer_geheim", Scopes: scopes},
				{Type: bareType, MaxLevel: "zeer_geheim", Scopes: scopes},
			}})
		}
	}})
)

func TestMain(m *testing.M) {
	apis = standin.Start()
	services.AtExit(apis.Close)
	documentType = apis.DocumentType("intern")
	bareType = apis.Handle(remote.Catalogi, "/informatieobjecttypen/"+uuid.NewString(), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(rig.Object{
			"url": bareType, "catalogus": apis.Catalogus(), "vertrouwelijkheidaanduiding": "openbaar", "concept": false,
		})
	})
	rig.Main(m)
}

// ordered is a JSON object whose keys and values stand in turn, and stay in that order.
type ordered []any

func (o ordered) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for i := 0; i < len(o); i += 2 {
		member, err := json.Marshal(map[string]any{o[i].(string): o[i+1]})
		if err != nil {
			return nil, err
		}
		members = append(members, member[1:len(member)-1])
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}

// document has the members that clients steer by.
type document struct {
	URL     string
	Lock    string
	Locked  bool
	Version int     `json:"versie"`
	Content *string `json:"inhoud"`
	Size    *int    `json:"bestandsomvang"`
	Parts   []part  `json:"bestandsdelen"`

	all rig.Object
}

type part struct {
	URL    string
	Number int   `json:"volgnummer"`
	Size   int32 `json:"omvang"` // Valtimo and ZAC have no more bits for it
	Done   bool  `json:"voltooid"`
	Lock   string
}

// application is one client's way of calling.
type application struct {
	t       *testing.T
	rig     *rig.Rig
	token   func() string
	headers []string
}

func sign(t *testing.T, id string, claims jwt.MapClaims, header rig.Object) string {
	all := jwt.MapClaims{"iss": id, "iat": time.Now().Unix(), "client_id": id}
	maps.Copy(all, claims)
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, all)
	maps.Copy(token.Header, header)
	signed, err := token.SignedString([]byte(rig.Secret(id)))
	require.NoError(t, err)
	return signed
}

// python calls as zgw-consumers does: one token for all calls, and the headers of requests.
func python(t *testing.T, id string, claims jwt.MapClaims) application {
	t.Parallel()
	all := jwt.MapClaims{"user_id": "", "user_representation": ""}
	maps.Copy(all, claims)
	token := sign(t, id, all, nil)
	return application{t, gateway(t), func() string { return token }, []string{"Accept", "*/*", "Accept-Encoding", "gzip, deflate"}}
}

func inTwelveHours() jwt.MapClaims {
	return jwt.MapClaims{"exp": time.Now().Add(12 * time.Hour).Unix()}
}

// java signs a token without exp for every call.
func java(t *testing.T, id string, claims jwt.MapClaims, header rig.Object, headers ...string) application {
	t.Parallel()
	return application{t, gateway(t), func() string { return sign(t, id, claims, header) }, headers}
}

// as is the plain client of another party in a test.
func (a application) as(id string) application {
	return application{t: a.t, rig: a.rig, token: func() string { return rig.Token(id) }}
}

func (a application) call(status int, method, target string, body any, headers ...string) rig.Response {
	a.t.Helper()
	return a.rig.Bearer(a.token()).Do(a.t, method, target, body, append(a.headers[:len(a.headers):len(a.headers)], headers...)...).Want(a.t, status)
}

func (a application) document(status int, method, target string, body any, headers ...string) (d document) {
	a.t.Helper()
	response := a.call(status, method, target, body, headers...)
	response.Decode(a.t, &d)
	d.all = response.JSON(a.t)
	return d
}

func (a application) create(body any) document {
	a.t.Helper()
	return a.document(http.StatusCreated, http.MethodPost, rig.Documents, body)
}

// createWith makes a document of the required members and these.
func (a application) createWith(members ...any) document {
	a.t.Helper()
	return a.create(append(ordered(members),
		"bronorganisatie", rsin, "creatiedatum", today, "titel", "Besluit", "auteur", "Archief", "taal", "nld", "informatieobjecttype", documentType))
}

func (a application) get(url string) document {
	a.t.Helper()
	return a.document(http.StatusOK, http.MethodGet, url, nil)
}

func (a application) patch(url string, members ...any) document {
	a.t.Helper()
	return a.document(http.StatusOK, http.MethodPatch, url, ordered(members))
}

// lock sends neither a body nor a Content-Type.
func (a application) lock(url string) string {
	a.t.Helper()
	return a.document(http.StatusOK, http.MethodPost, url+"/lock", nil).Lock
}

func (a application) unlock(url, lock string) {
	a.t.Helper()
	a.call(http.StatusNoContent, http.MethodPost, url+"/unlock", ordered{"lock", lock})
}

func (a application) requireFile(url string, want []byte, headers ...string) rig.Response {
	a.t.Helper()
	response := a.call(http.StatusOK, http.MethodGet, url, nil, headers...)
	require.Equal(a.t, want, response.Body)
	return response
}

// list returns the URLs on a page of documents.
func (a application) list(query string) (urls []string, next *string) {
	a.t.Helper()
	var page struct {
		Next    *string
		Results []struct{ URL string }
	}
	a.call(http.StatusOK, http.MethodGet, rig.Documents+query, nil).Decode(a.t, &page)
	for _, result := range page.Results {
		urls = append(urls, result.URL)
	}
	return urls, page.Next
}

// link relates a document to a zaak, as a Zaken API does, and returns the relation's URL.
func (a application) link(documentURL, zaak string) string {
	a.t.Helper()
	apis.Link(zaak, documentURL)
	return a.document(http.StatusCreated, http.MethodPost, rig.API+"/objectinformatieobjecten",
		ordered{"informatieobject", documentURL, "object", zaak, "objectType", "zaak"}).URL
}

// partForm is how a client writes the body of a bestandsdeel.
type partForm struct {
	fileName  string
	lockFirst bool
	chunked   bool
}

// putPart builds the URL from the part's UUID, as the clients do.
func (a application) putPart(status int, p part, form partForm, lock string, content []byte) rig.Response {
	a.t.Helper()
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	if form.lockFirst {
		require.NoError(a.t, w.WriteField("lock", lock))
	}
	field, err := w.CreateFormFile("inhoud", form.fileName)
	require.NoError(a.t, err)
	_, err = field.Write(content)
	require.NoError(a.t, err)
	if !form.lockFirst {
		require.NoError(a.t, w.WriteField("lock", lock))
	}
	require.NoError(a.t, w.Close())
	var reader io.Reader = &body
	if form.chunked {
		reader = io.MultiReader(reader)
	}
	return a.call(status, http.MethodPut, rig.API+"/bestandsdelen/"+path.Base(p.URL), reader, "Content-Type", w.FormDataContentType())
}

// sendParts cuts content up in the order in which the parts are listed.
func (a application) sendParts(parts []part, form partForm, lock string, content []byte) {
	a.t.Helper()
	for _, p := range parts {
		var answer part
		a.putPart(http.StatusOK, p, form, lock, content[:p.Size]).Decode(a.t, &answer)
		require.Equal(a.t, part{p.URL, p.Number, p.Size, true, lock}, answer)
		content = content[p.Size:]
	}
	require.Empty(a.t, content)
}

func requireValues(t *testing.T, d document, keys ...string) {
	t.Helper()
	for _, key := range keys {
		require.NotNil(t, d.all[key], key)
	}
}
