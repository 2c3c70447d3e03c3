package postings

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"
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

// lookupsOf returns those that find a text, in lower case, anywhere in a field.
func lookupsOf(field, text string) []lookup {
	sought := slices.Collect(words(text))
	lookups := make([]lookup, len(sought))
	for place, word := range sought {
		pattern := likeEscaper.Replace(word)
		switch first, last := place == 0, place == len(sought)-1; {
		case first && last:
			lookups[place].read = partOfWord(field, anywhere, word, "%"+pattern+"%")
		case first:
			lookups[place].read = partOfWord(field, atEnd, word, "%"+pattern)
		case last:
			lookups[place].read = partOfWord(field, atStart, word, pattern+"%")
		default:
			lookups[place].read = where(`field = $1 AND term = $2`, field, word)
		}
		lookups[place].place = place
	}
	// Long words tend to be rare, and once a handful of rows are left the other words need not be read.
	slices.SortStableFunc(lookups, func(a, b lookup) int { return cmp.Compare(len(sought[b.place]), len(sought[a.place])) })
	return lookups
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// partOfWord reads a scrap's own postings, and in the drafts that have none, those of the words that match its pattern.
func partOfWord(field, side, scrap, pattern string) reader {
	return func(ctx context.Context, s Search, take func(int64, *roaring.Bitmap)) error {
		with, without := []int64{}, []int64{}
		err := where(`field = $1 AND term = $2`, field+side, scrap)(ctx, s, func(first int64, members *roaring.Bitmap) {
			with = append(with, first)
			take(first, members)
		})
		if err != nil || utf8.RuneCountInString(scrap) <= shortScrap {
			return err
		}
		err = s.Tx.QueryRow(ctx, `SELECT ARRAY (SELECT first FROM postings WHERE source = $1 AND field = $2 AND term = '' AND first <> ALL ($3))`,
			pgx.QueryExecModeCacheDescribe, s.Table, field+drafted, with).Scan(&without)
		if err != nil || len(without) == 0 {
			return err
		}
		return where(`field = $1 AND term LIKE $2 AND first = ANY ($3)`, field, pattern, without)(ctx, s, take)
	}
}
