package registry

import (
	"errors"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/sluis-gateway/sluis/registry/postings"
)

const (
	defaultPageSize = 100
	maxPageSize     = 500
)

// PageJSON is the shape of one page of a list.
type PageJSON[T any] struct {
	Count    int64   `json:"count"`
	Next     *string `json:"next"`
	Previous *string `json:"previous"`
	Results  []T     `json:"results"`
}

var errNoPage = NotFound("There is no such page.")

// page is the part of a list that a request asks for.
type page struct{ number, size int64 }

func readPage(f *form) page {
	return page{
		// No list reaches this far, and an offset made of it cannot overflow.
		number: readPositive(f, "page", 1, 1<<40),
		size:   readPositive(f, "pageSize", defaultPageSize, maxPageSize),
	}
}

// readPositive reads a number of at least 1, and lowers it to ceiling.
func readPositive(f *form, name string, fallback, ceiling int64) int64 {
	var text string
	if !f.text(name, &text, nullable, maxFilterText) || text == "" {
		return fallback
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if n < 1 || errors.Is(err, strconv.ErrSyntax) {
		f.fail(name, "invalid", "This must be a whole number of at least 1.")
	}
	return min(n, ceiling)
}

func (p page) offset() int64 { return (p.number - 1) * p.size }

// within returns the page's stretch of a list of count results. Only the first page may be empty.
func (p page) within(count int64, order ordering) (postings.Stretch, error) {
	if p.number > 1 && p.offset() >= count {
		return postings.Stretch{}, errNoPage
	}
	return postings.Stretch{Order: order, Skip: p.offset(), Length: min(p.size, count-p.offset())}, nil
}

// open returns a PageJSON up to its results. The links lead to address, with the rest of the query as it was.
func (p page) open(count int64, address string, query url.Values) []byte {
	link := func(exists bool, number int64) *string {
		if !exists {
			return nil
		}
		other := url.Values{}
		maps.Copy(other, query)
		other.Set("page", strconv.FormatInt(number, 10))
		return new(address + "?" + other.Encode())
	}
	empty := encode(PageJSON[struct{}]{
		Count: count, Next: link(p.offset()+p.size < count, p.number+1), Previous: link(p.number > 1, p.number-1),
	})
	return []byte(strings.TrimSuffix(string(empty), "null}"))
}

// limit returns a clause that cuts a stretch out of the selection, and adds its arguments to s.
func (s *selection) limit(length, offset int64) string {
	return s.bind(` LIMIT $ OFFSET $`, length, offset)
}

// appendArray appends items as a JSON array.
func appendArray[T any](buf []byte, items []T, appendItem func([]byte, *T) []byte) []byte {
	buf = append(buf, '[')
	for i := range items {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = appendItem(buf, &items[i])
	}
	return append(buf, ']')
}
