package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
)

// ErrNoApplication says that the Autorisaties API does not know the client.
var ErrNoApplication = errors.New("no application has this client ID")

// maxApplicationPages bounds the search at a service that ignores the filter. One that heeds it needs one page.
const maxApplicationPages = 20

// Application is a client as the Autorisaties API knows it.
type Application struct {
	URL             string   `json:"url"`
	Label           string   `json:"label"`
	ClientIDs       []string `json:"clientIds"`
	All             bool     `json:"heeftAlleAutorisaties"`
	OnlyPublishable bool     `json:"alleenIsGereedVoorPublicatie"`
	Grants          []Grant  `json:"autorisaties,omitempty"`
}

// Grant is one autorisatie of an Application.
type Grant struct {
	Component string   `json:"component"`
	Scopes    []string `json:"scopes"`
	Type      string   `json:"informatieobjecttype,omitempty"`
	MaxLevel  string   `json:"maxVertrouwelijkheidaanduiding,omitempty"`
}

// Application looks a client up, afresh. It keeps only the grants that are about documents.
func (c *Client) Application(ctx context.Context, clientID string) (Application, error) {
	root, err := c.only(Autorisaties)
	if err != nil {
		return Application{}, err
	}
	query := url.Values{"clientIds": {clientID}}
	for number := 1; number <= maxApplicationPages; number++ {
		var page struct {
			Next    string
			Results []Application
		}
		if err := c.get(ctx, Autorisaties, root+"/applicaties?"+query.Encode(), &page); err != nil {
			return Application{}, err
		}
		for _, application := range page.Results {
			if slices.Contains(application.ClientIDs, clientID) {
				application.Grants = slices.DeleteFunc(application.Grants, func(g Grant) bool { return g.Component != "drc" })
				return application, nil
			}
		}
		if page.Next == "" {
			return Application{}, ErrNoApplication
		}
		// Behind a proxy, the link to the next page often names a host that is not ours to call.
		query.Set("page", strconv.Itoa(number+1))
	}
	return Application{}, fmt.Errorf("%s: %w: it ignores the clientIds filter", Autorisaties, ErrMalformed)
}
