package clients

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// anyClient has every scope but the forcing ones.
func anyClient(t *testing.T) application { return java(t, "zac", nil, nil) }

func (a application) withToken(claims jwt.MapClaims, header rig.Object) application {
	token := sign(a.t, "zac", claims, header)
	a.token = func() string { return token }
	return a
}

func fromNow(d time.Duration) int64 { return time.Now().Add(d).Unix() }

func TestTokensWithAndWithoutExpAndFromAClockThatIsOff(t *testing.T) {
	a := anyClient(t)
	for _, claims := range []jwt.MapClaims{
		nil, inTwelveHours(), {"iat": fromNow(30 * time.Second), "nbf": fromNow(30 * time.Second)},
		{"iat": fromNow(-11 * time.Hour), "exp": fromNow(time.Hour)}, {"exp": fromNow(-time.Second)},
	} {
		a.withToken(claims, nil).list("")
	}
}

func TestTokensWithoutAUserAndWithUnknownFields(t *testing.T) {
	a := anyClient(t)
	a.withToken(nil, nil).list("")
	a.withToken(jwt.MapClaims{"user_id": "", "user_representation": ""}, nil).list("")
	a.withToken(jwt.MapClaims{"roles": []string{"ROLE_USER"}}, rig.Object{"client_identifier": "zac"}).list("")
}

func TestATokenLastsForManyCallsAndThenGets403(t *testing.T) {
	a := anyClient(t).withToken(jwt.MapClaims{"jti": uuid.NewString()}, nil)
	for range 5 {
		a.list("")
	}
	for _, claims := range []jwt.MapClaims{{"iat": fromNow(-2 * time.Hour)}, {"exp": fromNow(-time.Hour)}} {
		require.Contains(t, a.withToken(claims, nil).call(http.StatusForbidden, http.MethodGet, rig.Documents, nil).Code(t), "jwt-expired")
	}
}

func TestContentAtEveryPlaceInTheBody(t *testing.T) {
	a := anyClient(t)
	members := ordered{
		"bestandsomvang", len(file), "bronorganisatie", rsin, "creatiedatum", today, "titel", "Besluit",
		"auteur", "Archief", "taal", "nld", "informatieobjecttype", documentType,
	}
	var d document
	for i := 0; i <= len(members); i += 2 {
		d = a.create(slices.Concat(members[:i], ordered{"inhoud", file}, members[i:]))
		a.requireFile(*d.Content, file)
	}
	a.requireFile(*a.patch(d.URL, "inhoud", revised, "bestandsomvang", len(revised), "lock", a.lock(d.URL)).Content, revised)
}

func TestThreeWaysToAskForParts(t *testing.T) {
	a := anyClient(t)
	for _, content := range []ordered{{"inhoud", nil}, {"inhoud", ""}, {}} {
		d := a.createWith(append(content, "bestandsomvang", 1)...)
		require.True(t, d.Locked)
		require.Nil(t, d.Content)
		a.sendParts(d.Parts, partForm{fileName: "x"}, d.Lock, []byte("x"))
		a.unlock(d.URL, d.Lock)
		a.requireFile(d.URL+"/download", []byte("x"))
	}
}

func TestPatchKeepsMissingContentAndAwaitsNullContent(t *testing.T) {
	a := anyClient(t)
	d := a.createWith("inhoud", file)
	lock := a.lock(d.URL)
	kept := a.patch(d.URL, "titel", "Herzien", "lock", lock)
	require.Empty(t, kept.Parts)
	a.requireFile(*kept.Content, file)

	sameSize := []byte(strings.Repeat("x", len(file)))
	awaiting := a.patch(d.URL, "inhoud", nil, "bestandsomvang", len(sameSize), "lock", lock)
	a.sendParts(awaiting.Parts, partForm{fileName: "x"}, lock, sameSize)
	a.unlock(d.URL, lock)
	a.requireFile(d.URL+"/download", sameSize)
}

func TestBareContentAndTheEmptyFile(t *testing.T) {
	a := anyClient(t)
	a.requireFile(*a.createWith("inhoud", file).Content, file)
	empty := a.createWith("inhoud", "", "bestandsomvang", 0)
	require.False(t, empty.Locked)
	a.requireFile(*empty.Content, []byte{})
}

func TestDefaultsNullDatesAndBothCodesForDutch(t *testing.T) {
	a := anyClient(t)
	for _, language := range []string{"dut", "nld"} {
		d := a.create(a.rig.NewDocument(rig.Object{
			"informatieobjecttype": documentType, "taal": language, "ontvangstdatum": nil, "verzenddatum": nil,
		}))
		require.Regexp(t, `^DOCUMENT-2026-\d{10}$`, d.all["identificatie"])
		require.Subset(t, d.all, rig.Object{"taal": language, "vertrouwelijkheidaanduiding": "intern"})
	}
}

func TestSnakeCase(t *testing.T) {
	require.Equal(t, false, anyClient(t).createWith("indicatie_gebruiksrecht", false).all["indicatieGebruiksrecht"])
}

func TestADefinitiveDocumentTakesPartsAndChanges(t *testing.T) {
	a := anyClient(t)
	d := a.createWith("status", "definitief", "bestandsomvang", len(file))
	a.sendParts(d.Parts, partForm{fileName: "x"}, d.Lock, file)
	a.unlock(d.URL, d.Lock)
	require.Equal(t, "Herzien", a.patch(d.URL, "titel", "Herzien", "lock", a.lock(d.URL)).all["titel"])
}

func TestAMetadataPatchLeavesPendingPartsAlone(t *testing.T) {
	a := anyClient(t)
	d := a.createWith("bestandsomvang", len(file))
	require.Equal(t, d.Parts, a.patch(d.URL, "titel", "Herzien", "lock", d.Lock).Parts)
	a.sendParts(d.Parts, partForm{fileName: "x"}, d.Lock, file)
	a.unlock(d.URL, d.Lock)
	a.requireFile(d.URL+"/download?versie=1", file)
	a.requireFile(d.URL+"/download?versie=2", file)
}

func TestATypeFromLessThanACatalogiAPI(t *testing.T) {
	a := anyClient(t)
	d := a.create(a.rig.NewDocument(rig.Object{"informatieobjecttype": bareType}))
	require.Equal(t, "openbaar", d.all["vertrouwelijkheidaanduiding"])
}

func TestLockWithoutABodyOrWithAMadeUpID(t *testing.T) {
	a := anyClient(t)
	address := a.createWith().URL
	a.unlock(address, a.lock(address))

	lock := a.document(http.StatusOK, http.MethodPost, address+"/lock", ordered{"lock", "made-up"}).Lock
	a.call(http.StatusBadRequest, http.MethodPost, address+"/unlock", ordered{"lock", "made-up"})
	a.unlock(address, lock)
}

func TestBytesCountOnlyOnceTheLockIsChecked(t *testing.T) {
	a := anyClient(t)
	other := []byte(strings.Repeat("x", len(file)))
	for _, form := range []partForm{{fileName: "x", lockFirst: true}, {fileName: "x"}} {
		d := a.createWith("bestandsomvang", len(file))
		require.Equal(t, "nonFieldErrors: incorrect-lock-id", a.putPart(http.StatusBadRequest, d.Parts[0], form, "wrong", other).Code(t))
		require.False(t, a.get(d.URL).Parts[0].Done)
		a.sendParts(d.Parts, form, d.Lock, file)
		a.putPart(http.StatusBadRequest, d.Parts[0], form, "wrong", other)
		a.unlock(d.URL, d.Lock)
		a.requireFile(d.URL+"/download", file)
	}
}

func TestAnyPartFileNameWithALengthOrChunked(t *testing.T) {
	a := anyClient(t)
	for i, name := range []string{"part.bin", "", `C:\map\"één".pdf`, strings.Repeat("n", 300)} {
		d := a.createWith("bestandsomvang", len(file), "bestandsnaam", "besluit.pdf")
		a.sendParts(d.Parts, partForm{fileName: name, chunked: i%2 == 1}, d.Lock, file)
		a.unlock(d.URL, d.Lock)
		require.Contains(t, a.requireFile(d.URL+"/download", file).Header.Get("Content-Disposition"), "besluit.pdf")
	}
}

func TestUnlockAndDeleteGiveUpAnUpload(t *testing.T) {
	a := anyClient(t)
	d := a.createWith("bestandsomvang", len(file))
	a.putPart(http.StatusBadRequest, d.Parts[0], partForm{fileName: "x"}, d.Lock, file[:10])
	a.call(http.StatusBadRequest, http.MethodPost, d.URL+"/unlock", ordered{"lock", d.Lock})
	a.call(http.StatusNoContent, http.MethodDelete, d.URL, nil)
	a.call(http.StatusNotFound, http.MethodGet, d.URL, nil)
}

func TestPathsAreWhereClientsBuildThem(t *testing.T) {
	a := anyClient(t)
	d := a.createWith("bestandsomvang", 1)
	require.True(t, strings.HasPrefix(d.URL, a.rig.URL+"/documenten/api/v1/enkelvoudiginformatieobjecten/"), d.URL)
	require.True(t, strings.HasPrefix(d.Parts[0].URL, a.rig.URL+"/documenten/api/v1/bestandsdelen/"), d.Parts[0].URL)
}

func TestAcceptHeadersAndVersions(t *testing.T) {
	a := anyClient(t)
	d := a.createWith("inhoud", file)
	a.patch(d.URL, "inhoud", revised, "lock", a.lock(d.URL))
	for i, content := range [][]byte{file, revised} {
		query := fmt.Sprint("?versie=", i+1)
		require.Equal(t, i+1, a.document(http.StatusOK, http.MethodGet, d.URL+query, nil, "Accept", "*/*").Version)
		a.requireFile(d.URL+"/download"+query, content, "Accept", "*/*")
		a.requireFile(d.URL+"/download"+query, content, "Accept", "application/octet-stream")
	}
}

func TestRelatedListsAreBareArrays(t *testing.T) {
	a := anyClient(t)
	d := a.createWith()
	require.Len(t, a.auditTrail(d.URL), 1)
	a.link(d.URL, apis.Zaak())
	a.call(http.StatusCreated, http.MethodPost, rig.API+"/gebruiksrechten",
		ordered{"informatieobject", d.URL, "omschrijvingVoorwaarden", "geen", "startdatum", today + "T12:00:00"})
	for _, collection := range []string{"/gebruiksrechten", "/objectinformatieobjecten"} {
		var rows []rig.Object
		a.call(http.StatusOK, http.MethodGet, rig.API+collection+"?informatieobject="+url.QueryEscape(d.URL), nil).Decode(t, &rows)
		require.Len(t, rows, 1)
	}
	unfiltered, _ := a.list("")
	require.NotEmpty(t, unfiltered)
}

func TestOpenZaaksFiltersAndOrderingAtAHundredAPage(t *testing.T) {
	a := anyClient(t)
	tag := uuid.NewString()
	var made []string
	for i := range 101 {
		made = append(made, a.createWith("beschrijving", tag, "formaat", fmt.Sprintf("x/%03d", 100-i)).URL)
	}
	first, next := a.list("?ordering=-formaat&beschrijving=" + tag)
	require.Equal(t, made[:100], first)
	second, next := a.list(strings.TrimPrefix(*next, a.rig.URL+rig.Documents))
	require.Equal(t, made[100:], second)
	require.Nil(t, next)

	for _, field := range []string{"auteur", "bestandsomvang", "creatiedatum", "formaat", "status", "titel", "vertrouwelijkheidaanduiding"} {
		query := "?ordering=" + field + "&beschrijving=" + tag
		first, _ := a.list(query)
		second, _ := a.list(query + "&page=2")
		require.ElementsMatch(t, made, append(first, second...), field)
	}
}
