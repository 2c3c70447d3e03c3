package standin

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/sluis-gateway/sluis/registry/remote"
)

// SetApplication stores an application, in place of any that shares a client ID with it, and returns its URL.
// A grant without a component is one on documents.
func (s *Server) SetApplication(application remote.Application) string {
	application.URL = cmp.Or(application.URL, s.newURL(remote.Autorisaties, "applicaties"))
	application.Label = cmp.Or(application.Label, application.ClientIDs[0])
	application.Grants = slices.Clone(application.Grants)
	for i, grant := range application.Grants {
		application.Grants[i].Component = cmp.Or(grant.Component, "drc")
	}
	s.locked(func() {
		for _, clientID := range application.ClientIDs {
			s.removeApplication(clientID)
		}
		s.applications = append(s.applications, application)
	})
	return application.URL
}

// RemoveApplication deletes the application that has this client ID.
func (s *Server) RemoveApplication(clientID string) {
	s.locked(func() { s.removeApplication(clientID) })
}

func (s *Server) removeApplication(clientID string) {
	s.applications = slices.DeleteFunc(s.applications, func(a remote.Application) bool {
		return slices.Contains(a.ClientIDs, clientID)
	})
}

func (s *Server) listApplications(r *http.Request) (int, any) {
	return http.StatusOK, page(slices.DeleteFunc(slices.Clone(s.applications), func(a remote.Application) bool {
		return !passes(r, "clientIds", a.ClientIDs...)
	}))
}
