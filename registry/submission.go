package registry

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// Submission is the body of a request that creates or updates a document.
type Submission struct {
	// Read reads the body to its end. It streams inline content, if there is any, to
	// content, along with the members that came before. It returns all other members.
	Read func(content func(before Input, r io.Reader) error) (Input, error)
	// MaxContent bounds the size of inline content.
	MaxContent int64
}

// delivery is a Submission that has been read.
type delivery struct {
	input  Input
	inline *int64       // the size of the inline content, if there was any
	stage  *stage.Stage // holds that content, sealed
}

// receive reads a submission and stages its inline content. screen sees the
// members before the content: it names the organisation and says whether the
// request can still succeed. If not, the content is only measured.
func (r *Registry) receive(ctx context.Context, caller Caller, s Submission,
	screen func(before Input) (organisation string, hopeful bool, err error),
) (*delivery, error) {
	var (
		got delivery
		err error
	)
	got.input, err = s.Read(func(before Input, content io.Reader) error {
		organisation, hopeful, err := screen(before)
		if err != nil {
			return err
		}
		if !hopeful {
			size, err := io.Copy(io.Discard, content)
			got.inline = &size
			return err
		}
		return r.stageInline(ctx, caller, &got, organisation, content, s.MaxContent)
	})
	return &got, err
}

func (r *Registry) stageInline(ctx context.Context, caller Caller, got *delivery, organisation string, content io.Reader, atMost int64) error {
	intent := stage.Intent{Organisation: organisation, Uploader: caller.Uploader(), Size: stage.UnknownSize}
	if atMost == 0 {
		intent.Size = 0
	}
	st, err := r.stages.Receive(ctx, intent, content, atMost)
	if err == nil {
		got.stage, got.inline = &st, &st.Size
	}
	return err
}

// stageEmpty stores the empty file that a size of 0 stands for.
func (r *Registry) stageEmpty(ctx context.Context, caller Caller, got *delivery, v draft) error {
	if got.inline != nil || v.size == nil || *v.size != 0 {
		return nil
	}
	return r.stageInline(ctx, caller, got, v.meta.Organisation, http.NoBody, 0)
}

// dropOnError frees the staged content of a request that has failed.
func (r *Registry) dropOnError(ctx context.Context, got *delivery, err *error) {
	if *err == nil || got.stage == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := stage.Discard(ctx, r.pool, stage.Cancelled, got.stage.ID); err != nil {
		r.log.WarnContext(ctx, "refused content left to expire", "stage", got.stage.ID, "error", err)
	}
}

// draft is a version as a request describes it.
type draft struct {
	meta      Metadata
	size      *int64
	sizeSent  bool // also as null
	noContent bool // inhoud was sent as null or ""
}

// readDraft lays the form's members over base.
func readDraft(f *form, base Metadata, hasUsageRights bool) draft {
	v := draft{meta: base}
	v.meta.read(f, hasUsageRights)
	v.sizeSent = f.nullableCount("bestandsomvang", &v.size, 0, math.MaxInt64)
	if raw, sent := f.input.member("inhoud"); sent && !isBlank(raw) {
		f.fail("inhoud", "invalid", "This field must be a base64 string, or null.")
	} else {
		v.noContent = sent
	}
	return v
}

// checkSize compares the declared size with that of the content, if there is both.
func (v draft) checkSize(actual *int64) error {
	if actual == nil || !v.sizeSent || v.size != nil && *v.size == *actual {
		return nil
	}
	return Invalid(NonField, "file-size", fmt.Sprintf("The content has %d bytes, which is not the bestandsomvang.", *actual))
}

// duplicateFirst returns err, unless the identificatie is taken too: that is
// reported first. A request without other faults leaves it to the unique index.
func duplicateFirst(ctx context.Context, db stage.DB, id uuid.UUID, m Metadata, err error) error {
	if err == nil {
		return nil
	}
	var taken bool
	if err := db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM documents WHERE identification = $1 AND organisation = $2 AND id <> $3)`,
		m.Identification, m.Organisation, id).Scan(&taken); err != nil {
		return err
	}
	if taken {
		return errDuplicate
	}
	return err
}

// screenGrant refuses a type or level in input that is beyond the caller, whatever
// else is wrong with it. base stands in for what is not sent. It returns the type if one is.
func screenGrant(caller Caller, input Input, base Metadata, scopes ...Scope) (string, error) {
	f := newForm(input, true)
	var level string
	if f.choice("vertrouwelijkheidaanduiding", &level, required, levelNames...) {
		base.Level = Level(level)
	}
	var sent string
	if readType(f, &sent) {
		base.Type = sent
	}
	if base.Type == "" {
		return "", nil
	}
	return sent, permit(caller, base.Type, base.Level, scopes...)
}

// peek returns a text member of input, or fallback.
func peek(input Input, name, fallback string) string {
	newForm(input, true).text(name, &fallback, required, unlimited)
	return fallback
}
