package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Input is a JSON object from a client. It keeps apart a member that is absent and one that is null.
type Input map[string]json.RawMessage

// ParseInput reads a request body. An empty one is an empty object.
func ParseInput(body []byte) (Input, error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if len(body) == 0 {
		return Input{}, nil
	}
	if !utf8.Valid(body) {
		return nil, Malformed("The body is not valid UTF-8.")
	}
	var input Input
	err := json.Unmarshal(body, &input)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, Malformed(fmt.Sprintf("The body is not valid JSON: %v.", syntax))
	}
	if err != nil || input == nil {
		return nil, Invalid(NonField, "invalid", "The body must be a JSON object.")
	}
	return input, nil
}

// Malformed refuses a body that cannot be parsed.
func Malformed(detail string) *Problem {
	return NewProblem(http.StatusBadRequest, "parse_error", detail)
}

// member also finds the snake_case spelling, which Open Zaak accepts and some clients send.
func (in Input) member(name string) (json.RawMessage, bool) {
	if raw, ok := in[name]; ok {
		return raw, true
	}
	snake := make([]byte, 0, 64)
	for _, c := range []byte(name) {
		if 'A' <= c && c <= 'Z' {
			snake, c = append(snake, '_'), c-'A'+'a'
		}
		snake = append(snake, c)
	}
	raw, ok := in[string(snake)]
	return raw, ok
}

// presence says what a member may leave to be desired.
type presence int

const (
	required presence = iota // must be there, unless the form is partial, and not blank
	optional                 // may be absent or blank
	nullable                 // may be null too, which reads as blank
)

const unlimited = math.MaxInt

// form reads the members of an Input into variables and collects what is wrong
// with them. A variable keeps its value if its member is absent or wrong; the
// readers report whether they set it.
type form struct {
	input   Input
	partial bool
	prefix  string
	faults  *[]InvalidParam
	outage  error // of another API, if that is behind one of the faults
}

func newForm(input Input, partial bool) *form {
	return &form{input: input, partial: partial, faults: new([]InvalidParam)}
}

// fail records a fault. It returns false, as a reader does that set nothing.
func (f *form) fail(name, code, reason string) bool {
	*f.faults = append(*f.faults, InvalidParam{Name: f.prefix + name, Code: code, Reason: reason})
	return false
}

// err returns all faults as one Problem, or nil.
func (f *form) err() error {
	if len(*f.faults) == 0 {
		return nil
	}
	return InvalidParams(*f.faults...).Because(f.outage)
}

func (f *form) has(name string) bool {
	_, ok := f.input.member(name)
	return ok
}

// value returns a member that is there to be read: nil if it is null, and may be.
func (f *form) value(name string, p presence) (json.RawMessage, bool) {
	raw, ok := f.input.member(name)
	switch {
	case !ok && p == required && !f.partial:
		return nil, f.fail(name, "required", "This field is required.")
	case string(raw) != "null":
		return raw, ok
	case p != nullable:
		return nil, f.fail(name, "null", "This field may not be null.")
	}
	return nil, true
}

// text reads a string of at most limit characters, without the space around it.
func (f *form) text(name string, dst *string, p presence, limit int) bool {
	raw, ok := f.value(name, p)
	return ok && f.decodeText(name, raw, dst, p, limit)
}

func (f *form) decodeText(name string, raw json.RawMessage, dst *string, p presence, limit int) bool {
	var s string
	switch {
	case raw == nil:
	case raw[0] == '-', unicode.IsDigit(rune(raw[0])):
		s = string(raw)
	case json.Unmarshal(raw, &s) != nil:
		return f.fail(name, "invalid", "This field must be a string.")
	}
	s = strings.TrimSpace(s)
	switch {
	case s == "" && p == required:
		return f.fail(name, "blank", "This field may not be blank.")
	case utf8.RuneCountInString(s) > limit:
		return f.fail(name, "max_length", fmt.Sprintf("This field may have at most %d characters.", limit))
	case strings.ContainsRune(s, 0):
		return f.fail(name, "null_characters_not_allowed", "This field may not hold a NUL character.")
	case lostSurrogate(raw, s):
		return f.fail(name, "surrogate_characters_not_allowed", "This field holds half of a UTF-16 surrogate pair.")
	}
	*dst = s
	return true
}

// lostSurrogate reports whether decoding raw put in a replacement character that the client did not send.
func lostSurrogate(raw []byte, decoded string) bool {
	n := strings.Count(decoded, "\ufffd")
	return n > 0 && n > bytes.Count(raw, []byte("\ufffd"))+bytes.Count(bytes.ToLower(raw), []byte(`\ufffd`))
}

// parsed reads a string that parse must accept unless it is blank, and keeps what parse makes of it.
func (f *form) parsed(name string, dst *string, p presence, limit int, code, reason string, parse func(string) (string, bool)) bool {
	var s string
	ok := f.text(name, &s, p, limit)
	if ok && s != "" {
		if s, ok = parse(s); !ok {
			return f.fail(name, code, reason)
		}
	}
	if ok {
		*dst = s
	}
	return ok
}

func (f *form) choice(name string, dst *string, p presence, choices ...string) bool {
	return f.parsed(name, dst, p, unlimited, "invalid_choice", "Choose one of: "+strings.Join(choices, ", ")+".",
		func(s string) (string, bool) { return s, slices.Contains(choices, s) })
}

func (f *form) url(name string, dst *string, p presence, limit int) bool {
	return f.parsed(name, dst, p, limit, "invalid", "This field must be an absolute URL.",
		func(s string) (string, bool) { return s, isURL(s) })
}

func isURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Hostname() != "" && !strings.ContainsFunc(s, unicode.IsSpace) &&
		slices.Contains([]string{"http", "https", "ftp", "ftps"}, u.Scheme)
}

// date reads a date, and keeps it as YYYY-MM-DD.
func (f *form) date(name string, dst *string, p presence) bool {
	return f.parsed(name, dst, p, unlimited, "invalid", "This field must be a date, written as YYYY-MM-DD.", parseDate)
}

func (f *form) nullableDate(name string, dst **string) bool {
	var day string
	if !f.date(name, &day, nullable) {
		return false
	}
	if *dst = nil; day != "" {
		*dst = &day
	}
	return true
}

func parseDate(s string) (string, bool) {
	day, err := time.Parse("2006-1-2", s)
	return day.Format(time.DateOnly), err == nil && day.Year() > 0
}

// dateTime reads a moment, and keeps it as RFC 3339 in UTC.
func (f *form) dateTime(name string, dst *string, p presence) bool {
	return f.parsed(name, dst, p, unlimited, "invalid", badDateTime, func(s string) (string, bool) {
		t, ok := parseDateTime(s)
		return t.Format(time.RFC3339Nano), ok
	})
}

const badDateTime = "This must be a date and time, written as YYYY-MM-DDThh:mm:ssZ."

var dateTimeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
}

// parseDateTime reads ISO 8601 to the microsecond. Without a zone it means UTC.
func parseDateTime(s string) (time.Time, bool) {
	if day := len(time.DateOnly); len(s) > day && s[day] == ' ' {
		s = s[:day] + "T" + s[day+1:]
	}
	// In a query string, a plus that was not escaped arrives as a space.
	s = strings.ToUpper(strings.Replace(s, " ", "+", 1))
	for _, layout := range dateTimeLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			t = t.UTC().Truncate(time.Microsecond)
			return t, t.Year() > 0 && t.Year() <= 9999
		}
	}
	return time.Time{}, false
}

func (f *form) flag(name string, dst *bool) bool {
	var flag *bool
	if !f.decodeFlag(name, &flag, optional) {
		return false
	}
	*dst = *flag
	return true
}

func (f *form) nullableFlag(name string, dst **bool) bool { return f.decodeFlag(name, dst, nullable) }

func (f *form) decodeFlag(name string, dst **bool, p presence) bool {
	raw, ok := f.value(name, p)
	if !ok {
		return false
	}
	if raw == nil {
		*dst = nil
		return true
	}
	flag, err := strconv.ParseBool(strings.Trim(string(raw), `"`))
	if err != nil {
		return f.fail(name, "invalid", "This field must be true or false.")
	}
	*dst = &flag
	return true
}

// nullableCount reads a whole number from lowest to highest, also when it comes as a string or ends in ".0".
func (f *form) nullableCount(name string, dst **int64, lowest, highest int64) bool {
	raw, ok := f.value(name, nullable)
	if !ok {
		return false
	}
	if raw == nil {
		*dst = nil
		return true
	}
	whole, fraction, _ := strings.Cut(strings.Trim(string(raw), `" `), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax), strings.Trim(fraction, "0") != "":
		return f.fail(name, "invalid", "This field must be a whole number.")
	case n < lowest:
		return f.fail(name, "min_value", fmt.Sprintf("This field must be at least %d.", lowest))
	case n > highest, err != nil:
		return f.fail(name, "max_value", fmt.Sprintf("This field must be at most %d.", highest))
	}
	*dst = &n
	return true
}

// texts reads an array of strings, and stops at the first that is wrong.
func (f *form) texts(name string, dst *[]string, p presence, limit int) bool {
	raw, ok := f.value(name, p)
	if !ok {
		return false
	}
	var items []json.RawMessage
	if raw != nil && json.Unmarshal(raw, &items) != nil {
		return f.fail(name, "not_a_list", "This field must be an array of strings.")
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if !f.decodeText(name+"."+strconv.Itoa(i), item, &texts[i], required, limit) {
			return false
		}
	}
	*dst = texts
	return true
}

// group reads a nested object, which is always sent whole. Null clears it, and
// so does an object whose members are all null or blank.
func group[T any](f *form, name string, dst **T, read func(*form, *T)) bool {
	raw, ok := f.value(name, nullable)
	if !ok {
		return false
	}
	var members Input
	if raw != nil && json.Unmarshal(raw, &members) != nil {
		return f.fail(name, "invalid", "This field must be an object.")
	}
	for _, member := range members {
		if !isBlank(member) {
			value, faults := new(T), len(*f.faults)
			read(&form{input: members, prefix: f.prefix + name + ".", faults: f.faults}, value)
			if len(*f.faults) > faults {
				return false
			}
			*dst = value
			return true
		}
	}
	*dst = nil
	return true
}

func isBlank(raw json.RawMessage) bool { return string(raw) == "null" || string(raw) == `""` }

// clip makes any string fit a text column of at most limit characters.
func clip(s string, limit int) string {
	s = strings.ReplaceAll(strings.ToValidUTF8(s, "\ufffd"), "\x00", "")
	if len(s) <= limit {
		return s
	}
	runes := []rune(s)
	return string(runes[:min(limit, len(runes))])
}
