package hooks

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluis-gateway/sluis/registry"
)

// MaxMetadata is the longest Upload-Metadata header, in bytes.
const MaxMetadata = 8 << 10

// Metadata is an Upload-Metadata header.
type Metadata struct {
	Document    string
	Lock        string
	Unlock      bool
	SHA256      []byte
	Fingerprint string
	File        registry.FileLabel
	// Echo is the header for HEAD to return: as it was sent, but without the lock ID.
	Echo string
}

// ParseMetadata refuses a malformed header. tusd would drop the bad pair without
// a word, and with it, say, the digest that the client counts on.
func ParseMetadata(header string) (Metadata, error) {
	var (
		m      Metadata
		echo   []string
		seen   = map[string]bool{}
		values = map[string]string{}
	)
	if len(header) > MaxMetadata {
		return m, invalid("max_length", "It may be %d bytes long at most.", MaxMetadata)
	}
	for pair := range strings.SplitSeq(header, ",") {
		if pair = strings.TrimSpace(pair); pair == "" {
			continue
		}
		key, encoded, _ := strings.Cut(pair, " ")
		if strings.ContainsFunc(pair, func(r rune) bool { return r < ' ' || r > '~' }) {
			return m, invalid("invalid", "It holds a character that is not printable ASCII.")
		}
		value, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(encoded), "="))
		if err != nil {
			return m, invalid("invalid-base64", "The value of %q is not base64.", key)
		}
		// Our own keys count in any case, so two spellings of one must agree.
		name := strings.ToLower(key)
		if other, twice := values[name]; seen[key] || twice && other != string(value) {
			return m, invalid("invalid", "The key %q occurs twice.", key)
		}
		seen[key] = true
		ours, err := m.set(name, string(value))
		if err != nil {
			return m, err
		}
		if ours {
			values[name] = string(value)
		}
		if name != "lock" {
			echo = append(echo, pair)
		}
	}
	m.Echo = strings.Join(echo, ",")
	return m, nil
}

// set takes a value, and reports whether its key means anything to us.
func (m *Metadata) set(key, value string) (ours bool, err error) {
	var text *string
	switch key {
	case "document":
		text, value = &m.Document, strings.TrimSpace(value)
	case "lock":
		text, value = &m.Lock, strings.TrimSpace(value)
	case "fingerprint":
		text = &m.Fingerprint
	case "filename":
		text = &m.File.Name
	case "filetype":
		text = &m.File.Format
	case "sha256":
		m.SHA256, err = registry.ParseSHA256(key, value)
		return true, err
	case "unlock":
		if m.Unlock, err = strconv.ParseBool(strings.TrimSpace(value)); err != nil {
			return true, registry.Invalid(key, "invalid", "It must be true or false.")
		}
		return true, nil
	default:
		return false, nil
	}
	if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return true, registry.Invalid(key, "invalid", "It must be UTF-8 text without NUL.")
	}
	*text = value
	return true, nil
}

func invalid(code, format string, args ...any) error {
	return registry.Invalid("Upload-Metadata", code, fmt.Sprintf(format, args...))
}
