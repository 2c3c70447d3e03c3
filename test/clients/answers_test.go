package clients

import (
	"net/http"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestURLsAreAbsoluteAndEndInAUUID(t *testing.T) {
	a := anyClient(t)
	d := a.createWith("inhoud", file)
	for _, address := range []string{d.URL, a.link(d.URL, apis.Zaak()), a.createWith("bestandsomvang", 1).Parts[0].URL} {
		require.True(t, strings.HasPrefix(address, a.rig.URL+"/"), address)
		require.NoError(t, uuid.Validate(path.Base(address)))
	}
	require.Equal(t, d.URL+"/download?versie=1", *d.Content)
	a.requireFile(*d.Content, file)
}

func TestEveryKeyIsPresent(t *testing.T) {
	a := anyClient(t)
	d := a.get(a.createWith("inhoud", file).URL)
	require.Equal(t, rig.Object{
		"url": d.URL, "identificatie": d.all["identificatie"], "beginRegistratie": d.all["beginRegistratie"], "inhoud": *d.Content,
		"bronorganisatie": rsin, "creatiedatum": today, "titel": "Besluit", "auteur": "Archief", "taal": "nld",
		"informatieobjecttype": documentType, "vertrouwelijkheidaanduiding": "intern", "versie": 1.0, "locked": false,
		"bestandsomvang": float64(len(file)), "bestandsdelen": []any{}, "trefwoorden": []any{}, "tonenAanInitiator": false,
		"status": "", "formaat": "", "bestandsnaam": "", "link": "", "beschrijving": "", "verschijningsvorm": "",
		"ontvangstdatum": nil, "verzenddatum": nil, "indicatieGebruiksrecht": nil, "inhoudIsVervallen": nil,
		"isGereedVoorPublicatie": nil, "ondertekening": nil, "integriteit": nil,
	}, withoutExpand(d.all))
}

func withoutExpand(object rig.Object) rig.Object {
	delete(object, "_expand")
	return object
}

func TestPartsAreInOrderAndFitInMemory(t *testing.T) {
	a := anyClient(t)
	const size = 5<<30 + 1
	d := a.createWith("bestandsomvang", size)
	sum := 0
	for i, p := range d.Parts {
		require.Equal(t, i+1, p.Number)
		require.LessOrEqual(t, p.Size, int32(64<<20))
		sum += int(p.Size)
	}
	require.Equal(t, size, sum)
	require.Equal(t, d.Parts, a.get(d.URL).Parts)
}

func TestTheLockIsAtTheTopAndInEachPart(t *testing.T) {
	a := anyClient(t)
	d := a.createWith("bestandsomvang", 64<<20+1)
	require.NotEmpty(t, d.Lock)
	require.Equal(t, []string{d.Lock, d.Lock}, []string{d.Parts[0].Lock, d.Parts[1].Lock})
	a.sendParts(d.Parts[1:], partForm{fileName: "x"}, d.Lock, []byte("x"))
	require.Empty(t, a.as("valtimo").get(d.URL).Parts[0].Lock)
}

func TestDeleteNamesPendingRelationsFirst(t *testing.T) {
	a := anyClient(t)
	linked := a.createWith("inhoud", file)
	a.link(linked.URL, apis.Zaak())
	a.lock(linked.URL)
	require.Equal(t, "nonFieldErrors: pending-relations", a.call(http.StatusBadRequest, http.MethodDelete, linked.URL, nil).Code(t))
	require.Empty(t, a.call(http.StatusNoContent, http.MethodDelete, a.createWith("inhoud", file).URL, nil).Body)
}

func TestDownloadsHaveALengthAndAreNotCompressed(t *testing.T) {
	a := anyClient(t)
	text := []byte(strings.Repeat("Goed samen te drukken. ", 5000))
	d := a.createWith("inhoud", text, "formaat", "text/html", "bestandsnaam", "pagina.html")
	header := a.requireFile(*d.Content, text, "Accept-Encoding", "gzip, deflate").Header
	require.Equal(t, strconv.Itoa(len(text)), header.Get("Content-Length"))
	require.Empty(t, header.Get("Content-Encoding"))
}

// Unlock takes no longer for a larger file because it moves no bytes.
func TestUnlockIsOneCallToTheStore(t *testing.T) {
	t.Parallel()
	store := services.NewS3Proxy(t, services.S3(t))
	a := application{t: t, rig: rig.Start(t, rig.Options{Bucket: &store.Bucket})}.as(rig.Writer)
	content := make([]byte, 64<<20+1)
	d := a.create(a.rig.NewDocument(rig.Object{"bestandsomvang": len(content)}))
	a.sendParts(d.Parts, partForm{fileName: "x"}, d.Lock, content)

	store.Reset()
	// The digest is computed afterwards, by a job that reads the file back. Unlock must not wait for it.
	store.Add(services.Stall().On("GetObject"))
	a.unlock(d.URL, d.Lock)
	calls := store.Counts()
	require.Equal(t, 1, calls["CompleteMultipartUpload"])
	require.Zero(t, calls["UploadPart"]+calls["UploadPartCopy"])
}
