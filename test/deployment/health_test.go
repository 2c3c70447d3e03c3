package deployment

import (
	"net/http"
	"testing"

	"github.com/sluis-gateway/sluis/test/rig"
)

func TestReadyAtRootAndPrefix(t *testing.T) {
	t.Parallel()
	r := proxied(t)
	for _, root := range []string{r.URL, r.Nginx.Origin} {
		r.Bearer("").Do(t, "GET", root+"/readyz", nil).Want(t, http.StatusOK)
	}
	r.Client(rig.Writer).Announce(t, 1)
}
