package postings

import (
	"iter"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
)

// What a draft may take of memory, and roughly what its contents do while it is saved.
const (
	draftBytes  = 12 << 20
	termBytes   = 100
	letterBytes = 24
	memberBytes = 8
)

// A draft gathers the postings of one field in a block, or of as many rows as it has room for.
type draft struct {
	field       Field
	first, last int64 // seq
	terms       []*term
	byText      map[string]*term
	bytes       int
}

type term struct {
	text    string
	members []uint32
}

func newDraft(field Field, first int64) *draft {
	return &draft{field: field, first: first, byText: map[string]*term{}}
}

// endsBefore tells whether a row belongs in the next draft, and where that begins. It prefers
// round numbers, so that a change to one row leaves most postings of its block as they were.
func (d *draft) endsBefore(seq int64) (next int64, ends bool) {
	if round := seq - seq%4096; d.bytes > draftBytes && round > d.last {
		return round, true
	}
	return seq, d.bytes > 2*draftBytes
}

// add notes a value of a row.
func (d *draft) add(seq int64, value string) {
	member := uint32(uint16(seq))
	d.last = seq
	if !d.field.Text {
		d.note(value, member)
		return
	}
	for word := range words(value) {
		d.note(word, member)
		member += blockWidth
	}
}

func (d *draft) note(text string, member uint32) {
	t := d.byText[text]
	if t == nil {
		t = &term{text: strings.Clone(text)} // or it would keep its whole value in memory
		d.byText[t.text], d.terms = t, append(d.terms, t)
		d.bytes += termBytes + letterBytes*len(text)
	}
	t.members = append(t.members, member)
	d.bytes += memberBytes
}

type posting struct {
	field, term string
	members     *roaring.Bitmap
}

// postings yields those of the terms and, of a text, those of its scraps.
func (d *draft) postings() iter.Seq[posting] {
	return func(yield func(posting) bool) {
		for _, t := range d.terms {
			if !yield(posting{d.field.Name, t.text, roaring.BitmapOf(t.members...)}) {
				return
			}
		}
		if d.field.Text && yield(posting{d.field.Name + drafted, "", roaring.New()}) {
			d.scraps("", d.suffixes(), yield)
		}
	}
}
