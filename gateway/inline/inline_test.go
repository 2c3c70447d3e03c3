package inline

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

// outcome is everything that a caller of Split gets to see.
type outcome struct {
	before, content, rest string
	cleanEnd              bool // the content reader reported io.EOF
}

func split(body io.Reader) (outcome, error) {
	var o outcome
	rest, err := Split(body, anySize, func(before []byte, r io.Reader) error {
		content, err := io.ReadAll(r)
		o = outcome{before: string(before), content: string(content), cleanEnd: err == nil}
		return err
	})
	o.rest = string(rest)
	return o, err
}

// eachDelivery runs check with the body arriving whole and byte by byte.
func eachDelivery(body string, check func(io.Reader)) {
	check(strings.NewReader(body))
	check(iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(body))))
}

func TestContentIsDecoded(t *testing.T) {
	const alone = `{"inhoud":"streamed"}`
	for name, c := range map[string]struct{ body, before, content, rest string }{
		"first":           {`{"inhoud":"aGk=","a":1}`, `{}`, "hi", `{"inhoud":"streamed","a":1}`},
		"last":            {`{"a":[1,{"b":":"}] , "inhoud" : "aGk="}`, `{"a":[1,{"b":":"}] }`, "hi", `{"a":[1,{"b":":"}] , "inhoud" : "streamed"}`},
		"after a decoy":   {`{"a":{"inhoud":"x"},"b":"\\","inhoud":"aGk="}`, `{"a":{"inhoud":"x"},"b":"\\"}`, "hi", `{"a":{"inhoud":"x"},"b":"\\","inhoud":"streamed"}`},
		"escaped key":     {`{"\u0069nhoud":"aGk="}`, `{}`, "hi", `{"\u0069nhoud":"streamed"}`},
		"PHP slashes":     {`{"inhoud":"\/\/\/\/"}`, `{}`, "\xff\xff\xff", alone},
		".NET and Gson":   {`{"inhoud":"\u002B\u002b8\u003d"}`, `{}`, "\xfb\xef", alone},
		"MIME lines":      {`{"inhoud":"aG\r\nk\n=\r\n"}`, `{}`, "hi", alone},
		"only a break":    {`{"inhoud":"\n"}`, `{}`, "", alone},
		"byte order mark": {"\uFEFF" + `{"inhoud":"aA=="}`, `{}`, "h", alone},
		"data URL":        {`{"inhoud":"data:text\/plain;charset=utf-8;base64,aGk="}`, `{}`, "hi", alone},
	} {
		t.Run(name, func(t *testing.T) {
			eachDelivery(c.body, func(body io.Reader) {
				got, err := split(body)
				require.NoError(t, err)
				require.Equal(t, outcome{c.before, c.content, c.rest, true}, got)
			})
		})
	}
}

func TestOtherValuesStay(t *testing.T) {
	for _, text := range []string{
		`{}`, ` {"inhoud": null} `, `{"inhoud":"","a":"aGk="}`, `{"inhoud":7}`, `{"inhoud":["aGk="]}`,
		`{"inhoud":{"inhoud":"aGk="}}`, `{"a":"inhoud","b":"\"inhoud\":\"aGk="}`,
		`{"a":` + strings.Repeat("[", MaxDepth-1) + strings.Repeat("]", MaxDepth-1) + `}`,
		`{"a":"` + strings.Repeat("x", MaxMetadata-8) + `"}`,
	} {
		eachDelivery(text, func(body io.Reader) {
			got, err := split(body)
			require.NoError(t, err)
			require.Equal(t, outcome{rest: text}, got)
		})
	}
}

func TestRefusals(t *testing.T) {
	filler := strings.Repeat("x", MaxMetadata)
	for name, c := range map[string]struct {
		body string
		want error
	}{
		"nothing":               {" \n", ErrEmpty},
		"array":                 {`[{"inhoud":"aGk="}]`, ErrSyntax},
		"broken before":         {`{"a":nope,"inhoud":"aGk="}`, ErrSyntax},
		"leading comma":         {`{,"inhoud":"aGk="}`, ErrSyntax},
		"broken after":          {`{"inhoud":"aGk=",}`, ErrSyntax},
		"second object":         {`{"inhoud":"aGk="} {}`, ErrSyntax},
		"twice":                 {`{"inhoud":"aGk=","inhoud":"aGk="}`, ErrDuplicate},
		"after null":            {`{"inhoud":null,"i\u006Ehoud":"aGk="}`, ErrDuplicate},
		"no padding":            {`{"inhoud":"aGk"}`, ErrPadding},
		"short padding":         {`{"inhoud":"aA="}`, ErrPadding},
		"long padding":          {`{"inhoud":"aGk=="}`, ErrPadding},
		"only padding":          {`{"inhoud":"===="}`, ErrPadding},
		"one character":         {`{"inhoud":"a==="}`, ErrPadding},
		"two files joined":      {`{"inhoud":"aGk=aGk="}`, ErrPadding},
		"data inside padding":   {`{"inhoud":"aA=A"}`, ErrPadding},
		"plain text":            {`{"inhoud":"hello, you"}`, ErrBase64},
		"URL alphabet":          {`{"inhoud":"-_-_"}`, ErrBase64},
		"spaces for plus signs": {`{"inhoud":"aGkh    "}`, ErrBase64},
		"raw line breaks":       {"{\"inhoud\":\"aG\r\n\r\nkh\"}", ErrBase64},
		"raw break at the end":  {"{\"inhoud\":\"aGk\n\"}", ErrBase64},
		"escaped quote":         {`{"inhoud":"aGkh\"aGkh"}`, ErrBase64},
		"wide escape":           {`{"inhoud":"aGk\u0168"}`, ErrBase64},
		"broken escape":         {`{"inhoud":"aGk\u00"}`, ErrBase64},
		"large before":          {`{"a":"` + filler + `","inhoud":"aGk="}`, ErrMetadataTooLarge},
		"large after":           {`{"inhoud":"aGk=","a":"` + filler + `"}`, ErrMetadataTooLarge},
		"endless white space":   {`{}` + strings.Repeat(" ", MaxMetadata), ErrMetadataTooLarge},
		"deep":                  {`{"a":` + strings.Repeat("[", MaxDepth), ErrTooDeep},
	} {
		t.Run(name, func(t *testing.T) {
			eachDelivery(c.body, func(body io.Reader) {
				got, err := split(body)
				require.ErrorIs(t, err, c.want)
				require.False(t, got.cleanEnd)
			})
		})
	}
}

// Long text goes through the vector decoder, whose checks are not those of the standard library.
func TestAStrayByteIsRefusedAnywhereInLongText(t *testing.T) {
	text := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("sluis"), 30))
	for stray := range 256 {
		if _, err := base64.StdEncoding.Decode(make([]byte, 3), []byte{'A', byte(stray), 'A', 'A'}); err == nil || stray == '\\' {
			continue
		}
		for at := range len(text) - 1 {
			got, err := split(bytes.NewReader(bodyOf(text[:at] + string([]byte{byte(stray)}) + text[at+1:])))
			require.Error(t, err, "%#x at %d", stray, at)
			require.False(t, got.cleanEnd)
		}
	}
}

func TestACutBodyNeverEndsCleanly(t *testing.T) {
	const whole = `{"a":"\"","inhoud":"aGkh\/\u002B8=\n","b":[1]}`
	reset := errors.New("connection reset")
	for end, want := range map[error]error{io.EOF: ErrTruncated, io.ErrUnexpectedEOF: ErrTruncated, reset: reset} {
		for n := 1; n < len(whole); n++ {
			got, err := split(io.MultiReader(strings.NewReader(whole[:n]), iotest.ErrReader(end)))
			require.ErrorIs(t, err, want, whole[:n])
			require.NotErrorIs(t, err, io.ErrUnexpectedEOF)
			require.False(t, got.cleanEnd, whole[:n])
		}
	}
}

func TestTheCallbackCannotHideAFault(t *testing.T) {
	ignore := func([]byte, io.Reader) error { return nil }
	rest, err := Split(strings.NewReader(`{"inhoud":"aGk=","a":1}`), anySize, ignore)
	require.NoError(t, err)
	require.JSONEq(t, `{"inhoud":"streamed","a":1}`, string(rest))

	_, err = Split(strings.NewReader(`{"inhoud":"aGk"}`), anySize, ignore)
	require.ErrorIs(t, err, ErrPadding)

	refused := errors.New("refused")
	_, err = Split(strings.NewReader(`{"inhoud":"aGk="}`), anySize, func([]byte, io.Reader) error { return refused })
	require.Same(t, refused, err)
}

func TestSourceStopsPastItsLimit(t *testing.T) {
	_, err := io.ReadAll(&source{r: strings.NewReader("1234"), left: 4})
	require.NoError(t, err)
	_, err = io.ReadAll(&source{r: strings.NewReader("12345"), left: 4})
	require.ErrorIs(t, err, ErrTooLarge)
}

func TestMemoryDoesNotGrowWithTheContent(t *testing.T) {
	const size = 12 << 20
	body := bodyOf(base64.StdEncoding.EncodeToString(make([]byte, size)))
	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	_, err := Split(bytes.NewReader(body), anySize, func(_ []byte, r io.Reader) error {
		n, err := io.Copy(io.Discard, r)
		require.EqualValues(t, size, n)
		return err
	})
	runtime.ReadMemStats(&end)
	require.NoError(t, err)
	require.Less(t, end.TotalAlloc-start.TotalAlloc, uint64(1<<20))
}

func bodyOf(content string) []byte { return []byte(`{"inhoud":"` + content + `"}`) }

func anySize(int) error { return nil }
