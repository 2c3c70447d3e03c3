package request

import (
	"context"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/sluis-gateway/sluis/registry"
)

// A JSON body is held in memory. Each request may hold a little; what goes beyond
// that comes out of one allowance for the process.
const (
	roomStep   = 16 << 10
	sharedRoom = 32 << 20
)

var (
	room      = semaphore.NewWeighted(sharedRoom)
	errNoRoom = registry.NewProblem(http.StatusServiceUnavailable, "too-many-large-bodies",
		"The gateway is reading too many large JSON bodies at once. Try again.")
)

// Room returns the function that lets a request hold size bytes of JSON until ctx ends.
func Room(ctx context.Context) func(size int) error {
	granted := roomStep
	return func(size int) error {
		for ; granted < size; granted += roomStep {
			if !room.TryAcquire(roomStep) {
				return errNoRoom
			}
			context.AfterFunc(ctx, func() { room.Release(roomStep) })
		}
		return nil
	}
}

// heldBody collects a body, as far as there is room for it.
type heldBody struct {
	text []byte
	fit  func(size int) error
}

func (b *heldBody) Write(p []byte) (int, error) {
	if err := b.fit(len(b.text) + len(p)); err != nil {
		return 0, err
	}
	b.text = append(b.text, p...)
	return len(p), nil
}
