package client_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/client"
	"github.com/sluis-gateway/sluis/test/services"
)

func (d *desk) newDownload() client.Download {
	d.run()
	return client.Download{Document: d.requireStored(1), Path: filepath.Join(d.t.TempDir(), "copy")}
}

func folderOf(t *testing.T, download client.Download) []string {
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(download.Path), "*"))
	require.NoError(t, err)
	return paths
}

func (d *desk) requireDownload(gateway *client.Client, download client.Download) client.Result {
	d.t.Helper()
	result, err := gateway.Download(d.t.Context(), download)
	require.NoError(d.t, err)
	got, err := os.ReadFile(download.Path)
	require.NoError(d.t, err)
	require.True(d.t, bytes.Equal(d.bytes, got))
	require.Equal(d.t, []string{download.Path}, folderOf(d.t, download))
	return result
}

// leaveHalf runs a download that breaks off, and returns the file that it leaves.
func (d *desk) leaveHalf(download client.Download) string {
	half := func(c services.Call) bool { return c.Header.Get("Range") == fmt.Sprint("bytes=", size/2, "-") }
	gateway, _ := d.connect(1, services.Drop().When(half), services.CutAnswer(size/2))
	_, err := gateway.Download(d.t.Context(), download)
	require.True(d.t, client.Temporary(err), "%v", err)
	require.NoFileExists(d.t, download.Path)
	return folderOf(d.t, download)[0]
}

func TestADownloadContinuesThroughCuts(t *testing.T) {
	d := newDesk(t)
	gateway, _ := d.connect(1, services.CutAnswer(size/5))
	d.requireDownload(gateway, d.newDownload())
}

func TestADownloadContinuesInTheNextRun(t *testing.T) {
	d := newDesk(t)
	download := d.newDownload()
	d.leaveHalf(download)
	gateway, link := d.connect(1)
	d.requireDownload(gateway, download)
	require.Equal(t, fmt.Sprint("bytes=", size/2, "-"), link.Answered(http.MethodGet)[1].Header.Get("Range"))
}

func TestADownloadContinuesThroughAProxyThatDropsRanges(t *testing.T) {
	d := newDesk(t)
	download := d.newDownload()
	d.leaveHalf(download)
	gateway, link := d.connect(1, services.Hold(func(c services.Call) { c.Header.Del("Range") }))
	d.requireDownload(gateway, download)
	require.Equal(t, "[GET 200 GET 200]", fmt.Sprint(link.Answered(http.MethodGet)))
}

func TestASpoiltHalfIsFetchedAgain(t *testing.T) {
	d := newDesk(t)
	download := d.newDownload()
	require.NoError(t, os.WriteFile(d.leaveHalf(download), make([]byte, size/2), 0o600))
	d.requireDownload(d.connectWith(client.Config{}), download)
}

type zeroingWriter struct{ http.ResponseWriter }

func (w zeroingWriter) Write(p []byte) (int, error) {
	return w.ResponseWriter.Write(make([]byte, len(p)))
}

func TestWrongBytesNeverGetTheName(t *testing.T) {
	d := newDesk(t)
	download := d.newDownload()
	gateway, _ := d.connect(1, func(w http.ResponseWriter, call services.Call, server http.Handler) {
		server.ServeHTTP(zeroingWriter{w}, call.Request)
	})
	_, err := gateway.Download(t.Context(), download)
	require.ErrorIs(t, err, client.ErrDigest)
	require.Empty(t, folderOf(t, download))
}

func TestADownloadWaitsForTheDigest(t *testing.T) {
	d := newDesk(t)
	download := d.newDownload()
	notYet := services.Fault(func(w http.ResponseWriter, _ services.Call, _ http.Handler) { w.WriteHeader(http.StatusPartialContent) })
	gateway, _ := d.connect(2, notYet.Times(3))
	_, err := gateway.Download(t.Context(), download)
	require.ErrorContains(t, err, "still computing")
	d.requireDownload(gateway, download)
}

func TestAFileInTheWay(t *testing.T) {
	d := newDesk(t)
	download, gateway := d.newDownload(), d.connectWith(client.Config{})
	require.NoError(t, os.WriteFile(download.Path, []byte("mine"), 0o600))
	_, err := gateway.Download(t.Context(), download)
	require.ErrorIs(t, err, client.ErrExists)

	download.Overwrite = true
	require.False(t, d.requireDownload(gateway, download).Unchanged)
	require.True(t, d.requireDownload(gateway, download).Unchanged)
}

func TestDownloadingAnEmptyFileAndNoFile(t *testing.T) {
	d := newDesk(t)
	d.write(0)
	download, gateway := d.newDownload(), d.connectWith(client.Config{})
	d.requireDownload(gateway, download)

	download.Document, _, _ = gateway.Create(t.Context(), d.upload.Metadata, 1)
	_, err := gateway.Download(t.Context(), download)
	require.ErrorIs(t, err, client.ErrNoContent)
}
