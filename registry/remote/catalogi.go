package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/maypok86/otter/v2"
)

// What is published in a catalogue hardly changes. An answer is renewed in the background once it is a minute old, and
// serves for an hour if that fails, so that uploads outlive a restart of the Catalogi API.
const (
	catalogRefresh    = time.Minute
	catalogExpiry     = time.Hour
	catalogCacheBytes = 32 << 20
)

// DocumentType is what we need to know of an informatieobjecttype.
type DocumentType struct {
	URL         string
	Catalogus   string
	Description string
	Level       string
	Concept     bool
}

// catalogResource is any resource of a Catalogi API.
type catalogResource struct {
	json         json.RawMessage
	concept      bool
	documentType *DocumentType // nil for another kind of resource
}

func parseCatalogResource(raw json.RawMessage) (catalogResource, error) {
	var members struct {
		URL         string `json:"url"`
		Catalogus   string `json:"catalogus"`
		Description string `json:"omschrijving"`
		Level       string `json:"vertrouwelijkheidaanduiding"`
		Concept     *bool  `json:"concept"`
		// A zaaktype has all of the above as well.
		Purpose *string `json:"doel"`
	}
	if err := json.Unmarshal(raw, &members); err != nil || members.URL == "" {
		return catalogResource{}, fmt.Errorf("%s: %w", Catalogi, ErrMalformed)
	}
	resource := catalogResource{json: raw, concept: members.Concept != nil && *members.Concept}
	if members.Catalogus != "" && members.Level != "" && members.Concept != nil && members.Purpose == nil {
		resource.documentType = &DocumentType{
			URL: members.URL, Catalogus: members.Catalogus, Description: members.Description,
			Level: members.Level, Concept: resource.concept,
		}
	}
	return resource, nil
}

func newCatalogCache() *otter.Cache[string, catalogResource] {
	return otter.Must(&otter.Options[string, catalogResource]{
		MaximumWeight:     catalogCacheBytes,
		Weigher:           func(key string, r catalogResource) uint32 { return uint32(len(key) + len(r.json)) }, //nolint:gosec // maxAnswerBytes bounds it
		ExpiryCalculator:  otter.ExpiryWriting[string, catalogResource](catalogExpiry),
		RefreshCalculator: otter.RefreshWriting[string, catalogResource](catalogRefresh),
		Logger:            &otter.NoopLogger{},
	})
}

// DocumentType returns the informatieobjecttype at a URL, be it a local one or a remote one.
func (c *Client) DocumentType(ctx context.Context, address string) (DocumentType, error) {
	resource, err := c.catalogResource(ctx, address)
	if err != nil {
		return DocumentType{}, err
	}
	if resource.documentType == nil {
		return DocumentType{}, fmt.Errorf("%s: %w: it is not an informatieobjecttype", Catalogi, ErrMalformed)
	}
	return *resource.documentType, nil
}

// Catalog returns the JSON object at a URL of a Catalogi API. The caller must not change it.
func (c *Client) Catalog(ctx context.Context, address string) (json.RawMessage, error) {
	resource, err := c.catalogResource(ctx, address)
	return resource.json, err
}

func (c *Client) catalogResource(ctx context.Context, address string) (catalogResource, error) {
	if resource, ok := c.local[address]; ok {
		return resource, nil
	}
	resource, err := c.catalog.Get(ctx, address, otter.LoaderFunc[string, catalogResource](c.loadCatalogResource))
	if err != nil {
		return catalogResource{}, err
	}
	if resource.concept {
		c.catalog.Invalidate(address) // it may be published, and used, the next moment
	}
	return resource, nil
}

func (c *Client) loadCatalogResource(ctx context.Context, address string) (catalogResource, error) {
	if _, err := c.locate(address, Catalogi); err != nil {
		return catalogResource{}, err
	}
	// Other requests wait for this answer too, so it must outlive the one that asked first.
	var raw json.RawMessage
	err := c.get(context.WithoutCancel(ctx), Catalogi, address, &raw)
	if hasStatus(err, http.StatusNotFound, http.StatusGone) {
		return catalogResource{}, errors.Join(err, otter.ErrNotFound)
	}
	if err != nil {
		return catalogResource{}, err
	}
	return parseCatalogResource(raw)
}
