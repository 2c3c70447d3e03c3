package registry

import (
	"context"
	"errors"

	"github.com/sluis-gateway/sluis/registry/remote"
)

// ObjectRelations are the objectinformatieobjecten. Each mirrors a link that the object's own API keeps.
var ObjectRelations = &Collection{
	Name: "objectinformatieobjecten", resource: "objectinformatieobject",
	table: "object_relations", columns: []string{"object", "object_type"},
	blank:   func() details { return new(ObjectRelation) },
	confirm: (*Registry).confirmRelation,
	filters: []filter{ofDocument, {name: "object", read: asURL, condition: `x.object = $`}},
}

// ObjectTypes are the values of objectType.
var ObjectTypes = []string{string(remote.Besluit), string(remote.Zaak), string(remote.Verzoek)}

// ObjectRelation ties a document to a zaak, besluit or verzoek.
type ObjectRelation struct {
	Object string `json:"object"`
	Type   string `json:"objectType"`
}

func (o *ObjectRelation) read(f *form) {
	f.url("object", &o.Object, required, 1000)
	f.choice("objectType", &o.Type, required, ObjectTypes...)
}

func (o *ObjectRelation) check() error  { return nil }
func (o *ObjectRelation) values() []any { return []any{o.Object, o.Type} }
func (o *ObjectRelation) label() string { return o.Object }

var errRelationExists = Invalid(NonField, "unique", "The document is related to this object already.")

// confirmRelation lets a relation come only after the link at its source has, and go only after that has gone.
func (r *Registry) confirmRelation(ctx context.Context, x *related, about details, action string) error {
	o := about.(*ObjectRelation)
	if action == actionCreate {
		if err := r.checkNewRelation(ctx, x, o); err != nil {
			return err
		}
	}
	linked, err := r.remote.Linked(ctx, remote.ObjectType(o.Type), o.Object, r.DocumentURL(x.document))
	switch {
	case err != nil:
		return r.blameRemote(ctx, err, Invalid(NonField, "relation-lookup-error",
			"The API of the "+o.Type+" could not be asked whether it links to the document."))
	case action == actionCreate && !linked:
		return Invalid(NonField, "inconsistent-relation", "The "+o.Type+" does not link to the document. Make that link first.")
	case action == actionDestroy && linked:
		return Invalid(NonField, "remote-relation-exists", "The "+o.Type+" still links to the document. Remove that link first.")
	}
	return nil
}

func (r *Registry) checkNewRelation(ctx context.Context, x *related, o *ObjectRelation) error {
	switch err := r.remote.CheckObject(ctx, remote.ObjectType(o.Type), o.Object); {
	case errors.Is(err, remote.ErrUnknownService):
		return r.blameRemote(ctx, err, Invalid("object", "bad-url", "This URL is not under an API that the gateway is configured to call."))
	case errors.Is(err, remote.ErrMalformed):
		return r.blameRemote(ctx, err, Invalid("object", "invalid-resource", "This URL does not lead to a "+o.Type+"."))
	case err != nil:
		return r.blameRemote(ctx, err, Invalid("object", "bad-url", "The API of the "+o.Type+" did not answer 200 for this URL."))
	}
	var exists bool
	err := r.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM object_relations WHERE object = $1 AND document_id = $2)`,
		o.Object, x.document).Scan(&exists)
	if exists {
		return errRelationExists
	}
	return err
}

// blameRemote logs why a relation was refused, because Open Zaak hides our answer from its own client.
func (r *Registry) blameRemote(ctx context.Context, cause error, refusal *Problem) error {
	r.log.WarnContext(ctx, "relation not confirmed by its API", "error", cause)
	return refusal.Because(cause)
}
