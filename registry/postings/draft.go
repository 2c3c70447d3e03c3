package postings

import (
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
)

// everyRow is a field, and its term, that all rows have.
const everyRow = "*"

// A draft is saved when it takes about this many bytes of memory.
const (
	draftBytes   = 16 << 20
	postingBytes = 300
	memberBytes  = 2
)

// A draft gathers the postings of a block, or as many of them as it has room for.
type draft struct {
	texts    []string
	postings []posting
	byName   map[postingName]*roaring.Bitmap
	bytes    int
}

type postingName struct{ field, where, term string }

type posting struct {
	postingName
	members *roaring.Bitmap
}

func newDraft(texts []string) *draft {
	return &draft{texts: texts, byName: map[postingName]*roaring.Bitmap{}}
}

func (d *draft) full() bool { return d.bytes > draftBytes }

// add notes what the row at an offset into the block has in a field.
func (d *draft) add(offset uint32, field, text string) {
	d.post(postingName{field: everyRow, term: everyRow}, offset)
	if !slices.Contains(d.texts, field) {
		d.post(postingName{field: field, term: text}, offset)
		return
	}
	positioned := offset
	for word := range words(text) {
		d.post(postingName{field: field, term: word}, positioned)
		for scrap, where := range scraps(word) {
			if where == anywhere { // sought only by itself, so it can do without a position
				d.post(postingName{field, where, scrap}, offset)
			} else {
				d.post(postingName{field, where, scrap}, positioned)
			}
		}
		positioned += blockWidth
	}
}

func (d *draft) post(name postingName, member uint32) {
	members := d.byName[name]
	if members == nil {
		name.term = strings.Clone(name.term) // or it would keep its whole text in memory
		members = roaring.New()
		d.byName[name], d.postings = members, append(d.postings, posting{name, members})
		d.bytes += postingBytes
	}
	if members.CheckedAdd(member) {
		d.bytes += memberBytes
	}
}
