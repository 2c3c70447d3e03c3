package auth

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/registry"
)

const maxNotificationBytes = 64 << 10

// Callback handles notifications about changed authorisations. It forgets all
// grants, and has announce tell the other replicas to do the same. It fetches
// nothing that a message names.
func (a *Authenticator) Callback(announce func(context.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if !a.isCallbackToken(c.Request) {
			problem.Write(c, registry.Forbidden("Send the callback token in the header Authorization."))
			return
		}
		var message struct {
			Channel string `json:"kanaal"`
		}
		body := http.MaxBytesReader(c.Writer, c.Request.Body, maxNotificationBytes)
		if err := json.NewDecoder(body).Decode(&message); err != nil {
			problem.Write(c, registry.NewProblem(http.StatusBadRequest, "parse_error",
				"The body must be a notification in JSON, of 64 KiB at most."))
			return
		}
		if message.Channel == "autorisaties" {
			a.ForgetGrants()
			if err := announce(c.Request.Context()); err != nil {
				problem.Write(c, err)
				return
			}
		}
		c.Status(http.StatusNoContent)
	}
}

// isCallbackToken takes the token with or without "Bearer", as a subscription replays whatever was typed into it.
func (a *Authenticator) isCallbackToken(r *http.Request) bool {
	sent := bearer(r)
	if sent == "" {
		sent = r.Header.Get("Authorization")
	}
	return sent != "" && slices.ContainsFunc(a.options.CallbackTokens, func(token string) bool {
		return subtle.ConstantTimeCompare([]byte(sent), []byte(token)) == 1
	})
}
