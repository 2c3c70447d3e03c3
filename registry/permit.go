package registry

import (
	"slices"
	"strings"
)

// authorise refuses a caller that has none of the scopes on this version.
func (d *Document) authorise(caller Caller, scopes ...Scope) error {
	if !caller.Sees(d.Publishable) {
		return errNoDocument
	}
	return permit(caller, d.Type, d.Level, scopes...)
}

// permit refuses a caller that has none of the scopes on documents of this type and level.
func permit(caller Caller, documentType string, level Level, scopes ...Scope) error {
	if slices.ContainsFunc(scopes, func(s Scope) bool { return caller.May(s, documentType, level) }) {
		return nil
	}
	return Forbidden("This needs " + scopeNames(scopes) + " for the document's informatieobjecttype and vertrouwelijkheidaanduiding.")
}

// needScope refuses a caller that has none of the scopes on any document.
func needScope(caller Caller, scopes ...Scope) error {
	if caller.HasScope(scopes...) {
		return nil
	}
	return Forbidden("This needs " + scopeNames(scopes) + ".")
}

func scopeNames(scopes []Scope) string {
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = string(scope)
	}
	return "the scope " + strings.Join(names, " or ")
}
