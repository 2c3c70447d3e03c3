package standin

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry/remote"
)

const (
	rsin = "000000000"
	day  = "2024-01-01"
)

var (
	none        = []string{}
	objectKinds = map[remote.ObjectType]remote.Kind{
		remote.Zaak: remote.Zaken, remote.Besluit: remote.Besluiten, remote.Verzoek: remote.Verzoeken,
	}
)

// Add stores a resource in a collection of an API and returns its URL.
func (s *Server) Add(kind remote.Kind, collection string, resource Object) string {
	address := s.newURL(kind, collection)
	resource = maps.Clone(resource)
	resource["url"] = address
	s.locked(func() { s.resources[address] = resource })
	return address
}

// Patch changes members of a resource.
func (s *Server) Patch(address string, members Object) {
	s.locked(func() { maps.Copy(s.resources[address], members) })
}

// Remove deletes a resource, and its links to documents.
func (s *Server) Remove(address string) {
	s.locked(func() {
		delete(s.resources, address)
		s.links = slices.DeleteFunc(s.links, func(l link) bool { return l.object == address })
	})
}

func (s *Server) newURL(kind remote.Kind, collection string) string {
	return s.Root(kind) + "/" + collection + "/" + uuid.NewString()
}

func (s *Server) getResource(r *http.Request) (int, any) {
	if r.PathValue("collection") == "zaken" && r.Header.Get("Accept-Crs") != "EPSG:4326" {
		return http.StatusPreconditionFailed, problem(http.StatusPreconditionFailed, "precondition_failed")
	}
	if resource, ok := s.resources[s.server.URL+r.URL.Path]; ok {
		return http.StatusOK, resource
	}
	return http.StatusNotFound, problem(http.StatusNotFound, "not_found")
}

// Catalogus returns the URL of the catalogus that all types belong to.
func (s *Server) Catalogus() string { return s.catalogus }

func (s *Server) newCatalogus() string {
	return s.Add(remote.Catalogi, "catalogussen", Object{
		"domein": "TEST", "rsin": rsin, "contactpersoonBeheerNaam": "Beheer", "zaaktypen": none,
		"besluittypen": none, "besluittypeOmschrijving": none,
		"informatieobjecttypen": none, "informatieobjecttypeOmschrijving": none,
	})
}

// DocumentType publishes a new informatieobjecttype with this vertrouwelijkheidaanduiding and returns its URL.
func (s *Server) DocumentType(level string) string {
	return s.Add(remote.Catalogi, "informatieobjecttypen", Object{
		"catalogus": s.catalogus, "omschrijving": "Bijlage", "vertrouwelijkheidaanduiding": level, "concept": false,
		"beginGeldigheid": day, "informatieobjectcategorie": "Bijlage",
		"zaaktypen": none, "besluittypen": none, "besluittypeOmschrijving": none,
	})
}

// ConceptType makes an informatieobjecttype that is not published yet and returns its URL.
func (s *Server) ConceptType() string {
	address := s.DocumentType("openbaar")
	s.Patch(address, Object{"concept": true})
	return address
}

func (s *Server) listDocumentTypes(*http.Request) (int, any) {
	var types []Object
	for _, address := range slices.Sorted(maps.Keys(s.resources)) {
		if strings.Contains(address, "/informatieobjecttypen/") {
			types = append(types, s.resources[address])
		}
	}
	return http.StatusOK, page(types)
}

// Zaak makes a zaak and returns its URL.
func (s *Server) Zaak() string {
	return s.Add(remote.Zaken, "zaken", Object{
		"bronorganisatie": rsin, "verantwoordelijkeOrganisatie": rsin, "startdatum": day,
		"zaaktype": s.newURL(remote.Catalogi, "zaaktypen"),
	})
}

// Besluit makes a besluit and returns its URL.
func (s *Server) Besluit() string {
	return s.Add(remote.Besluiten, "besluiten", Object{
		"verantwoordelijkeOrganisatie": rsin, "datum": day, "ingangsdatum": day,
		"besluittype": s.newURL(remote.Catalogi, "besluittypen"),
	})
}

// Verzoek makes a verzoek and returns its URL.
func (s *Server) Verzoek() string {
	return s.Add(remote.Verzoeken, "verzoeken", Object{"bronorganisatie": rsin, "status": "ontvangen"})
}

type link struct{ object, document string }

// Link records, in the object's own API, that a document belongs to a zaak, besluit or verzoek.
func (s *Server) Link(object, document string) {
	s.locked(func() { s.links = append(s.links, link{object, document}) })
}

// Unlink undoes Link.
func (s *Server) Unlink(object, document string) {
	s.locked(func() { s.links = slices.DeleteFunc(s.links, func(l link) bool { return l == link{object, document} }) })
}

func (s *Server) listLinks(objectType remote.ObjectType) func(*http.Request) (int, any) {
	kind, name := objectKinds[objectType], string(objectType)
	return func(r *http.Request) (int, any) {
		links := []Object{}
		for _, l := range s.links {
			if strings.HasPrefix(l.object, s.Root(kind)) && passes(r, name, l.object) && passes(r, "informatieobject", l.document) {
				links = append(links, Object{
					"url": s.newURL(kind, name+"informatieobjecten"), name: l.object, "informatieobject": l.document,
				})
			}
		}
		return http.StatusOK, links
	}
}

// passes reports whether the request's filter of this name, if it has one, asks for any of the values.
func passes(r *http.Request, filter string, values ...string) bool {
	wanted := r.URL.Query().Get(filter)
	return wanted == "" || slices.Contains(values, wanted)
}
