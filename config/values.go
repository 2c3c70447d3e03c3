package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Bytes is a size, written as 268435456, 256MiB or 2 GB.
type Bytes int64

// Separators are refused: 1.500 and 1,500 mean different things in different countries.
var wholeSize = regexp.MustCompile(`^\d+ ?[A-Za-z]*$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64/2 || !wholeSize.Match(text) {
		return fmt.Errorf("%q is not a size: write a whole number, bare or with a unit such as MiB or GB", text)
	}
	*b = Bytes(size)
	return nil
}

// Address is a host and port to listen on.
type Address string

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Address) UnmarshalText(text []byte) error {
	_, port, err := net.SplitHostPort(string(text))
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not a host and port, such as 127.0.0.1:8080 or :8080", text)
	}
	*a = Address(text)
	return nil
}

// URL is an absolute HTTP address with no trailing slash, ready to take a path.
type URL string

// routable matches the path prefixes that mean the same to router, proxy and browser.
var routable = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)

// UnmarshalText implements encoding.TextUnmarshaler. Its errors do not quote the text, which may hold a password.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(strings.TrimSpace(string(text)))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("must be a URL that starts with http:// or https://")
	}
	if parsed.User != nil || strings.ContainsAny(string(text), "?#") {
		return errors.New("must be a URL without a user, query or fragment")
	}
	parsed.Host = strings.ToLower(parsed.Host)
	*u = URL(strings.TrimRight(parsed.String(), "/"))
	return nil
}

// Path is the URL's path: empty, or with a leading slash.
func (u URL) Path() string {
	parsed, err := url.Parse(string(u))
	if err != nil {
		return ""
	}
	return parsed.EscapedPath()
}

// Origins lists who may call from a browser: origins, a single "*", or nobody.
type Origins []string

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *Origins) UnmarshalText(text []byte) error {
	list := strings.ToLower(string(text))
	switch list {
	case "off":
		*o = nil
		return nil
	case "*":
		*o = Origins{"*"}
		return nil
	}
	for entry := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		var origin URL
		if err := origin.UnmarshalText([]byte(entry)); err != nil || origin.Path() != "" {
			return fmt.Errorf("%q is not an origin, such as https://portal.example.org; or write * or off alone", entry)
		}
		// Browsers leave the scheme's own port out.
		defaultPort := ":80"
		if strings.HasPrefix(entry, "https:") {
			defaultPort = ":443"
		}
		*o = append(*o, strings.TrimSuffix(string(origin), defaultPort))
	}
	return nil
}
