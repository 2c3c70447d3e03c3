package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const (
	// maxPut is the largest file for which a PUT is offered. It cannot be resumed.
	maxPut     = 100 << 20
	putPath    = "/objects/"
	putPurpose = "put"
)

// Stage tells a device how to send the file that it has staged.
type Stage struct {
	ExpiresAt time.Time  `json:"expiresAt"`
	Tus       StageTus   `json:"tus"`
	Put       *SignedPut `json:"put,omitempty"`
}

// StageTus is the resumable way in.
type StageTus struct {
	Endpoint string `json:"endpoint"`
	Token    string `json:"token"`
}

// SignedPut allows one write of exactly the staged bytes.
type SignedPut struct {
	URL       string            `json:"url"`
	Headers   map[string]string `json:"headers"`
	ExpiresAt time.Time         `json:"expiresAt"`
}

func stageHandle(c *gin.Context) (uuid.UUID, error) {
	handle, err := uuid.Parse(c.Param("uuid"))
	if err != nil {
		return handle, registry.NotFound("A stage is named by a UUID of the client's choosing.")
	}
	return handle, nil
}

func (a api) stage(c *gin.Context, caller registry.Caller, input registry.Input) error {
	handle, err := stageHandle(c)
	if err != nil {
		return err
	}
	u, err := a.Registry.Stage(c.Request.Context(), caller, handle, input)
	if err != nil {
		return err
	}
	st := u.Stage
	ticket := registry.Ticket{Caller: caller, Stage: st.ID}
	answer := Stage{
		ExpiresAt: st.ExpiresAt.UTC(),
		Tus:       StageTus{Endpoint: a.endpoint(ticket), Token: a.Auth.Delegate(ticket, st.ExpiresAt)},
	}
	// Signatures count in whole seconds.
	if life := min(linkLife, time.Until(st.ExpiresAt)).Truncate(time.Second); st.Size <= maxPut && life > 0 {
		put := &SignedPut{Headers: map[string]string{}, ExpiresAt: time.Now().Truncate(time.Second).Add(life).UTC()}
		if a.Signer == nil {
			put.URL = a.PublicURL + Root + putPath + a.Auth.SignLink(putPurpose, st.ID.String(), life)
		} else if put.URL, put.Headers, err = a.Signer.SignPut(c.Request.Context(), st.SignedKey(), st.Size, st.Expected, life); err != nil {
			return registry.Unavailable(err)
		}
		answer.Put = put
	}
	c.JSON(http.StatusOK, answer)
	return nil
}

// putObject answers a signed PUT as S3 would.
func (a api) putObject(c *gin.Context) error {
	subject, err := a.Auth.VerifyLink(putPurpose, c.Param("link"))
	if err != nil {
		return err
	}
	id, err := uuid.Parse(subject)
	if err != nil {
		return err
	}
	body := stage.Chunk{Body: request.Reader(c.Request.Body), Length: c.Request.ContentLength, Interrupt: request.Interrupter(c)}
	switch err := a.Stages.Put(c.Request.Context(), id, body); {
	case errors.Is(err, stage.ErrClosed):
		return registry.NewProblem(http.StatusPreconditionFailed, "object-exists", "The file has arrived already. Attach it.")
	case errors.Is(err, stage.ErrWrongSize):
		return registry.NewProblem(http.StatusForbidden, "file-size", "The link is for another Content-Length.")
	case errors.Is(err, stage.ErrDigest):
		return registry.NewProblem(http.StatusBadRequest, "digest-mismatch", "The bytes do not have the staged SHA-256.")
	case err != nil:
		return err
	}
	c.Status(http.StatusOK)
	return nil
}

func (a api) attach(c *gin.Context, caller registry.Caller, input registry.Input) error {
	handle, err := stageHandle(c)
	if err != nil {
		return err
	}
	d, err := a.Registry.Attach(c.Request.Context(), caller, handle, input)
	if err != nil {
		return err
	}
	c.Data(http.StatusOK, gin.MIMEJSON, a.Registry.AppendDocument(nil, d, caller))
	return nil
}
