package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
)

// ObjectType is a kind of thing that a document can belong to.
type ObjectType string

// The object types of the standard.
const (
	Zaak    ObjectType = "zaak"
	Besluit ObjectType = "besluit"
	Verzoek ObjectType = "verzoek"
)

// objectShapes tell where each type of object lives, and by which members it is recognised.
var objectShapes = map[ObjectType]struct {
	kind    Kind
	members []string
}{
	Zaak:    {Zaken, []string{"bronorganisatie", "zaaktype", "verantwoordelijkeOrganisatie", "startdatum"}},
	Besluit: {Besluiten, []string{"verantwoordelijkeOrganisatie", "besluittype", "datum", "ingangsdatum"}},
	Verzoek: {Verzoeken, []string{"bronorganisatie", "status"}},
}

// CheckObject confirms that there is an object of this type at the URL. Something else there is ErrMalformed.
func (c *Client) CheckObject(ctx context.Context, objectType ObjectType, object string) error {
	shape := objectShapes[objectType]
	service, err := c.locate(object, shape.kind, Zaken, Besluiten, Verzoeken)
	if err != nil {
		return err
	}
	var members map[string]any
	if err := c.get(ctx, service.Kind, object, &members); err != nil {
		return err
	}
	for _, name := range shape.members {
		if _, ok := members[name].(string); !ok {
			return fmt.Errorf("%s: %w: a %s has %s", service.Kind, ErrMalformed, objectType, name)
		}
	}
	return nil
}

// Linked reports whether the object's own API links it to the document. The object itself may be gone.
func (c *Client) Linked(ctx context.Context, objectType ObjectType, object, document string) (bool, error) {
	service, err := c.locate(object, objectShapes[objectType].kind)
	if err != nil {
		return false, err
	}
	query := url.Values{string(objectType): {object}, "informatieobject": {document}}
	var links []json.RawMessage
	err = c.get(ctx, service.Kind, service.URL+"/"+string(objectType)+"informatieobjecten?"+query.Encode(), &links)
	if err == nil && links == nil {
		err = fmt.Errorf("%s: %w: it is not a list", service.Kind, ErrMalformed)
	}
	return len(links) > 0, err
}
