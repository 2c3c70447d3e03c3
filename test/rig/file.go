package rig

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry"
)

// The clients that every rig knows.
const (
	Admin  = "admin"  // all: true
	Writer = "writer" // every scope but the forcing ones, on DocumentType, at any level
	Reader = "reader" // reads DocumentType up to intern
	Nobody = "nobody" // no grant
)

// The gateway's own secrets.
const (
	SigningSecret = "the-rig-signs-upload-tokens-with-this"
	CallbackToken = "the-rig-takes-callbacks-with-this-token"
)

const (
	documentType = "0a6f4c1e-7d35-4b92-8e60-1c2d3e4f5a6b"
	otherType    = "1b7e5d2f-8c46-4a03-9f71-2d3e4f5a6b7c"
)

// Secret returns a client's secret.
func Secret(clientID string) string { return "a-secret-of-ample-length-for-client-" + clientID }

func (r *Rig) writeFile(t testing.TB, options Options) string {
	types := r.URL + "/catalogi/api/v1/informatieobjecttypen/"
	r.DocumentType, r.OtherType = types+documentType, types+otherType
	file := config.File{
		Clients: []config.Client{
			{ID: Admin, All: true},
			{ID: Writer, Grants: []config.Grant{{Type: r.DocumentType, MaxLevel: "zeer_geheim", Scopes: []registry.Scope{
				registry.ScopeRead, registry.ScopeCreate, registry.ScopeUpdate, registry.ScopeDelete, registry.ScopeLock, registry.ScopeAudit,
			}}}},
			{ID: Reader, Grants: []config.Grant{{Type: r.DocumentType, MaxLevel: "intern", Scopes: []registry.Scope{registry.ScopeRead}}}},
			{ID: Nobody, Grants: []config.Grant{}},
		},
		DocumentTypes: []config.DocumentType{
			{UUID: documentType, Description: "Bijlage", Level: "intern"},
			{UUID: otherType, Description: "Besluit", Level: "intern"},
		},
	}
	if options.Configure != nil {
		options.Configure(r, &file)
	}

	var clients []map[string]any
	for _, client := range file.Clients {
		client.Secret = cmp.Or(client.Secret, Secret(client.ID))
		var node yaml.Node
		var entry map[string]any
		require.NoError(t, node.Encode(client))
		require.NoError(t, node.Decode(&entry))
		if client.Grants == nil {
			delete(entry, "grants") // an empty list would keep the Autorisaties API out of it
		}
		clients = append(clients, entry)
	}
	text, err := yaml.Marshal(map[string]any{"clients": clients, "documentTypes": file.DocumentTypes, "services": file.Services})
	require.NoError(t, err)
	path := filepath.Join(r.dir, "sluis.yaml")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}
