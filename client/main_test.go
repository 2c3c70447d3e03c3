package client_test

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/client"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

var gateway = rig.Shared(rig.Options{Prefix: "/dms"})

func TestMain(m *testing.M) { rig.Main(m) }

const size = 300_000

// desk is a user with one file to upload.
type desk struct {
	t      *testing.T
	rig    *rig.Rig
	upload client.Upload
	bytes  []byte
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	r := gateway(t)
	d := &desk{t: t, rig: r, upload: client.Upload{Path: filepath.Join(t.TempDir(), "file"), Journal: t.TempDir(), Metadata: client.Metadata{
		Organisation: "000000000", Type: r.DocumentType, CreatedOn: "2026-03-04", Title: "Besluit", Author: uuid.NewString(), Language: "nld",
	}}}
	d.write(size)
	return d
}

// write gives the file new random content.
func (d *desk) write(size int) {
	d.bytes = make([]byte, size)
	_, _ = rand.Read(d.bytes)
	require.NoError(d.t, os.WriteFile(d.upload.Path, d.bytes, 0o600))
}

// connect returns a client whose link has these faults. With one attempt, a fault ends its run.
func (d *desk) connect(attempts uint, faults ...services.Fault) (*client.Client, *services.Link) {
	link := services.NewLink(d.t, faults...)
	return d.connectWith(client.Config{HTTP: link.HTTP, Attempts: attempts}), link
}

func (d *desk) connectWith(config client.Config) *client.Client {
	config.URL, config.Pause = d.rig.URL, 10*time.Millisecond
	if config.Token == nil {
		config.Token = client.Credentials{ClientID: rig.Writer, Secret: rig.Secret(rig.Writer)}.Token
	}
	c, err := client.New(config)
	require.NoError(d.t, err)
	return c
}

// run uploads the file over a sound link.
func (d *desk) run() client.Result {
	d.t.Helper()
	result, err := d.connectWith(client.Config{}).Upload(d.t.Context(), d.upload)
	require.NoError(d.t, err)
	return result
}

// breakOff runs an upload that ends with this fault.
func (d *desk) breakOff(fault services.Fault) {
	d.t.Helper()
	c, _ := d.connect(1, fault)
	_, err := c.Upload(d.t.Context(), d.upload)
	require.True(d.t, client.Temporary(err), "%v", err)
}

func (d *desk) documents() []client.Document {
	var page struct{ Results []client.Document }
	d.rig.Client(rig.Admin).Do(d.t, http.MethodGet, rig.Documents+"?auteur="+d.upload.Metadata.Author, nil).Want(d.t, http.StatusOK).Decode(d.t, &page)
	return page.Results
}

// requireStored wants exactly one document, unlocked, that has the file at this version.
func (d *desk) requireStored(version int) client.Document {
	d.t.Helper()
	documents := d.documents()
	require.Len(d.t, documents, 1)
	document := documents[0]
	require.False(d.t, document.Locked)
	require.Equal(d.t, version, document.Version)
	stored := d.rig.Client(rig.Admin).Do(d.t, http.MethodGet, document.ContentURL, nil).Want(d.t, http.StatusOK).Body
	require.True(d.t, bytes.Equal(d.bytes, stored))
	return document
}

// call matches requests by their method and a part of their path.
func call(method, path string) func(services.Call) bool {
	return func(c services.Call) bool { return c.Method == method && strings.Contains(c.URL.Path, path) }
}

var (
	create   = call(http.MethodPost, "/enkelvoudiginformatieobjecten")
	announce = call(http.MethodPatch, "/enkelvoudiginformatieobjecten")
	unlock   = call(http.MethodPost, "/unlock")
	tusPost  = call(http.MethodPost, "/files/")
	tusPatch = call(http.MethodPatch, "/files/")
)
