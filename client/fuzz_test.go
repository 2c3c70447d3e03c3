package client_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/client"
)

func FuzzParseReference(f *testing.F) {
	const id = "0193e7d2-0000-7000-8000-000000000000"
	for _, seed := range []string{id, "https://a/b/" + id + "/download?versie=2", id + "?versie=-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, reference string) {
		if id, version, err := client.ParseReference(reference); err == nil {
			require.NotEqual(t, uuid.Nil, id)
			require.GreaterOrEqual(t, version, 0)
		}
	})
}
