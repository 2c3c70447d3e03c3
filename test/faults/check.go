package faults

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Promise is one of the eight, by its number in the manual.
type Promise int

// The promises. Service stands for all else that a client may expect: no 500, no undue refusal, an end.
const (
	Service Promise = iota
	BytesStay
	CompleteIsAttached
	ContentIsExact
	UnattachedIsHidden
	UncheckedBytesYield
	NoOrphans
	NotificationsFollowCommits
	MemoryIsBounded
)

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	Story   *Story // nil if it is nobody's
	What    string
}

func (v Violation) String() string {
	if v.Story == nil {
		return fmt.Sprintf("promise %d: %s", v.Promise, v.What)
	}
	log := v.Story.Log[max(0, len(v.Story.Log)-25):]
	return fmt.Sprintf("promise %d, %s: %s\n  %s", v.Promise, v.Story.Name, v.What, strings.Join(log, "\n  "))
}

// Verdict is what the checker found.
type Verdict struct {
	Violations []Violation
	Uploads    int
	Complete   int
	Bytes      int // of the complete uploads
	// Purged and Displaced uploads failed aloud, because the store dropped their
	// parts, or let a late part with refused bytes replace a good one.
	Purged, Displaced int
	Notifications     int
	PeakMemory        int64

	site *Site
}

// Uphold fails the test if a promise was broken.
func (v Verdict) Uphold(t testing.TB) {
	t.Helper()
	for _, violation := range v.Violations[:min(len(v.Violations), 10)] {
		t.Error(violation)
	}
	if len(v.Violations) > 0 {
		logs, err := os.CreateTemp("", "sluis-faults-*.log")
		require.NoError(t, err)
		defer logs.Close()
		_, err = logs.WriteString(v.site.Logs())
		require.NoError(t, err)
		t.Log("the logs of the replicas are in", logs.Name())
	}
	require.Zero(t, len(v.Violations), "violations")
}

type checker struct {
	Verdict
}

func (c *checker) unless(holds bool, promise Promise, story *Story, format string, args ...any) {
	if !holds {
		c.Violations = append(c.Violations, Violation{promise, story, fmt.Sprintf(format, args...)})
	}
}

// Check lets the site come to rest, for patience at most, and judges the stories that have ended.
func (s *Site) Check(t testing.TB, patience time.Duration) Verdict {
	t.Helper()
	c := &checker{Verdict{site: s}}
	s.settle(t, patience)
	documents := s.documents(t)
	purged, late := s.uploadersOf(t, &s.purged), s.uploadersOf(t, &s.late)
	for _, story := range s.Stories() {
		for _, surprise := range story.Surprises {
			c.unless(false, Service, story, "%s", surprise)
		}
		for _, file := range story.Files {
			c.checkHistory(story, file)
			c.checkRefusal(story, file, purged[story.Name], late[story.Name])
		}
		c.checkContents(story, documents[story.Name])
	}
	c.checkNotifications(documents)

	orphans := s.orphans(t)
	c.unless(len(orphans) == 0, NoOrphans, nil, "%d objects and multipart uploads belong to no document: %.500s", len(orphans), fmt.Sprint(orphans))
	c.unless(s.backlog(t) == "", Service, nil, "never came to rest: %s", s.backlog(t))

	for _, replica := range s.Replicas {
		s.weigh(t, replica)
		c.unless(s.buffered(t, replica) == 0, MemoryIsBounded, nil, "an idle replica still counts buffers against its budget")
		leak := s.leaked(t, replica)
		c.unless(leak == nil, MemoryIsBounded, nil, "an idle replica has a goroutine left in %s", leak)
	}
	c.PeakMemory = s.peak
	c.unless(s.peak <= bufferBytes+headroom || UnderRace, MemoryIsBounded, nil, "a replica held %d MiB", s.peak/mebibyte)
	return c.Verdict
}

// checkHistory judges a file by what its client was told.
func (c *checker) checkHistory(story *Story, f *File) {
	if c.Uploads++; f.Complete {
		c.Complete, c.Bytes = c.Complete+1, c.Bytes+f.Size
	}
	for url, offsets := range f.Offsets {
		c.unless(slices.IsSorted(offsets), BytesStay, story, "the offset of %s went back: %v", path.Base(url), offsets)
	}
	c.unless(!f.Revoked || !f.Complete, UnattachedIsHidden, story, "an upload was completed under a revoked lock")
	for _, seen := range f.Before {
		c.unless(seen == f.Earlier || seen == Digest{}, UnattachedIsHidden, story, "a download gave %s before it was attached", seen)
	}
	for _, seen := range f.After {
		if seen == f.Earlier || seen == (Digest{}) {
			c.unless(false, CompleteIsAttached, story, "told complete, yet a download did not give the file")
		} else {
			c.unless(seen == f.Digest, f.blame(ContentIsExact), story, "sent %s, downloaded %s", f.Digest, seen)
		}
	}
}

// blame names the narrower promise if an intruder's bytes may be the cause.
func (f *File) blame(promise Promise) Promise {
	if f.Intruded {
		return UncheckedBytesYield
	}
	return promise
}

// checkRefusal accepts a failed upload only if it failed aloud, for what the test did to its parts.
func (c *checker) checkRefusal(story *Story, f *File, purged, late bool) {
	switch {
	case f.Refusal == nil:
	case !f.Refusal.reportsLoss():
		c.unless(false, Service, story, "refused with %v", *f.Refusal)
	case purged:
		c.Purged++
	case late && f.Overwritten:
		c.Displaced++
	default:
		c.unless(false, f.blame(BytesStay), story, "bytes are gone that the store did not lose: %v", *f.Refusal)
	}
}

// checkContents reads every version's object back.
func (c *checker) checkContents(story *Story, d *storedDocument) {
	if d == nil {
		c.unless(story.URL == "" || story.Deleting, CompleteIsAttached, story, "the document is not in the database")
		return
	}
	c.unless(!story.Deleted, Service, story, "the document outlived its deletion")
	attached := map[Digest]bool{}
	for _, content := range d.Contents {
		digest, err := c.site.read(content.Key, content.Size)
		attached[digest] = true
		i := slices.IndexFunc(story.Files, func(f *File) bool { return f.Digest == digest })
		switch {
		case err != nil:
			c.unless(false, BytesStay, story, "an attached object is unreadable: %v", err)
		case i < 0:
			c.unless(false, ContentIsExact, story, "%s holds %s, which was never sent", content.Key, digest)
		default:
			c.unless(!story.Files[i].Revoked, UnattachedIsHidden, story, "%s was attached under a revoked lock", digest)
			c.unless(content.SHA256 == fmt.Sprintf("%x", digest[:]), ContentIsExact, story, "%s is on record as %q", digest, content.SHA256)
		}
	}
	for _, f := range story.Files {
		c.unless(!f.Complete || attached[f.Digest], CompleteIsAttached, story, "told complete, yet no version has %s", f.Digest)
	}
}

// checkNotifications demands one for each acknowledged change, and allows none without an audit entry.
func (c *checker) checkNotifications(documents map[string]*storedDocument) {
	type event struct {
		document, action string
		at               int64
	}
	repeats, heard := map[event]bool{}, map[string][]string{}
	for _, n := range c.site.Subscribers.Notifications() {
		if e := (event{path.Base(n.MainObject), n.Action, n.CreatedAt.UnixNano()}); !repeats[e] {
			repeats[e], heard[e.document] = true, append(heard[e.document], e.action)
		}
	}
	c.Notifications = len(repeats)

	for _, story := range c.site.Stories() {
		id, owed, d := path.Base(story.URL), story.Owed, documents[story.Name]
		if d != nil {
			id = d.ID
			c.unless(within(heard[id], d.Audited), NotificationsFollowCommits, story, "heard %v, but only %v were committed", heard[id], d.Audited)
		}
		if d != nil || slices.Contains(owed, "destroy") {
			owed = append([]string{"create"}, owed...)
		} else if story.Deleted {
			c.unless(heard[id] == nil, NotificationsFollowCommits, story, "heard %v of a document that was withdrawn", heard[id])
		}
		c.unless(within(owed, heard[id]), NotificationsFollowCommits, story, "%v were committed, but only %v heard", owed, heard[id])
		delete(heard, id)
	}
	for _, d := range documents {
		delete(heard, d.ID) // a test made it by hand
	}
	c.unless(len(heard) == 0, NotificationsFollowCommits, nil, "heard of documents that never existed: %v", heard)
}

// within tells whether all holds each of some, at least as often.
func within(some, all []string) bool {
	left := map[string]int{}
	for _, action := range all {
		left[action]++
	}
	for _, action := range some {
		if left[action]--; left[action] < 0 {
			return false
		}
	}
	return true
}

type storedDocument struct {
	Name, ID string
	Audited  []string
	Contents []struct {
		Key, SHA256 string
		Size        int64
	}
}

func (s *Site) documents(t testing.TB) map[string]*storedDocument {
	rows, _ := s.pool.Query(context.Background(), `
		SELECT identification, id::text, ARRAY (SELECT action FROM audit_entries WHERE document_id = d.id),
			(SELECT json_agg(json_build_object('key', key, 'size', size, 'sha256', encode(sha256, 'hex')))
			FROM contents WHERE document_id = d.id)
		FROM documents d`)
	all, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[storedDocument])
	require.NoError(t, err)
	byName := map[string]*storedDocument{}
	for _, d := range all {
		byName[d.Name] = d
	}
	return byName
}

// uploadersOf returns the stories to whose stages the keys belong.
func (s *Site) uploadersOf(t testing.TB, keys *[]string) map[string]bool {
	var stages []string
	s.locked(func() {
		for _, key := range *keys {
			stages = append(stages, strings.TrimSuffix(strings.Split(key, "/")[3], ".file"))
		}
	})
	stories := map[string]bool{}
	for _, uploader := range s.column(t, `SELECT uploader FROM stages WHERE id::text = ANY($1)`, stages) {
		stories[path.Base(uploader)] = true
	}
	return stories
}

func (s *Site) column(t testing.TB, query string, args ...any) []string {
	rows, _ := s.pool.Query(context.Background(), query, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return values
}

func (s *Site) read(key string, size int64) (digest Digest, err error) {
	object, err := s.store.Stat(context.Background(), key)
	if err != nil {
		return digest, err
	}
	if object.Size != size {
		return digest, fmt.Errorf("%s has %d bytes, not %d", key, object.Size, size)
	}
	body, err := s.store.Get(context.Background(), key, 0, size)
	if err != nil {
		return digest, err
	}
	defer body.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, body)
	return Digest(sum.Sum(nil)), err
}
