package registry

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGrantsMatchOnScopeTypeAndLevelTogether(t *testing.T) {
	caller := Caller{Grants: []Grant{
		{Scopes: []Scope{ScopeRead}, Type: "letter", MaxLevel: "geheim"},
		{Scopes: []Scope{ScopeUpdate}, Type: "letter", MaxLevel: "intern"},
		{Scopes: []Scope{ScopeLock}, Type: "letter", MaxLevel: "misspelt"},
	}}
	require.True(t, caller.May(ScopeRead, "letter", "geheim"))
	require.True(t, caller.May(ScopeUpdate, "letter", "openbaar"))
	require.False(t, caller.May(ScopeUpdate, "letter", "geheim"))
	require.False(t, caller.May(ScopeRead, "letter", "zeer_geheim"))
	require.False(t, caller.May(ScopeRead, "letter", ""))
	require.False(t, caller.May(ScopeRead, "photo", "openbaar"))
	require.False(t, caller.May(ScopeLock, "letter", "openbaar"))
	require.True(t, caller.HasScope(ScopeDelete, ScopeUpdate))
	require.False(t, caller.HasScope(ScopeDelete))
}

func TestAnAuditGrantWithoutTypeOrLevelHoldsForAny(t *testing.T) {
	caller := Caller{Grants: []Grant{{Scopes: []Scope{ScopeAudit, ScopeRead}}}}
	require.True(t, caller.auditing("letter").May(ScopeAudit, "letter", "zeer_geheim"))
	require.False(t, caller.May(ScopeRead, "letter", "openbaar"))
}

func TestUploadersDoNotCollide(t *testing.T) {
	require.NotEqual(t, Caller{ClientID: "a/b", UserID: "c"}.Uploader(), Caller{ClientID: "a", UserID: "b/c"}.Uploader())
}
