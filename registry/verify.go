package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const verifyBatch = 1000

// Flaw is a way in which database and bucket disagree.
type Flaw string

// The flaws of a document's file, and then those of an object that no document has.
const (
	Missing    Flaw = "missing"
	Altered    Flaw = "altered"
	Unreadable Flaw = "unreadable" // the store would not say

	Unreferenced Flaw = "unreferenced" // never deleted
	// Unattached objects belong to uploads that this database saw no end of. After
	// a restore they may be the files of newer documents, and the sweep will delete them.
	Unattached Flaw = "unattached"
)

// Finding is one flaw.
type Finding struct {
	Flaw     Flaw      `json:"flaw"`
	Key      string    `json:"key"`
	Document uuid.UUID `json:"document,omitzero"`
	Version  int       `json:"versie,omitzero"` // the one that brought the file
	Detail   string    `json:"detail,omitzero"`
}

// Volume is a number of files and their size.
type Volume struct{ Files, Bytes int64 }

// Verifier compares the database with the bucket. It changes neither, and may run beside replicas that do.
type Verifier struct {
	Pool   *pgxpool.Pool
	Bucket bucket.Bucket
	Stages *stage.Store

	Parallel  int
	SizesOnly bool
	// Found and Progress are never called at the same time.
	Found    func(Finding)
	Progress func(done, total Volume)

	mu sync.Mutex
}

type storedFile struct {
	document uuid.UUID
	version  int
	stage.Object
}

// Files checks the file of every version of every document. It returns how much
// it checked, and how many files have no recorded digest yet, so that only their size counted.
func (v *Verifier) Files(ctx context.Context) (done Volume, undigested int64, err error) {
	var total Volume
	err = v.Pool.QueryRow(ctx, `SELECT count(*), coalesce(sum(size), 0)::bigint FROM contents`).Scan(&total.Files, &total.Bytes)
	if err != nil {
		return done, 0, err
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(v.Parallel)
	for last := (storedFile{version: -1}); ; {
		var files []storedFile
		if files, err = v.filesAfter(running, last); len(files) == 0 {
			break
		}
		for _, file := range files {
			if last = file; file.SHA256 == nil {
				undigested++
			}
			group.Go(func() error {
				if err := v.checkFile(running, file); err != nil {
					return err
				}
				v.mu.Lock()
				defer v.mu.Unlock()
				done.Files, done.Bytes = done.Files+1, done.Bytes+file.Size
				v.Progress(done, total)
				return nil
			})
		}
	}
	if failure := group.Wait(); failure != nil {
		err = failure
	}
	return done, undigested, err
}

func (v *Verifier) filesAfter(ctx context.Context, last storedFile) ([]storedFile, error) {
	rows, _ := v.Pool.Query(ctx, `
		SELECT document_id, version, key, size, sha256 FROM contents
		WHERE (document_id, version) > ($1, $2) ORDER BY document_id, version LIMIT $3`, last.document, last.version, verifyBatch)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (f storedFile, err error) {
		err = row.Scan(&f.document, &f.version, &f.Key, &f.Size, &f.SHA256)
		return f, err
	})
}

func (v *Verifier) checkFile(ctx context.Context, file storedFile) error {
	flaw, detail := v.flawOf(ctx, file.Object)
	if flaw == "" {
		return nil
	}
	// The document may have been deleted since we read its row.
	var wanted bool
	err := v.Pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM contents WHERE document_id = $1 AND key = $2)`, file.document, file.Key).Scan(&wanted)
	if wanted {
		v.report(Finding{Flaw: flaw, Key: file.Key, Document: file.document, Version: file.version, Detail: detail})
	}
	return err
}

func (v *Verifier) flawOf(ctx context.Context, want stage.Object) (flaw Flaw, detail string) {
	stored, err := v.Bucket.Stat(ctx, want.Key)
	switch {
	case errors.Is(err, bucket.ErrNotFound):
		return Missing, ""
	case err != nil:
		return Unreadable, err.Error()
	case stored.Size != want.Size:
		return Altered, fmt.Sprintf("%d bytes, not %d", stored.Size, want.Size)
	case v.SizesOnly || want.SHA256 == nil:
		return "", ""
	}
	switch digest, err := v.Stages.Digest(ctx, want); {
	case err != nil:
		return Unreadable, err.Error()
	case !bytes.Equal(digest, want.SHA256):
		return Altered, fmt.Sprintf("SHA-256 %x, not %x", digest, want.SHA256)
	}
	return "", ""
}

func (v *Verifier) report(finding Finding) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Found(finding)
}

// Objects lists the bucket and reports what no document refers to. Objects of
// unfinished uploads are in order, unless the database was restored.
func (v *Verifier) Objects(ctx context.Context, restored bool) error {
	var keys []string
	for object, err := range v.Bucket.List(ctx, stage.KeyRoot, "") {
		if err != nil {
			return err
		}
		if keys = append(keys, object.Key); len(keys) == verifyBatch {
			if err := v.checkKeys(ctx, keys, restored); err != nil {
				return err
			}
			keys = keys[:0]
		}
	}
	if err := v.checkKeys(ctx, keys, restored); err != nil {
		return err
	}
	// Attached to nothing, and so out of the sweep's reach: a document's rows were deleted by hand.
	return v.reportKeys(ctx, Unreferenced, `
		SELECT object_key FROM stages s WHERE state = 'attached' AND NOT EXISTS (SELECT FROM contents WHERE key = s.object_key)`)
}

func (v *Verifier) checkKeys(ctx context.Context, keys []string, restored bool) error {
	unknown, err := v.Stages.Unknown(ctx, keys)
	for _, key := range unknown {
		v.report(Finding{Flaw: Unreferenced, Key: key})
	}
	if err != nil || !restored {
		return err
	}
	return v.reportKeys(ctx, Unattached, `
		SELECT key FROM unnest($1::text[]) key
		JOIN stages ON id = substring(key FROM '/documents/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})')::uuid
		WHERE state IN ('open', 'sealing', 'sealed')`, keys)
}

func (v *Verifier) reportKeys(ctx context.Context, flaw Flaw, query string, args ...any) error {
	var key string
	rows, _ := v.Pool.Query(ctx, query, args...)
	_, err := pgx.ForEachRow(rows, []any{&key}, func() error {
		v.report(Finding{Flaw: flaw, Key: key})
		return nil
	})
	return err
}
