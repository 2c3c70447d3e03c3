package client_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/client"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestASecondRunSendsNothing(t *testing.T) {
	d := newDesk(t)
	first := d.run()
	document := d.requireStored(1)
	require.Equal(t, client.Result{URL: document.URL, Version: 1, Size: size, SHA256: fmt.Sprintf("%x", sha256.Sum256(d.bytes))}, first)
	require.Equal(t, first.SHA256, document.Integrity.Value)

	first.Unchanged = true
	require.Equal(t, first, d.run())
	d.requireStored(1)
}

func TestLostAnswersMakeNoSecondDocumentOrVersion(t *testing.T) {
	for name, c := range map[string]struct {
		lost       func(services.Call) bool
		size       int
		newVersion bool
	}{
		"create":                      {create, size, false},
		"create of an empty file":     {create, 0, false},
		"tus POST":                    {tusPost, size, false},
		"last PATCH":                  {tusPatch, size, false},
		"announcement":                {announce, size, true},
		"last PATCH of a new version": {tusPatch, size, true},
		"empty new version":           {announce, 0, true},
		"unlock":                      {unlock, 0, true},
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, restart %t", name, restart), func(t *testing.T) {
				d, version := newDesk(t), 1
				if c.newVersion {
					d.run()
					d.upload.Document, version = d.requireStored(1).ID(), 2
				}
				d.write(c.size)
				fault := services.LoseAnswer().Times(1).When(c.lost)
				if restart {
					d.breakOff(fault)
				}
				gateway, _ := d.connect(10, fault)
				result, err := gateway.Upload(t.Context(), d.upload)
				require.NoError(t, err)
				require.Equal(t, version, result.Version)
				require.Equal(t, d.requireStored(version).URL, result.URL)
			})
		}
	}
}

func TestARunThatFinishedUnheardLeavesLaterVersionsAlone(t *testing.T) {
	d := newDesk(t)
	d.breakOff(services.LoseAnswer().When(tusPatch))
	url, colleague := d.requireStored(1).URL, d.rig.Client(rig.Admin)
	lock := colleague.Do(t, http.MethodPost, url+"/lock", nil).JSON(t)["lock"]
	colleague.Do(t, http.MethodPatch, url, rig.Object{"lock": lock, "inhoud": []byte("revised")}).Want(t, http.StatusOK)

	require.Equal(t, 1, d.run().Version)
	require.Subset(t, colleague.Do(t, http.MethodGet, url, nil).JSON(t), rig.Object{"versie": 2.0, "locked": true})
}

func TestALostLockIsNamed(t *testing.T) {
	d := newDesk(t)
	d.run()
	d.upload.Document = d.requireStored(1).ID()
	d.write(size)
	gateway, _ := d.connect(10, services.LoseAnswer().Times(1).When(call(http.MethodPost, "/lock")))
	_, err := gateway.Upload(t.Context(), d.upload)
	require.ErrorContains(t, err, "force its unlock")
}

// waitForBytes returns once the gateway has saved what a cut request brought.
func (d *desk) waitForBytes(n float64) {
	require.Eventually(d.t, func() bool {
		uploads := d.rig.Client(rig.Admin).Do(d.t, http.MethodGet, "/gateway/v1/uploads?document="+d.documents()[0].ID().String(), nil)
		return uploads.JSON(d.t)["results"].([]any)[0].(rig.Object)["received"].(float64) >= n
	}, time.Minute, 10*time.Millisecond)
}

func TestARunContinuesWhereTheLastOneStopped(t *testing.T) {
	d := newDesk(t)
	d.breakOff(services.CutRequest(size / 2).When(tusPatch))
	d.waitForBytes(size / 3)

	gateway, link := d.connect(10)
	_, err := gateway.Upload(t.Context(), d.upload)
	require.NoError(t, err)
	d.requireStored(1)
	require.LessOrEqual(t, link.Answered(http.MethodPatch)[0].ContentLength, int64(size-size/3))
}

func TestProgressRenewsThePatience(t *testing.T) {
	d := newDesk(t)
	var cuts, tokens atomic.Int64
	const piece = size / 8
	cut := services.Fault(func(w http.ResponseWriter, call services.Call, server http.Handler) {
		// The hang-up waits until the gateway has these bytes, as it would on a slow link.
		defer d.waitForBytes(float64(size - call.ContentLength + 1))
		cuts.Add(1)
		services.CutRequest(piece)(w, call, server)
	}).When(func(c services.Call) bool { return tusPatch(c) && c.ContentLength > piece })

	gateway := d.connectWith(client.Config{HTTP: services.NewLink(t, cut).HTTP, Attempts: 3, Token: func() (string, error) {
		tokens.Add(1)
		return rig.Token(rig.Writer), nil
	}})
	_, err := gateway.Upload(t.Context(), d.upload)
	require.NoError(t, err)
	require.Greater(t, cuts.Load(), int64(3))
	require.Greater(t, tokens.Load(), cuts.Load(), "each request asks for a token")
	d.requireStored(1)
}

func TestAStalledConnectionIsGivenUp(t *testing.T) {
	d := newDesk(t)
	link := services.NewLink(t, services.Stall().Times(1).When(tusPatch))
	_, err := d.connectWith(client.Config{HTTP: link.HTTP, Stall: 2 * time.Second}).Upload(t.Context(), d.upload)
	require.NoError(t, err)
	d.requireStored(1)
}

func TestAFileThatChangedBetweenRunsKeepsItsUnfinishedDocument(t *testing.T) {
	for _, newSize := range []int{size, size + 1, 0} {
		t.Run(fmt.Sprint(newSize), func(t *testing.T) {
			d := newDesk(t)
			d.breakOff(services.CutRequest(size / 2).When(tusPatch))
			d.write(newSize)
			d.run()
			d.requireStored(2)
		})
	}
}

func TestAnUploadThatWasUnlockedByForceStartsAgain(t *testing.T) {
	d := newDesk(t)
	d.breakOff(services.CutRequest(size / 2).When(tusPatch))
	d.rig.Client(rig.Admin).Do(t, http.MethodPost, d.documents()[0].URL+"/unlock", nil).Want(t, http.StatusNoContent)
	d.run()
	d.requireStored(2)
}

func TestAChangedFileOrADeletedDocumentMakesANewDocument(t *testing.T) {
	d := newDesk(t)
	first := d.run()
	d.rig.Client(rig.Admin).Do(t, http.MethodDelete, first.URL, nil).Want(t, http.StatusNoContent)
	require.NotEqual(t, first.URL, d.run().URL)
	d.requireStored(1)

	d.write(size)
	d.run()
	require.Len(t, d.documents(), 2)
}

func TestAFileThatChangesOnItsWayIsNotStored(t *testing.T) {
	for name, content := range map[string][]byte{"other bytes": make([]byte, size), "fewer bytes": []byte("x")} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			gateway, _ := d.connect(10, services.After(func(services.Call) { _ = os.WriteFile(d.upload.Path, content, 0o600) }).When(create))
			_, err := gateway.Upload(t.Context(), d.upload)
			require.ErrorIs(t, err, client.ErrFileChanged)
			require.Empty(t, d.documents()[0].ContentURL)

			d.bytes = content
			d.run()
			d.requireStored(2)
		})
	}
}

func TestTheSameBytesMakeNoNewVersion(t *testing.T) {
	d := newDesk(t)
	d.run()
	d.upload.Document = d.requireStored(1).ID()
	require.True(t, d.run().Unchanged)
	d.requireStored(1)
}

func TestOtherPeoplesDocumentsAreLeftAlone(t *testing.T) {
	d := newDesk(t)
	d.upload.Metadata.Identification = uuid.NewString()
	theirs := d.rig.Client(rig.Admin).Create(t, rig.Object{"identificatie": d.upload.Metadata.Identification, "bestandsomvang": size})
	gateway, _ := d.connect(10)
	for range 2 {
		_, err := gateway.Upload(t.Context(), d.upload)
		require.True(t, client.HasCode(err, "identificatie-niet-uniek"), "%v", err)
	}
	d.upload.Document, _, _ = client.ParseReference(theirs["url"].(string))
	_, err := gateway.Upload(t.Context(), d.upload)
	require.True(t, client.HasCode(err, "existing-lock"), "%v", err)
}

func TestARefusedVersionLeavesNoLock(t *testing.T) {
	d := newDesk(t)
	d.run()
	d.upload.Document, d.upload.Metadata.Status = d.requireStored(1).ID(), "klaar"
	d.write(size)
	gateway, _ := d.connect(10)
	_, err := gateway.Upload(t.Context(), d.upload)
	require.ErrorContains(t, err, "status: ")
	require.False(t, d.documents()[0].Locked)
}

func TestTwoRunsDoNotShareAFile(t *testing.T) {
	d := newDesk(t)
	second := make(chan error, 1)
	gateway, _ := d.connect(10, services.After(func(services.Call) {
		_, err := d.connectWith(client.Config{}).Upload(t.Context(), d.upload)
		second <- err
	}).Times(1).When(create))
	_, err := gateway.Upload(t.Context(), d.upload)
	require.NoError(t, err)
	require.ErrorIs(t, <-second, client.ErrBusy)
	d.requireStored(1)
}
