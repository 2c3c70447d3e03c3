package conformance

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// tourGateway exercises every operation of the gateway's own API.
func tourGateway(r referee) {
	anonymous := r.as(r.rig.Bearer(""))
	r.as(r.rig.Client(rig.Writer, "user")).do(http.StatusOK, http.MethodGet, "/me", nil)
	anonymous.do(http.StatusUnauthorized, http.MethodGet, "/me", nil)

	document, lock := r.client.Announce(r.t, len(file))
	token := r.do(http.StatusCreated, http.MethodPost, "/upload-tokens", rig.Object{"document": document, "lock": lock, "unlock": true, "expiresIn": 600})
	r.do(http.StatusNotFound, http.MethodPost, "/upload-tokens", rig.Object{"document": uuid.NewString(), "lock": lock})
	r.as(r.rig.Bearer(token.JSON(r.t)["token"].(string))).do(http.StatusOK, http.MethodGet, "/upload-tokens/current", nil)
	r.do(http.StatusUnauthorized, http.MethodGet, "/upload-tokens/current", nil)
	require.NotEmpty(r.t, r.do(http.StatusOK, http.MethodGet, "/uploads?document="+path.Base(document), nil).JSON(r.t)["results"])
	r.do(http.StatusBadRequest, http.MethodGet, "/uploads?before=x", nil)
	r.do(http.StatusConflict, http.MethodPost, "/download-links", rig.Object{"document": document})

	underLock := rig.Object{"document": document, "lock": lock}
	tourStage(r, underLock, underLock)
	tourStage(r, rig.Object{"informatieobjecttype": r.rig.DocumentType, "bronorganisatie": "000000000"},
		rig.Object{"enkelvoudiginformatieobject": r.rig.NewDocument(nil)})

	link := r.do(http.StatusCreated, http.MethodPost, "/download-links", rig.Object{"document": document, "versie": 1})
	tourFile(anonymous, link.JSON(r.t)["url"].(string))
	require.Empty(r.t, r.missed())
}

func tourStage(r referee, parent, target rig.Object) {
	stage := "/stages/" + uuid.NewString()
	claim := rig.Object{"size": len(file), "sha256": fmt.Sprintf("%x", sha256.Sum256(file)), "device": "tablet"}
	var staged struct{ Put struct{ URL string } }
	r.do(http.StatusOK, http.MethodPut, stage, with(claim, rig.Object{"parent": parent})).Decode(r.t, &staged)
	r.do(http.StatusUnprocessableEntity, http.MethodPut, stage, with(claim, rig.Object{"parent": parent, "device": "phone"}))
	r.do(http.StatusOK, http.MethodGet, "/uploads", nil)

	attach := with(claim, target)
	r.do(http.StatusConflict, http.MethodPost, stage+"/attach", attach)
	for _, status := range []int{http.StatusOK, http.StatusPreconditionFailed} {
		r.as(r.rig.Bearer("")).do(status, http.MethodPut, staged.Put.URL, file, "Content-Type", "application/octet-stream")
	}
	r.do(http.StatusUnprocessableEntity, http.MethodPost, stage+"/attach", with(attach, rig.Object{"device": "phone"}))
	r.do(http.StatusOK, http.MethodPost, stage+"/attach", attach)
}

// tourFile fetches a file in each of the ways that there are.
func tourFile(r referee, url string) {
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		tag := r.do(http.StatusOK, method, url, nil).Header.Get("ETag")
		r.do(http.StatusPartialContent, method, url, nil, "Range", "bytes=1-", "If-Range", tag)
		r.do(http.StatusNotModified, method, url, nil, "If-None-Match", tag)
		r.do(http.StatusRequestedRangeNotSatisfiable, method, url, nil, "Range", "bytes=9999-")
	}
}
