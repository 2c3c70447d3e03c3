package client

import (
	"context"

	"github.com/cenkalti/backoff/v5"
)

// Retry repeats attempt, with growing pauses, while its error is [Temporary].
func (c *Client) Retry(ctx context.Context, attempt func() error) error {
	return c.persist(ctx, func() (bool, error) { return false, attempt() })
}

// persist is Retry for transfers: an attempt that got further than the one
// before it renews the allowance.
func (c *Client) persist(ctx context.Context, attempt func() (advanced bool, err error)) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = c.config.Pause
	for {
		again, err := backoff.Retry(ctx, func() (bool, error) {
			advanced, err := attempt()
			switch {
			case err != nil && !Temporary(err):
				return false, backoff.Permanent(err)
			case err != nil && advanced:
				return true, nil
			}
			return false, err
		}, backoff.WithBackOff(pauses), backoff.WithMaxTries(c.config.Attempts),
			backoff.WithMaxElapsedTime(0), backoff.WithNotify(c.config.OnRetry))
		if !again {
			return err
		}
	}
}
