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
		m    Metadata
		echo []string
		seen = map[string]bool{}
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
		value, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return m, invalid("invalid-base64", "The value of %q is not base64.", key)
		}
		key = strings.ToLower(key)
		if seen[key] {
			return m, invalid("invalid", "The key %q occurs twice.", key)
		}
		seen[key] = true
		if err := m.set(key, string(value)); err != nil {
			return m, err
		}
		if key != "lock" {
			echo = append(echo, pair)
		}
	}
	m.Echo = strings.Join(echo, ",")
	return m, nil
}

func (m *Metadata) set(key, value string) (err error) {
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
		return err
	case "unlock":
		if m.Unlock, err = strconv.ParseBool(strings.TrimSpace(value)); err != nil {
			return registry.Invalid(key, "invalid", "It must be true or false.")
		}
		return nil
	default:
		return nil
	}
	if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return registry.Invalid(key, "invalid", "It must be UTF-8 text without NUL.")
	}
	*text = value
	return nil
}

func invalid(code, format string, args ...any) error {
	return registry.Invalid("Upload-Metadata", code, fmt.Sprintf(format, args...))
}
