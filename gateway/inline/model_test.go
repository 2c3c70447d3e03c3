package inline

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// requireAsStandardLibrary holds an accepted body against what encoding/json
// and encoding/base64 make of it.
func requireAsStandardLibrary(t *testing.T, body []byte, got outcome) {
	t.Helper()
	var want, rest map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(bytes.TrimPrefix(body, []byte(byteOrderMark)), &want))
	require.NoError(t, json.Unmarshal([]byte(got.rest), &rest))

	var text string
	if json.Unmarshal(want[contentKey], &text) == nil && text != "" {
		content, err := base64.StdEncoding.DecodeString(dataURL.ReplaceAllString(text, ""))
		require.NoError(t, err)
		require.True(t, string(content) == got.content, "the content differs")
		require.True(t, json.Valid([]byte(got.before)))
		want[contentKey] = json.RawMessage(`"` + Marker + `"`)
	}
	require.Equal(t, want, rest)
}

func TestRandomBodiesMatchTheStandardLibrary(t *testing.T) {
	others := []string{`null`, `-1.5e3`, `"inhoud"`, `"\\\":{"`, `[[],{"inhoud":"x"}]`, `{"a":",","b":"]"}`}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		members := []string{`"` + spell(random, contentKey, 4) + `" : "` + randomBase64(random) + `"`}
		for i := range random.IntN(5) {
			members = append(members, fmt.Sprintf("\n\"k%d\":%s", i, others[random.IntN(len(others))]))
		}
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		body := []byte("{" + strings.Join(members, ",") + "}")

		got, err := split(&ragged{bytes.NewReader(body), random, 1 << random.IntN(18)})
		require.NoError(t, err, "seed %d", seed)
		requireAsStandardLibrary(t, body, got)

		body[random.IntN(len(body))] = `"\=,:{}A `[random.IntN(9)]
		if got, err := split(bytes.NewReader(body)); err == nil {
			requireAsStandardLibrary(t, body, got)
		}
	}
}

func randomBytes(random *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(random.Uint32())
	}
	return b
}

func randomBase64(random *rand.Rand) string {
	text := base64.StdEncoding.EncodeToString(randomBytes(random, random.IntN(1<<random.IntN(19))))
	var wrapped strings.Builder
	for width := 1 + random.IntN(1<<random.IntN(20)); len(text) > width; text = text[width:] {
		wrapped.WriteString(text[:width] + "\r\n")
	}
	return spell(random, wrapped.String()+text, 1<<random.IntN(16))
}

// spell writes text as the inside of a JSON string, with one character in
// every so many escaped for no reason.
func spell(random *rand.Rand, text string, every int) string {
	short := map[rune]string{'/': `\/`, '\r': `\r`, '\n': `\n`}
	var b strings.Builder
	for _, c := range text {
		switch {
		case random.IntN(every) == 0:
			fmt.Fprintf(&b, `\u%04x`, c)
		case c < ' ' || c == '/' && random.IntN(2) == 0:
			b.WriteString(short[c])
		default:
			b.WriteRune(c)
		}
	}
	return b.String()
}

// ragged delivers its bytes in reads of random sizes.
type ragged struct {
	r      io.Reader
	random *rand.Rand
	most   int
}

func (r *ragged) Read(p []byte) (int, error) {
	return r.r.Read(p[:min(len(p), 1+r.random.IntN(r.most))])
}

func FuzzSplit(f *testing.F) {
	f.Add([]byte(`{"a":[{"inhoud":"\""}],"\u0069nhoud":"aG\/\u002B\r\naA==","b":null}`))
	f.Add([]byte(`{"inhoud":"data:a/b;base64,aGk="}`))
	f.Add([]byte("\uFEFF" + `{"inhoud":""}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := split(bytes.NewReader(body))
		_, raggedErr := split(&ragged{bytes.NewReader(body), rand.New(rand.NewPCG(1, 0)), 7})
		require.Equal(t, err == nil, raggedErr == nil)
		if err != nil {
			require.False(t, got.cleanEnd)
			return
		}
		requireAsStandardLibrary(t, body, got)
	})
}

// BenchmarkSplit compares Split with the least that any inline upload costs.
func BenchmarkSplit(b *testing.B) {
	const size = 3 << 20
	text := base64.StdEncoding.EncodeToString(randomBytes(rand.New(rand.NewPCG(1, 0)), size))

	b.Run("bare decode and hash", func(b *testing.B) {
		b.SetBytes(size)
		encoded, buffer := []byte(text), make([]byte, bufferSize)
		for b.Loop() {
			digest := sha256.New()
			for i := 0; i < len(encoded); i += bufferSize {
				n, err := base64.StdEncoding.Decode(buffer, encoded[i:i+bufferSize])
				require.NoError(b, err)
				digest.Write(buffer[:n])
			}
		}
	})
	for name, body := range map[string][]byte{
		"plain":   bodyOf(text),
		"escaped": bodyOf(strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(text)),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				_, err := Split(bytes.NewReader(body), anySize, func(_ []byte, r io.Reader) error {
					_, err := io.Copy(sha256.New(), r)
					return err
				})
				require.NoError(b, err)
			}
		})
	}
}
