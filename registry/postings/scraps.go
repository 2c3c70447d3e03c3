package postings

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"
)

// Part of a word is sought among the words, by their trigrams. That fails where it is too short for a trigram, or
// is in thousands of words, as "ing" and "000" are. Such a scrap has a posting of its own.
const (
	shortScrap = 2  // characters, up to which every scrap has one
	longScrap  = 12 // characters, beyond which none has
	manyWords  = 24 // of one draft
)

// These follow the name of a text's field. A scrap at the edge of its word keeps the word's position. One that
// can be anywhere is only sought by itself, and does without. The last has one posting for each draft.
const (
	atStart  = " start"
	atEnd    = " end"
	anywhere = " within"
	drafted  = " drafts"
)

// edge stands before and after a word. No text in PostgreSQL holds it.
const edge = "\x00"

// A suffix is the end of a word that stands between edges.
type suffix struct {
	text string
	word *term
}

func (d *draft) suffixes() []suffix {
	size := 0
	for _, word := range d.terms {
		size += len(edge) + len(word.text)
	}
	all := make([]suffix, 0, size)
	for _, word := range d.terms {
		edged := edge + word.text + edge
		for from := range edged[:len(edged)-1] {
			all = append(all, suffix{edged[from:], word})
		}
	}
	return all
}

// scraps yields the postings of the scraps that are longer than the one with which all these suffixes begin.
func (d *draft) scraps(begun string, suffixes []suffix, yield func(posting) bool) bool {
	next := func(s suffix) rune {
		letter, _ := utf8.DecodeRuneInString(s.text[len(begun):])
		return letter
	}
	slices.SortFunc(suffixes, func(a, b suffix) int { return int(next(a) - next(b)) })
	for len(suffixes) > 0 {
		letter, n := next(suffixes[0]), 1
		for n < len(suffixes) && next(suffixes[n]) == letter {
			n++
		}
		edged, holders := begun+string(letter), suffixes[:n]
		suffixes = suffixes[n:]

		scrap, starts := strings.CutPrefix(edged, edge)
		scrap, ends := strings.CutSuffix(scrap, edge)
		length := utf8.RuneCountInString(scrap)
		wholeWord, rare := starts && ends, length > shortScrap && n < manyWords
		if wholeWord || rare || length > longScrap {
			continue
		}
		if length > 0 && !yield(d.scrapPosting(scrap, starts, ends, holders)) {
			return false
		}
		if !ends && !d.scraps(edged, holders, yield) {
			return false
		}
	}
	return true
}

func (d *draft) scrapPosting(scrap string, starts, ends bool, holders []suffix) posting {
	if !starts && !ends {
		var rows rowSet
		for _, s := range holders {
			rows.add(s.word.members)
		}
		return posting{d.field.Name + anywhere, scrap, rows.bitmap()}
	}
	var members []uint32
	for _, s := range holders {
		members = append(members, s.word.members...)
	}
	slices.Sort(members)
	if starts {
		return posting{d.field.Name + atStart, scrap, roaring.BitmapOf(members...)}
	}
	return posting{d.field.Name + atEnd, scrap, roaring.BitmapOf(members...)}
}
