package registry

import (
	"errors"
	"net/http"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// StatusChecksumMismatch is tus's status for bytes that differ from their digest.
const StatusChecksumMismatch = 460

var whyGone = map[stage.Reason]string{
	stage.Expired:        "The upload has expired.",
	stage.Replaced:       "Another upload has replaced this one.",
	stage.Revoked:        "The lock under which the upload began is gone.",
	stage.Cancelled:      "The upload was cancelled.",
	stage.Joined:         "The upload has been joined into another.",
	stage.Lost:           "The object store has lost bytes of this upload. Send the file again.",
	stage.DigestMismatch: "The bytes did not have the declared SHA-256. Send the file again.",
	stage.Deleted:        "The document has been deleted.",
}

// stageProblem words a refusal of the write path, or returns nil for any other error.
func stageProblem(err error) *Problem {
	if gone, ok := errors.AsType[*stage.GoneError](err); ok {
		return NewProblem(http.StatusGone, "gone", whyGone[gone.Reason])
	}
	switch {
	case errors.Is(err, stage.ErrGone):
		return NewProblem(http.StatusGone, "gone", "The upload is complete and takes no more bytes.")
	case errors.Is(err, stage.ErrNotFound):
		return NotFound("There is no such upload.")
	case errors.Is(err, stage.ErrTooLarge):
		return NewProblem(http.StatusRequestEntityTooLarge, "too-large",
			"The file is larger than its declared size or than the gateway's limit.")
	case errors.Is(err, stage.ErrQuota):
		return NewProblem(http.StatusTooManyRequests, "quota",
			"Too many uploads, or too many bytes, are open for this user. Finish or cancel some first.")
	case errors.Is(err, stage.ErrWrongSize):
		return Invalid(NonField, "file-size", "The number of bytes differs from the declared size.")
	case errors.Is(err, stage.ErrDigest):
		return NewProblem(StatusChecksumMismatch, "digest-mismatch", whyGone[stage.DigestMismatch])
	case errors.Is(err, stage.ErrBusy):
		return NewProblem(http.StatusServiceUnavailable, "busy", "Another request is working on this upload. Try again.")
	case errors.Is(err, stage.ErrCrowded):
		return NewProblem(http.StatusServiceUnavailable, "too-many-uploads",
			"The gateway has reached its limit of uploads at once. Try again later.")
	case errors.Is(err, stage.ErrStore):
		return Unavailable(nil)
	}
	return nil
}
