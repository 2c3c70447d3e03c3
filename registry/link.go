package registry

import (
	"context"
	"math"
	"net/http"

	"github.com/google/uuid"
)

// Link names the one file that a download link is for.
type Link struct {
	Document uuid.UUID
	Version  int64
}

// IssueLink checks a request for a download link. It returns what the link should
// stand for and that file, which the caller closes.
func (r *Registry) IssueLink(ctx context.Context, caller Caller, input Input) (Link, *File, error) {
	if err := needScope(caller, ScopeRead); err != nil {
		return Link{}, nil, err
	}
	query := VersionQuery{withObject: true}
	f := newForm(input, false)
	id := r.readDocumentID(f)
	f.nullableCount("versie", &query.Version, 1, math.MaxInt32)
	if err := f.err(); err != nil {
		return Link{}, nil, err
	}
	d, err := r.Get(ctx, caller, id, query)
	if err != nil {
		return Link{}, nil, err
	}
	if !d.HasFile() {
		return Link{}, nil, NewProblem(http.StatusConflict, "no-content", "This version of the document has no content, or not yet.")
	}
	file, err := r.openFile(ctx, d)
	return Link{id, int64(d.Version)}, file, err
}

// FollowLink returns the file of a link that IssueLink allowed. The caller closes it.
func (r *Registry) FollowLink(ctx context.Context, link Link) (*File, error) {
	d, _, err := r.findVersion(ctx, link.Document, VersionQuery{Version: &link.Version, withObject: true})
	if err != nil {
		return nil, err
	}
	return r.openFile(ctx, d)
}
