package postings

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// A text is posted as its words, each with its position. A search is cut into words in the same
// way, and must find them in a row; only its first and last can be part of longer ones.

// words cuts text after each ASCII space or punctuation mark, and between letters and digits, so that
// "zaak-2021" and "scan0042" share words with their kind. A cut depends on its two neighbours alone.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for at := 1; at <= len(text); at++ {
			if at < len(text) && !cutsBetween(text[at-1], text[at]) {
				continue
			}
			if !yield(text[start:at]) {
				return
			}
			start = at
		}
	}
}

func cutsBetween(a, b byte) bool {
	return isDigit(a) && isLetter(b) || isLetter(a) && isDigit(b) || !isDigit(a) && !isLetter(a)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isLetter does not ask the Unicode tables, which change between versions while postings stay.
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || c >= utf8.RuneSelf }

// A scrap is one or two characters of a word: too few for the index of trigrams, and in too many
// different words. So scraps have postings of their own, in a field named after where they lie.
const longestScrap = 2

const (
	atStart  = " start"
	atEnd    = " end"
	anywhere = " within"
)

// scraps yields the scraps of a word, and where they lie.
func scraps(word string) iter.Seq2[string, string] {
	return func(yield func(scrap, where string) bool) {
		for from := range word {
			for to, length := from, 0; to < len(word) && length < longestScrap; length++ {
				_, size := utf8.DecodeRuneInString(word[to:])
				to += size
				scrap := word[from:to]
				if !yield(scrap, anywhere) || from == 0 && !yield(scrap, atStart) || to == len(word) && !yield(scrap, atEnd) {
					return
				}
			}
		}
	}
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// lookupsOf returns those that find a text, in lower case, anywhere in a field.
func lookupsOf(field, text string) []lookup {
	sought := slices.Collect(words(text))
	lookups := make([]lookup, len(sought))
	for place, word := range sought {
		where, pattern := "", likeEscaper.Replace(word)
		switch first, last := place == 0, place == len(sought)-1; {
		case first && last:
			where, pattern = anywhere, "%"+pattern+"%"
		case first:
			where, pattern = atEnd, "%"+pattern
		case last:
			where, pattern = atStart, pattern+"%"
		}
		if where == "" || utf8.RuneCountInString(word) <= longestScrap {
			lookups[place] = lookup{`field = $1 AND term = $2`, []any{field + where, word}, place}
		} else {
			lookups[place] = lookup{`field = $1 AND term LIKE $2`, []any{field, pattern}, place}
		}
	}
	// Long words tend to be rare, and once a handful of rows are left the other words need not be read.
	slices.SortStableFunc(lookups, func(a, b lookup) int { return cmp.Compare(len(sought[b.place]), len(sought[a.place])) })
	return lookups
}
