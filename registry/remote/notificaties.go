package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// ErrRejected says that the Notificaties API has something against one message, and may well take others.
var ErrRejected = errors.New("the message was rejected")

// Channel is the kanaal on which we publish.
const Channel = "documenten"

// The kenmerken by which subscribers can filter.
const (
	TraitOrganisation = "bronorganisatie"
	TraitType         = "informatieobjecttype"
	TraitCatalogus    = "informatieobjecttype.catalogus"
	TraitLevel        = "vertrouwelijkheidaanduiding"
)

// Notification is a message to the Notificaties API.
type Notification struct {
	Channel     string            `json:"kanaal"`
	MainObject  string            `json:"hoofdObject"`
	Resource    string            `json:"resource"`
	ResourceURL string            `json:"resourceUrl"`
	Action      string            `json:"actie"`
	CreatedAt   time.Time         `json:"aanmaakdatum"`
	Traits      map[string]string `json:"kenmerken"`
}

type channel struct {
	Name    string   `json:"naam"`
	Filters []string `json:"filters"`
}

// Publish sends a notification on Channel, which it registers if that is what stands in the way.
func (c *Client) Publish(ctx context.Context, n Notification) error {
	root, err := c.only(Notificaties)
	if err != nil {
		return err
	}
	n.Channel = Channel
	err = c.post(ctx, Notificaties, root+"/notificaties", n)
	if hasStatus(err, http.StatusBadRequest) {
		if err := c.RegisterChannel(ctx); err != nil {
			return err
		}
		// Also if the channel was there: another replica may have registered it just now.
		err = c.post(ctx, Notificaties, root+"/notificaties", n)
	}
	if hasStatus(err, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity) {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	return err
}

// RegisterChannel creates Channel if it is missing. An existing one stays as it is: Open Zaak uses the same name.
func (c *Client) RegisterChannel(ctx context.Context) error {
	root, err := c.only(Notificaties)
	if err != nil {
		return err
	}
	if exists, err := c.hasChannel(ctx, root); exists || err != nil {
		return err
	}
	err = c.post(ctx, Notificaties, root+"/kanaal",
		channel{Name: Channel, Filters: []string{TraitOrganisation, TraitType, TraitLevel, TraitCatalogus}})
	if err != nil {
		if exists, _ := c.hasChannel(ctx, root); exists {
			return nil // someone else was first
		}
	}
	return err
}

func (c *Client) hasChannel(ctx context.Context, root string) (bool, error) {
	var channels []channel
	err := c.get(ctx, Notificaties, root+"/kanaal?"+url.Values{"naam": {Channel}}.Encode(), &channels)
	return slices.ContainsFunc(channels, func(ch channel) bool { return ch.Name == Channel }), err
}
