package postings

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// inARow is what a search asks of a text's words.
func inARow(text, sought []string) bool {
	last := len(sought) - 1
	for ; len(text) > last; text = text[1:] {
		if last == 0 && strings.Contains(text[0], sought[0]) ||
			last > 0 && strings.HasSuffix(text[0], sought[0]) && slices.Equal(text[1:last], sought[1:last]) && strings.HasPrefix(text[last], sought[last]) {
			return true
		}
	}
	return false
}

func FuzzWordsMatchAsSubstringsDo(f *testing.F) {
	f.Add("zaak-2021 van de raad", "k-20")
	f.Add("scan0042.pdf", "an00")
	f.Add("één  café, 3½", "n  caf")
	f.Add("van den berg", "van de b")
	f.Fuzz(func(t *testing.T, text, sought string) {
		cut := slices.Collect(words(text))
		require.Equal(t, text, strings.Join(cut, ""))
		if sought != "" {
			require.Equal(t, strings.Contains(text, sought), inARow(cut, slices.Collect(words(sought))))
		}
	})
}
