package faults

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/sluis-gateway/sluis/test/rig"
)

// Door is a way to send a file.
type Door string

// The doors, with their variants.
const (
	Inline    Door = "inline"
	Parts     Door = "bestandsdelen"
	Tus       Door = "tus"
	Concat    Door = "tus concatenation"
	StagedPut Door = "staged by PUT"
	StagedTus Door = "staged by tus"
)

// Doors lists them all.
var Doors = []Door{Inline, Parts, Tus, Concat, StagedPut, StagedTus}

// Plot bounds what a story may do. What it leaves open, the seed decides.
type Plot struct {
	Door Door // of every file
	Size func(*rand.Rand) int
	// Plain is one file, sent and unlocked, without a twist or a wrong byte.
	Plain bool
	// Rough clients cut their requests, crawl, hang and lose patience.
	Rough bool
	// A Deserter leaves for good at the first failure.
	Deserter bool
}

// Sizes returns files that are mostly small. Of a thousand, so many need several
// parts, and so many more than one bestandsdeel.
func Sizes(large, huge int) func(*rand.Rand) int {
	return func(dice *rand.Rand) int {
		switch roll := dice.IntN(1000); {
		case roll < huge:
			return 64*mebibyte + 1 + dice.IntN(8*mebibyte)
		case roll < huge+large/4:
			return []int{5, 8, 10, 16}[dice.IntN(4)]*mebibyte + dice.IntN(3) - 1 // on the edge of a part
		case roll < huge+large:
			return 5*mebibyte + dice.IntN(13*mebibyte)
		}
		return 16 + int(math.Exp2(4+17*dice.Float64()))
	}
}

// Play tells story number n of a seed, and returns when it has ended.
func (s *Site) Play(seed uint64, n int, plot Plot) *Story {
	return s.tell(rand.NewPCG(seed, uint64(n)), n, plot)
}

// Retell is Play, but with the same story for every n.
func (s *Site) Retell(seed uint64, n int, plot Plot) *Story {
	return s.tell(rand.NewPCG(seed, 0), n, plot)
}

func (s *Site) tell(source rand.Source, n int, plot Plot) *Story {
	ctx, cancel := context.WithTimeout(context.Background(), storyTimeout)
	defer cancel()
	story := &Story{Name: fmt.Sprint("story-", n)}
	c := &client{
		Story: story, site: s, plot: plot, ctx: ctx, token: rig.Token(rig.Admin, story.Name),
		dice: rand.New(source), luck: rand.New(rand.NewPCG(source.Uint64(), 0)),
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		c.play()
	}()
	<-ended
	for _, file := range story.Files {
		file.data = nil
	}
	s.locked(func() { s.stories = append(s.stories, story) })
	return story
}

// sometimes is true in so many of a hundred stories that may have twists.
func (c *client) sometimes(percent int) bool { return c.dice.IntN(100) < percent && !c.plot.Plain }

func (c *client) play() {
	for more := true; more; more = c.sometimes(30) {
		c.chooseFile()
		c.chooseTwist()
		switch c.file.Door {
		case Inline:
			c.sendInline()
		case Parts:
			c.sendParts()
		case Tus, Concat:
			c.sendTus()
		case StagedPut, StagedTus:
			c.sendStaged()
		}
	}
	if c.sometimes(10) {
		c.delete()
		c.Owed = append(c.Owed, "destroy")
	}
}

func (c *client) chooseFile() {
	f := &File{Door: c.plot.Door, Size: c.plot.Size(c.dice), Offsets: map[string][]int{}}
	if f.Door == "" {
		f.Door = append(Doors, Tus, Parts)[c.dice.IntN(len(Doors)+2)]
		if f.Size > 64*mebibyte && c.sometimes(50) {
			f.Door = Parts
		}
	}
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], c.dice.Uint64())
	f.data = make([]byte, f.Size)
	_, _ = rand.NewChaCha8(seed).Read(f.data)
	f.Digest = sha256.Sum256(f.data)
	if c.file != nil {
		f.Earlier = c.file.Digest
	}
	c.file, c.Files = f, append(c.Files, f)
	c.note("file %s: %d bytes, %s", f.Digest, f.Size, f.Door)
}

// spoilt returns other bytes of the same length.
func spoilt(data []byte) []byte {
	other := slices.Clone(data)
	for i := 0; i < len(other); i += mebibyte {
		other[i]++
	}
	return other
}

func (c *client) chooseTwist() {
	switch c.twist = nil; {
	case c.sometimes(7):
		c.twist = c.revoke
	case c.sometimes(5):
		c.twist = c.end
	case c.sometimes(3) && c.file.Earlier == Digest{}:
		c.twist = c.withdraw
	case c.sometimes(40):
		c.twist = func() {}
	}
}

// midway is called by a door while the client still has something to do.
func (c *client) midway() {
	twist := c.twist
	if c.twist = nil; twist == nil {
		return
	}
	if c.URL != "" {
		c.look()
	}
	twist()
}

// revoke forces the lock open, after which the client carries on as if it did not know.
func (c *client) revoke() {
	if c.lock != "" {
		c.forceUnlock()
		c.file.Revoked = true
	}
}

// withdraw deletes a document that never had content, and carries on likewise.
func (c *client) withdraw() {
	if c.lock != "" {
		c.delete()
		c.file.Revoked = true
	}
}

func (c *client) delete() {
	c.Deleting = true
	if a := c.insist(call{method: http.MethodDelete, url: c.URL}); a.Status != http.StatusNotFound {
		c.want(a, http.StatusNoContent) // nginx repeats a DELETE without telling
	}
	c.Deleted = true
}

func (c *client) forceUnlock() {
	c.want(c.insist(call{method: http.MethodPost, url: c.URL + "/unlock", body: rig.Object{}}), http.StatusNoContent)
}

// document is what a story needs of the API's answer.
type document struct {
	URL           string
	Locked        bool
	Bestandsdelen []struct {
		URL, Lock string
		Omvang    int
	}
}

func (c *client) newDocument(fields rig.Object) rig.Object {
	all := c.site.NewDocument(rig.Object{"identificatie": c.Name})
	maps.Copy(all, fields)
	return all
}

// create makes the story's document. Its identificatie keeps a repeat from making another.
func (c *client) create(fields rig.Object) (d document) {
	a := c.insist(call{method: http.MethodPost, url: rig.Documents, body: c.newDocument(fields)})
	if a.unsure && a.code() == "identificatie-niet-uniek" {
		var page struct{ Results [1]document }
		c.decode(c.want(c.insist(call{method: http.MethodGet, url: rig.Documents + "?identificatie=" + c.Name}), http.StatusOK), &page)
		d = page.Results[0]
	} else {
		c.decode(c.want(a, http.StatusCreated), &d)
	}
	c.URL = d.URL
	return d
}

func (c *client) takeLock() {
	for {
		a := c.insist(call{method: http.MethodPost, url: c.URL + "/lock", body: rig.Object{}})
		if !a.unsure || a.code() != "existing-lock" {
			var taken struct{ Lock string }
			c.decode(c.want(a, http.StatusOK), &taken)
			c.lock = taken.Lock
			return
		}
		c.forceUnlock() // the answer with the lock ID was lost
	}
}

// update locks the document and changes it.
func (c *client) update(fields rig.Object) (d document) {
	c.takeLock()
	fields["lock"] = c.lock
	c.decode(c.want(c.insist(call{method: http.MethodPatch, url: c.URL, body: fields}), http.StatusOK), &d)
	c.Owed = append(c.Owed, "partial_update")
	return d
}

// announce leaves the document locked and waiting for the file.
func (c *client) announce() document {
	fields := rig.Object{"bestandsomvang": c.file.Size, "inhoud": nil}
	if c.URL != "" {
		return c.update(fields)
	}
	d := c.create(fields)
	for _, part := range d.Bestandsdelen {
		c.lock = part.Lock
	}
	return d
}

// prepare gets a lock for a door that does not need an announcement, and
// returns what to do once the file is attached.
func (c *client) prepare() (finish func()) {
	if c.URL == "" || c.sometimes(50) {
		c.announce()
		return c.unlock
	}
	c.takeLock()
	return func() {
		c.unlock()
		c.Owed = append(c.Owed, "update")
	}
}

func (c *client) unlock() {
	if c.lock == "" {
		return
	}
	a := c.insist(call{method: http.MethodPost, url: c.URL + "/unlock", body: rig.Object{"lock": c.lock}})
	// The standard has no repeatable unlock. The one that joins bestandsdelen is, since it may take long.
	if !a.unsure || a.code() != "incorrect-lock-id" || c.file.Door == Parts {
		c.want(a, http.StatusNoContent)
	}
	c.lock = ""
}

// complete notes that the client was told so, and sees for itself at once.
func (c *client) complete() {
	c.file.Complete = true
	c.look()
	if c.file.Revoked {
		c.end()
	}
}
