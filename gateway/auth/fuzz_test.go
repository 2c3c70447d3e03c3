package auth_test

import (
	"encoding/base64"
	"fmt"
	"testing"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

// FuzzClientToken signs what it makes up, or nothing would get past the signature.
func FuzzClientToken(f *testing.F) {
	for _, user := range []string{`"Zoë"`, `1e3`, `null`, `"\u0000"`, `{}`} {
		f.Add(fmt.Sprintf(`{"client_id":"portal","exp":99999999999,"user_id":%s,"user_representation":"a"}`, user), "ge\xebxporteerd")
	}
	a, encode := authenticator(ours), base64.RawURLEncoding.EncodeToString
	f.Fuzz(func(t *testing.T, payload, note string) {
		unsigned := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(payload))
		_, _, err := a.Any(t.Context(), request(unsigned+".AAAA"))
		require.NotEmpty(t, refusal(t, err))

		signature, err := jwt.SigningMethodHS256.Sign(unsigned, []byte(ours))
		require.NoError(t, err)
		r := request(unsigned + "." + encode(signature))
		r.Header.Set("X-Audit-Toelichting", note)
		if caller, err := a.Client(t.Context(), r); refusal(t, err) == "" {
			require.Equal(t, "portal", caller.ClientID)
			require.True(t, utf8.ValidString(caller.UserID) && utf8.ValidString(caller.UserName) && utf8.ValidString(caller.AuditNote))
			require.NotContains(t, caller.UserID+caller.UserName, "\x00")
		}
	})
}
