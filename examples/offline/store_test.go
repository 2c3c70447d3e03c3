package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/client"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func objects(t *testing.T, b services.Bucket) (keys []string) {
	for object, err := range b.Open(t).List(t.Context(), "orgs/", "") {
		require.NoError(t, err)
		keys = append(keys, object.Key)
	}
	return keys
}

func signedPut(t *testing.T, r *rig.Rig, file []byte) client.SignedPut {
	gateway, err := client.New(client.Config{URL: r.URL, Token: client.StaticToken(rig.Token(rig.Writer))})
	require.NoError(t, err)
	content, err := client.Measure(t.Context(), bytes.NewReader(file), nil)
	require.NoError(t, err)
	stage, err := gateway.Stage(t.Context(), uuid.New(), client.Object{Size: content.Size, SHA256: content.SHA256, Device: "tablet"},
		client.Parent{Type: r.DocumentType, Organisation: "000000000"})
	require.NoError(t, err)
	require.NotNil(t, stage.Put)
	require.True(t, strings.HasPrefix(stage.Put.URL, r.Bucket.Endpoint), "the URL leads to the store itself")
	return *stage.Put
}

func send(t *testing.T, r *rig.Rig, put client.SignedPut, body []byte, without string) int {
	var headers []string
	for name, value := range put.Headers {
		if !strings.EqualFold(name, without) {
			headers = append(headers, name, value)
		}
	}
	return r.Bearer("").Do(t, http.MethodPut, put.URL, body, headers...).Status
}

func TestTheStoreTakesOnlyTheStagedBytesOnce(t *testing.T) {
	t.Parallel()
	r := straightToS3(t, services.S3(t))
	file := []byte("the bytes that were staged")
	put := signedPut(t, r, file)

	require.Equal(t, http.StatusBadRequest, send(t, r, put, bytes.ToUpper(file), ""), "other bytes")
	require.Equal(t, http.StatusForbidden, send(t, r, put, file[1:], ""), "another length")
	require.Empty(t, objects(t, r.Bucket))
	require.Equal(t, http.StatusOK, send(t, r, put, file, ""))
	require.Equal(t, http.StatusPreconditionFailed, send(t, r, put, file, ""), "a second write")
	require.Contains(t, []int{http.StatusBadRequest, http.StatusForbidden}, send(t, r, put, file, "If-None-Match"), "a second write without its condition")
}

func TestTheStoreRefusesAnExpiredURL(t *testing.T) {
	t.Parallel()
	r := straightToS3(t, services.S3(t), "SLUIS_STAGE_TTL=4s")
	file := []byte("too late")
	put := signedPut(t, r, file)
	time.Sleep(time.Until(put.ExpiresAt.Add(2 * time.Second))) // signatures count in whole seconds
	require.Equal(t, http.StatusForbidden, send(t, r, put, file, ""))
	require.Empty(t, objects(t, r.Bucket))
}

func TestTheStoreNeverLearnsTheName(t *testing.T) {
	t.Parallel()
	store := services.NewS3Proxy(t, services.S3(t))
	r := straightToS3(t, store.Bucket)
	name := strings.TrimSuffix(secretName, ".jpg")
	// Keys, signed URLs and object metadata all pass here.
	store.Add(services.Hold(func(call services.Call) {
		if seen := fmt.Sprint(call.URL, call.Header); strings.Contains(seen, name) {
			t.Errorf("the store sees the name: %s", seen)
		}
	}))
	for _, size := range []int{small, large} {
		d := newTablet(t, r, size)
		require.NoError(t, d.deliver(services.NewLink(t), 10))
		d.requireDelivered()
		link := r.Client(rig.Admin).Do(t, http.MethodPost, "/gateway/v1/download-links", rig.Object{"document": d.documents()[0].URL})
		r.Bearer("").Do(t, http.MethodGet, link.Want(t, http.StatusCreated).JSON(t)["url"].(string), nil).Want(t, http.StatusOK)
	}
	require.NotZero(t, store.Counts()["PutObject"])
	require.NotContains(t, r.Logs(), name)
}
