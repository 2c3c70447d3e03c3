package standin

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/sluis-gateway/sluis/registry/remote"
)

// Notifications returns the accepted notifications, oldest first.
func (s *Server) Notifications() (accepted []remote.Notification) {
	s.locked(func() { accepted = slices.Clone(s.notifications) })
	return accepted
}

// Announced returns "resource action" for each accepted notification about the document at this URL, oldest first.
func (s *Server) Announced(document string) []string {
	var events []string
	for _, n := range s.Notifications() {
		if n.MainObject == document {
			events = append(events, n.Resource+" "+n.Action)
		}
	}
	return events
}

// Channels returns the registered kanalen.
func (s *Server) Channels() (channels []Object) {
	s.locked(func() { channels = slices.Clone(s.channels) })
	return channels
}

// ForgetChannels drops every kanaal, as a Notificaties API that was set up anew would.
func (s *Server) ForgetChannels() { s.locked(func() { s.channels = nil }) }

func (s *Server) hasChannel(name any) bool {
	return slices.ContainsFunc(s.channels, func(c Object) bool { return c["naam"] == name })
}

func (s *Server) listChannels(r *http.Request) (int, any) {
	return http.StatusOK, slices.DeleteFunc(append([]Object{}, s.channels...), func(c Object) bool {
		name, _ := c["naam"].(string)
		return !passes(r, "naam", name)
	})
}

func (s *Server) createChannel(r *http.Request) (int, any) {
	var channel Object
	if err := json.NewDecoder(r.Body).Decode(&channel); err != nil || channel["naam"] == nil {
		return invalid("naam", "required")
	}
	if s.hasChannel(channel["naam"]) {
		return invalid("naam", "unique")
	}
	channel["url"] = s.newURL(remote.Notificaties, "kanaal")
	s.channels = append(s.channels, channel)
	return http.StatusCreated, channel
}

func (s *Server) publish(r *http.Request) (int, any) {
	var n remote.Notification
	switch err := json.NewDecoder(r.Body).Decode(&n); {
	case err != nil:
		return invalid("nonFieldErrors", "invalid")
	case !s.hasChannel(n.Channel):
		return invalid("kanaal", "message_kanaal")
	case n.CreatedAt.After(time.Now()):
		return invalid("aanmaakdatum", "future_not_allowed")
	}
	s.notifications = append(s.notifications, n)
	return http.StatusOK, n
}
