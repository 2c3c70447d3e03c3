//go:build linux && faults

package limits

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluis-gateway/sluis/test/rig"
)

// BenchmarkTenTimes reports how much longer a file takes that has ten times the bytes and the parts.
func BenchmarkTenTimes(b *testing.B) {
	block := make([]byte, mebibyte)
	rand.Read(block)
	content := func(mebibytes int) io.Reader {
		readers := make([]io.Reader, mebibytes)
		for i := range readers {
			readers[i] = bytes.NewReader(block)
		}
		return io.MultiReader(readers...)
	}
	overTus := func(chunk int) func(*testing.B, rig.Client, int) {
		return func(b *testing.B, c rig.Client, size int) {
			_, url := openUpload(b, c, size*mebibyte)
			for at := 0; at < size; at += chunk {
				c.Do(b, http.MethodPatch, url, content(min(chunk, size-at)), chunkAt(at*mebibyte)...).Want(b, http.StatusNoContent)
			}
		}
	}
	inParts := func(b *testing.B, c rig.Client, size int) {
		document, lock, parts := announceParts(b, c, size*mebibyte)
		for _, url := range parts {
			form := io.MultiReader(strings.NewReader(formHead), content(64), strings.NewReader(formTail(lock)))
			c.Do(b, http.MethodPut, url, form, "Content-Type", formType).Want(b, http.StatusOK)
		}
		c.Do(b, http.MethodPost, document+"/unlock", rig.Object{"lock": lock}).Want(b, http.StatusNoContent)
	}

	for _, c := range []struct {
		name  string
		usual int // MiB
		send  func(*testing.B, rig.Client, int)
	}{
		{"tus in one request", 50, overTus(500)},
		{"tus in chunks of 1 MiB", 20, overTus(1)},
		{"bestandsdelen", 128, inParts},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := rig.Start(b, rig.Options{})
			// The sizes take turns, so that both meet the same page cache and the same neighbours.
			const rounds = 5
			var seconds [2][]float64
			for range rounds {
				for i, size := range []int{c.usual, 10 * c.usual} {
					began := time.Now()
					c.send(b, r.Client(rig.Admin), size)
					seconds[i] = append(seconds[i], time.Since(began).Seconds())
				}
			}
			requireWithin(b, r, memoryPromise)
			slices.Sort(seconds[0])
			slices.Sort(seconds[1])
			usual, tenfold := seconds[0][rounds/2], seconds[1][rounds/2]
			b.ReportMetric(usual, "s/usual")
			b.ReportMetric(tenfold, "s/tenfold")
			b.ReportMetric(tenfold/usual, "ratio")
			b.ReportMetric(0, "ns/op")
		})
	}
}
