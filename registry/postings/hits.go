package postings

import "github.com/RoaringBitmap/roaring/v2"

// hits holds the members of postings, by the first seq of their draft. All terms of a field share their drafts.
type hits map[int64]*roaring.Bitmap

func (h hits) add(first int64, members *roaring.Bitmap) { h.keep(first, members.Clone()) }

// addAmong adds those of members that others has too.
func (h hits) addAmong(others hits, first int64, members *roaring.Bitmap) {
	if others[first] != nil {
		h.keep(first, roaring.And(members, others[first]))
	}
}

func (h hits) keep(first int64, members *roaring.Bitmap) {
	if h[first] != nil {
		h[first].Or(members)
	} else {
		h[first] = members
	}
}

// move changes each member's position by some places.
func (h hits) move(places int) {
	for first, members := range h {
		h[first] = roaring.AddOffset64(members, int64(places)*blockWidth)
	}
}

func (h hits) count() (n int64) {
	for _, members := range h {
		n += Count(members)
	}
	return n
}

// rows returns the seq of the members, whatever their position.
func (h hits) rows() *roaring.Bitmap {
	rows := roaring.New()
	for first, members := range h {
		if !members.IsEmpty() && members.Maximum() >= blockWidth {
			var flat rowSet
			batch := make([]uint32, 1024)
			for all, n := members.ManyIterator(), len(batch); n == len(batch); {
				n = all.NextMany(batch)
				flat.add(batch[:n])
			}
			members = flat.bitmap()
		}
		rows.Or(roaring.AddOffset64(members, first-first%blockWidth))
	}
	return rows
}

// A rowSet gathers the rows of one block's members, and forgets their positions.
type rowSet [blockWidth / 64]uint64

func (s *rowSet) add(members []uint32) {
	for _, member := range members {
		s[member%blockWidth/64] |= 1 << (member % 64)
	}
}

func (s *rowSet) bitmap() *roaring.Bitmap { return roaring.FromDense(s[:], true) }
