// Package faults tries to break Sluis's promises. Clients play seeded stories
// against real gateways while faults strike, and write down what they sent and
// were told. A checker then holds that history against the database, the bucket
// and the notifications that arrived. Nothing here reaches into the gateway.
package faults

import (
	"crypto/sha256"
	"fmt"
)

// Digest is a SHA-256. The zero value stands for no content.
type Digest [sha256.Size]byte

func (d Digest) String() string {
	if d == (Digest{}) {
		return "no content"
	}
	return fmt.Sprintf("%x", d[:6])
}

// Story is what one client did with one document, and what it was told.
type Story struct {
	// Name is the document's identificatie, and the client's user ID.
	Name  string
	URL   string // empty until the client has learnt it
	Files []*File
	// Owed are the actions of acknowledged changes that subscribers must hear of.
	Owed []string
	// Deleting is set before the first DELETE is sent, and Deleted once one was acknowledged.
	Deleting, Deleted bool
	// Surprises are answers that no client should have to expect, whatever the faults.
	Surprises []string
	// Log has a line for each request.
	Log []string
}

// File is one attempt to give a document content.
type File struct {
	Door   Door
	Size   int
	Digest Digest

	// Offsets are those that the gateway reported, in order, by upload URL.
	Offsets map[string][]int
	// Complete says that the client was told so.
	Complete bool
	// Revoked says that the lock was gone before the client had done its part.
	Revoked bool
	// Intruded says that other bytes came with a wrong lock, after the right ones were accepted.
	Intruded bool
	// Overwritten says that other bytes were sent first, to be refused or replaced.
	Overwritten bool
	// Refusal is the answer that ended the upload against the client's will.
	Refusal *Refusal

	// Earlier is the content that the document had before.
	Earlier Digest
	// Before and After are what downloads gave before and after the file was complete.
	Before, After []Digest

	data []byte
}

// Refusal is a final answer.
type Refusal struct {
	Status int
	Code   string
}

// reportsLoss tells whether the gateway said that it no longer has bytes.
func (r Refusal) reportsLoss() bool {
	return r.Code == "gone" || r.Code == "incomplete-upload" || r.Code == "not_found"
}
