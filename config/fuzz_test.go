package config

import (
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzValues demands that a setting which is accepted reads back as itself.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"256MiB", "2 GB", "https://Example.org:443/dms/", "http://[::1]:80, https://b", "off"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var size, sizeAgain Bytes
		if size.UnmarshalText(text) == nil {
			require.GreaterOrEqual(t, size, Bytes(0))
			require.NoError(t, sizeAgain.UnmarshalText(strconv.AppendInt(nil, int64(size), 10)))
		}
		var address, addressAgain URL
		if address.UnmarshalText(text) == nil {
			require.NoError(t, addressAgain.UnmarshalText([]byte(address)))
			require.Equal(t, address, addressAgain)
			parsed, err := url.Parse(string(address) + "/files")
			require.NoError(t, err)
			require.Equal(t, address.Path()+"/files", parsed.EscapedPath())
		}
		var origins, originsAgain Origins
		if origins.UnmarshalText(text) == nil {
			require.NoError(t, originsAgain.UnmarshalText([]byte(strings.Join(origins, ","))))
			require.Equal(t, origins, originsAgain)
		}
	})
}

func FuzzFile(f *testing.F) {
	f.Add([]byte(`
clients:
  - {id: portal, secret: "a${SET}", all: true}
  - {id: reader, secret: b, grants: [{scopes: [documenten.lezen], informatieobjecttype: "https://a/1", maxVertrouwelijkheidaanduiding: intern}]}
documentTypes: [{uuid: 0193E7D2-0000-7000-8000-000000000000, omschrijving: Bijlage, vertrouwelijkheidaanduiding: intern}]
services: [{kind: catalogi, url: "https://a/catalogi/api/v1/"}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := decodeFile(text)
		if err != nil || file.resolve(variables{"SET": "secret"}) != nil {
			return
		}
		seen := map[string]bool{"": true}
		for _, client := range file.Clients {
			require.False(t, seen[client.ID])
			require.NotEmpty(t, client.Secret)
			seen[client.ID] = true
		}
	})
}
