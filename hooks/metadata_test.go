package hooks

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
)

func pair(key, value string) string {
	return key + " " + base64.StdEncoding.EncodeToString([]byte(value))
}

func TestParseMetadataAsPeopleWriteIt(t *testing.T) {
	want := Metadata{Document: "id", Lock: "key", Unlock: true, File: registry.FileLabel{Name: "één.pdf"}}
	name := pair("filename", "één.pdf")
	for _, header := range []string{
		pair("document", "id") + "," + pair("lock", "key") + "," + pair("unlock", "true") + "," + name,
		" " + pair("Document", "id\n") + ", " + pair("LOCK", "key\r\n") + ",," + pair("unlock", "True\n") + ", " + name + ",",
		"document aWQ,lock  a2V5,unlock dHJ1ZQ," + name,
		"document aWQ=,lock a2V5,unlock MQ==," + name + "," + pair("fileName", "één.pdf") + ",type YQ==,Type Yg==,bare",
	} {
		got, err := ParseMetadata(header)
		require.NoError(t, err, header)
		require.NotContains(t, got.Echo, "a2V5")
		got.Echo = ""
		require.Equal(t, want, got, header)
	}
}

func TestParseMetadataRefusesWhatIsAmbiguous(t *testing.T) {
	for _, header := range []string{
		"key YQ==,key YQ==", "filename YQ==,fileName Yg==", "key YQ== Yg==", "kéy YQ==", "sha256", "unlock",
		pair("filename", "a\x00"), pair("fingerprint", "\xff"),
	} {
		_, err := ParseMetadata(header)
		require.Error(t, err, header)
	}
}

func FuzzParseMetadata(f *testing.F) {
	for _, seed := range []string{
		"", ",", "bare", "lock a2V5,filename w6k=", "Lock a2V5, unlock MQ", pair("sha256", strings.Repeat("aB", 32)), "a \x00", "a =",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		m, err := ParseMetadata(header)
		if err != nil {
			require.Equal(t, http.StatusBadRequest, registry.AsProblem(err).Status)
			return
		}
		for _, text := range []string{m.Document, m.Lock, m.Fingerprint, m.File.Name, m.File.Format, m.Echo} {
			require.True(t, utf8.ValidString(text) && !strings.Contains(text, "\x00"), "PostgreSQL refuses %q", text)
		}
		require.Regexp(t, `^[ -~]*$`, m.Echo)

		echoed, err := ParseMetadata(m.Echo)
		require.NoError(t, err)
		m.Lock = ""
		require.Equal(t, m, echoed, "the echo says all but the lock")
	})
}
