package bench

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/api"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/test/rig"
)

// A door takes a file in. It calls timed around what a user waits for, and returns the document.
type door func(b *testing.B, r *rig.Rig, f file, timed func(func())) string

func viaTus(b *testing.B, r *rig.Rig, f file, timed func(func())) string {
	return viaChunks(f.size)(b, r, f, timed)
}

func viaChunks(size int64) door {
	return func(b *testing.B, r *rig.Rig, f file, timed func(func())) string {
		document, lock := r.Bearer(admin.token).Announce(b, int(f.size))
		timed(func() {
			each(b, 1, 1, admin, func(l *link, _ int) error {
				_, err := l.upload(r.URL+"/files/", underLock(document, lock), f, size)
				return err
			})
		})
		return document
	}
}

func viaPartials(b *testing.B, r *rig.Rig, f file, timed func(func())) string {
	document, lock := r.Bearer(admin.token).Announce(b, int(f.size))
	endpoint, metadata, partials := r.URL+"/files/", underLock(document, lock), make([]string, 4)
	size := f.size/4 + 1
	timed(func() {
		each(b, 4, 4, admin, func(l *link, i int) (err error) {
			partials[i], err = l.upload(endpoint, metadata, f.slice(int64(i)*size, size), size, "Upload-Concat", "partial")
			return err
		})
		each(b, 1, 1, admin, func(l *link, _ int) error {
			_, err := l.create(endpoint, metadata, "Upload-Concat", "final;"+strings.Join(partials, " "))
			return err
		})
	})
	return document
}

func viaInline(b *testing.B, r *rig.Rig, f file, timed func(func())) (document string) {
	body := inlineBody(b, r, f)
	timed(func() {
		each(b, 1, 1, admin, func(l *link, _ int) (err error) {
			document, err = l.createInline(r, body)
			return err
		})
	})
	return document
}

// sendParts announces a file, and returns how to send its bestandsdelen and how to unlock it.
func sendParts(b *testing.B, r *rig.Rig, f file, atOnce int) (document string, send, unlock func()) {
	var created struct {
		registry.DocumentJSON
		Lock string
	}
	client := r.Bearer(admin.token)
	client.Do(b, http.MethodPost, rig.Documents, r.NewDocument(rig.Object{"bestandsomvang": f.size})).Want(b, http.StatusCreated).Decode(b, &created)
	const field = "--sluis-bench-boundary\r\nContent-Disposition: form-data; name="
	send = func() {
		each(b, len(created.Parts), atOnce, admin, func(l *link, i int) error {
			form := f.slice(int64(i)*created.Parts[0].Size, created.Parts[i].Size).payload().between(
				field+`"inhoud"; filename="part"`+"\r\n\r\n", "\r\n"+field+`"lock"`+"\r\n\r\n"+created.Lock+"\r\n--sluis-bench-boundary--\r\n")
			_, err := l.send(http.MethodPut, created.Parts[i].URL, form, "Content-Type", "multipart/form-data; boundary=sluis-bench-boundary")
			return err
		})
	}
	return created.URL, send, func() {
		client.Do(b, http.MethodPost, created.URL+"/unlock", rig.Object{"lock": created.Lock}).Want(b, http.StatusNoContent)
	}
}

func viaParts(atOnce int) door {
	return func(b *testing.B, r *rig.Rig, f file, timed func(func())) string {
		document, send, unlock := sendParts(b, r, f, atOnce)
		timed(func() { send(); unlock() })
		return document
	}
}

func (f file) sha256() []byte {
	sum := sha256.New()
	for run := range f.payload().runs {
		sum.Write(run)
	}
	return sum.Sum(nil)
}

func stageRequest(r *rig.Rig, f file) rig.Object {
	return rig.Object{
		"size": f.size, "sha256": hex.EncodeToString(f.sha256()), "device": "tablet",
		"parent":                      rig.Object{"informatieobjecttype": r.DocumentType, "bronorganisatie": "000000000"},
		"enkelvoudiginformatieobject": r.NewDocument(nil),
	}
}

func viaSignedPut(b *testing.B, r *rig.Rig, f file, timed func(func())) (document string) {
	client, path, request := r.Bearer(admin.token), api.Root+"/stages/"+uuid.NewString(), stageRequest(r, f)
	timed(func() {
		var staged api.Stage
		client.Do(b, http.MethodPut, path, request).Want(b, http.StatusOK).Decode(b, &staged)
		var headers []string
		for name, value := range staged.Put.Headers {
			if !strings.EqualFold(name, "Content-Length") {
				headers = append(headers, name, value)
			}
		}
		each(b, 1, 1, link{}, func(l *link, _ int) error {
			_, err := l.send(http.MethodPut, staged.Put.URL, f.payload(), headers...)
			return err
		})
		document = client.Do(b, http.MethodPost, path+"/attach", request).Want(b, http.StatusOK).JSON(b)["url"].(string)
	})
	return document
}

// putDirectly returns the seconds that the store takes for a file from memory, in parts of 8 MiB and 8 at once.
func putDirectly(b *testing.B, store bucket.Bucket, f file) float64 {
	const partSize = 8 * MiB
	bodies := make([]bucket.Body, (f.size-1)/partSize+1)
	for i := range bodies {
		bodies[i] = bucket.Bytes(noise()[:f.slice(int64(i)*partSize, partSize).size])
	}
	warmMemory(b)
	return seconds(func() {
		if len(bodies) == 1 {
			require.NoError(b, store.Put(background, "tusd/direct", bodies[0]))
			return
		}
		upload, err := store.CreateUpload(background, "tusd/direct")
		require.NoError(b, err)
		parts := make([]bucket.Part, len(bodies))
		each(b, len(parts), 8, link{}, func(_ *link, i int) (err error) {
			parts[i], err = store.PutPart(background, upload, i+1, bodies[i])
			return err
		})
		require.NoError(b, store.Complete(background, upload, parts))
	})
}

// decodeAndHash returns the seconds of the least that an inline upload has to do.
func decodeAndHash(b *testing.B, f file) float64 {
	return seconds(func() {
		sum, decoded := sha256.New(), make([]byte, 256*KiB)
		for run := range f.base64().runs {
			n, err := base64.StdEncoding.Decode(decoded, run)
			require.NoError(b, err)
			sum.Write(decoded[:n])
		}
	})
}

// BenchmarkDoors times every way in beside writing the same bytes straight to the store.
func BenchmarkDoors(b *testing.B) {
	doors := []struct {
		name string
		send door
	}{
		{"tus", viaTus}, {"parallelUploads 4", viaPartials}, {"inline", viaInline},
		{"bestandsdelen in turn", viaParts(1)}, {"bestandsdelen 4 at once", viaParts(4)}, {"signed PUT and attach", viaSignedPut},
	}
	results := newTable(b, "setting", "size", "door", "ms", "MB/s", "of the store alone", "of decode and hash", "peak RSS MiB")
	for _, setting := range settings {
		b.Run(setting.name, func(b *testing.B) {
			site := setting.start(b)
			for _, size := range []int64{37_011, 91_000_002, 555_555_555} {
				alone := repeat(func() float64 { defer site.empty(); return putDirectly(b, site.objects, newFile(size)) })
				for _, d := range doors {
					if size > 100*MiB && strings.HasPrefix(d.name, "signed") {
						continue // it is not offered for such a size
					}
					b.Run(fmt.Sprint(d.name, " ", size), func(b *testing.B) {
						took, peak := site.timeDoor(b, d.send, size)
						bare := ""
						if d.name == "inline" {
							bare = fmt.Sprintf("%.0f%%", 100*repeat(func() float64 { return decodeAndHash(b, newFile(size)) })/took)
						}
						results.row("%s\t%d\t%s\t%.1f\t%.0f\t%.0f%%\t%s\t%d",
							setting.name, size, d.name, 1000*took, float64(size)/MB/took, 100*alone/took, bare, peak/MiB)
					})
				}
			}
		})
	}
}

// timeDoor returns the median seconds of an upload, and the most memory that the gateway held.
func (d deployment) timeDoor(b *testing.B, send door, size int64) (median float64, peak int64) {
	median = repeat(func() (took float64) {
		defer d.empty()
		f := newFile(size)
		document := send(b, d.Rig, f, func(run func()) {
			u := d.gateway.measure(b, run)
			took, peak = u.seconds, max(peak, u.peakRSS)
		})
		require.NoError(b, f.check(download(b, d.Rig, document)))
		awaitDigest(b, d.Rig, document)
		return took
	})
	return median, peak
}

// awaitDigest returns a document's SHA-256 once any job that reads it back has ended.
func awaitDigest(b *testing.B, r *rig.Rig, document string) (digest string) {
	require.Eventually(b, func() bool {
		digest = r.Bearer(admin.token).Do(b, http.MethodHead, document+"/download", nil).Header.Get("Repr-Digest")
		return digest != ""
	}, time.Minute, 20*time.Millisecond)
	return digest
}

// BenchmarkLargeFiles shows that memory does not grow with a file, and what unlocking one costs.
func BenchmarkLargeFiles(b *testing.B) {
	results := newTable(b, "file", "seconds", "MB/s", "peak RSS MiB", "temp MiB", "note")
	for _, large := range []struct {
		name string
		size int64
		send door
	}{{"5 GiB in one PATCH", 5 * GiB, viaTus}, {"2.9 GiB inline", 2970 * MiB, viaInline}, {"2 GiB in bestandsdelen", 2 * GiB, nil}} {
		b.Run(large.name, func(b *testing.B) {
			direct, _ := store(b, 0)
			r, gateway := startGateway(b, rig.Options{Bucket: &direct})
			f := newFile(large.size)
			timed := func(name string) func(func()) {
				return func(run func()) {
					before := completeSeconds(b, r)
					u := gateway.measure(b, run)
					results.row("%s\t%.2f\t%.0f\t%d\t%d\tthe store's Complete took %.2f s", name,
						u.seconds, float64(f.size)/MB/u.seconds, u.peakRSS/MiB, u.temporary/MiB, completeSeconds(b, r)-before)
				}
			}
			var document string
			if large.send != nil {
				document = large.send(b, r, f, timed(large.name))
			} else {
				var send, unlock func()
				document, send, unlock = sendParts(b, r, f, 1)
				timed(large.name)(send)
				timed("  its unlock")(unlock)
			}
			timed("  its download")(func() { require.NoError(b, f.check(download(b, r, document))) })
			require.Equal(b, "sha-256=:"+base64.StdEncoding.EncodeToString(f.sha256())+":", awaitDigest(b, r, document))
		})
	}
}

// completeSeconds returns how long the gateway has waited for CompleteMultipartUpload in all.
func completeSeconds(b *testing.B, r *rig.Rig) (total float64) {
	metrics := r.Bearer("").Do(b, http.MethodGet, r.Replicas[0].PrivateURL+"/metrics", nil).Want(b, http.StatusOK)
	for line := range strings.Lines(string(metrics.Body)) {
		if strings.Contains(line, "_sum{") && strings.Contains(line, `"CompleteMultipartUpload"`) {
			var value float64
			_, err := fmt.Sscan(line[strings.LastIndex(line, " "):], &value)
			require.NoError(b, err)
			total += value
		}
	}
	return total
}
