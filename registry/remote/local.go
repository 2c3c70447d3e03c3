package remote

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"
)

// LocalType is a document type for use without a Catalogi API.
type LocalType struct {
	UUID        uuid.UUID
	Description string
	Level       string
}

const (
	localRoot = "/catalogi/api/v1"
	// localCatalogPath is the one catalogus that holds all local types.
	localCatalogPath = localRoot + "/catalogussen/6f1d3c52-8b0e-4a57-9c43-5d2e7a90b1f4"
)

// URL returns where a gateway at publicURL serves this type.
func (t LocalType) URL(publicURL string) string {
	return publicURL + localRoot + "/informatieobjecttypen/" + t.UUID.String()
}

// Local returns the JSON of a local type, or of their catalogus, by its path under the public URL.
func (c *Client) Local(path string) (json.RawMessage, bool) {
	resource, ok := c.local[c.config.PublicURL+path]
	return resource.json, ok
}

// LocalTypes returns the local types in the order of the configuration.
func (c *Client) LocalTypes() []DocumentType {
	types := make([]DocumentType, len(c.config.Types))
	for i, t := range c.config.Types {
		types[i] = *c.local[t.URL(c.config.PublicURL)].documentType
	}
	return types
}

// localCatalog describes the types as a Catalogi API would, by URL.
func localCatalog(publicURL string, types []LocalType) (map[string]catalogResource, error) {
	if len(types) == 0 {
		return nil, nil
	}
	catalogus, none := publicURL+localCatalogPath, []string{}
	objects := map[string]map[string]any{}
	var urls []string
	for i, t := range types {
		address := t.URL(publicURL)
		if t.Level == "" || objects[address] != nil {
			return nil, fmt.Errorf("documentTypes[%d]: needs a vertrouwelijkheidaanduiding and a uuid of its own", i)
		}
		urls = append(urls, address)
		objects[address] = map[string]any{
			"catalogus": catalogus, "omschrijving": t.Description, "vertrouwelijkheidaanduiding": t.Level,
			"concept": false, "beginGeldigheid": "1970-01-01", "eindeGeldigheid": nil,
			"informatieobjectcategorie": t.Description,
		}
	}
	objects[catalogus] = map[string]any{
		"domein": "SLUIS", "rsin": "000000000", "contactpersoonBeheerNaam": "",
		"informatieobjecttypen": urls, "informatieobjecttypeOmschrijving": none,
	}

	resources := make(map[string]catalogResource, len(objects))
	for address, object := range objects {
		object["url"], object["zaaktypen"], object["besluittypen"], object["besluittypeOmschrijving"] = address, none, none, none
		raw, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		if resources[address], err = parseCatalogResource(raw); err != nil {
			return nil, err
		}
	}
	return resources, nil
}
