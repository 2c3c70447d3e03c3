package postings

import "github.com/RoaringBitmap/roaring/v2"

// blocks holds the members of postings, by the first seq of their block.
type blocks map[int64]*roaring.Bitmap

func (b blocks) add(first int64, members *roaring.Bitmap) {
	if b[first] == nil {
		b[first] = roaring.New()
	}
	b[first].Or(members)
}

// moveBack lowers each member's position by some places.
func (b blocks) moveBack(places int) {
	for first, block := range b {
		b[first] = roaring.AddOffset64(block, -int64(places)*blockWidth)
	}
}

func (b blocks) and(other blocks) {
	for first, block := range b {
		if other[first] == nil {
			delete(b, first)
			continue
		}
		block.And(other[first])
	}
}

// rows returns the seq of the members, whatever their position.
func (b blocks) rows() *roaring.Bitmap {
	rows := roaring.New()
	for first, block := range b {
		for next := block.NextValue(0); next >= 0; {
			from, atPosition := next-next%blockWidth, roaring.New()
			atPosition.AddRange(uint64(from), uint64(from+blockWidth))
			atPosition.And(block)
			rows.Or(roaring.AddOffset64(atPosition, first-from))
			next = block.NextValue(uint32(from + blockWidth))
		}
	}
	return rows
}
