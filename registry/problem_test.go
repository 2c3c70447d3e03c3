package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/remote"
)

func TestAsProblemHidesTheCauseAndKeepsIt(t *testing.T) {
	for cause, status := range map[error]int{
		errors.New("bug"):                        http.StatusInternalServerError,
		&pgconn.PgError{Code: "42601"}:           http.StatusInternalServerError,
		&pgconn.PgError{Code: "57P01"}:           http.StatusServiceUnavailable,
		&pgconn.PgError{Code: "40P01"}:           http.StatusServiceUnavailable,
		pgconn.ErrConnClosed:                     http.StatusServiceUnavailable,
		context.DeadlineExceeded:                 http.StatusServiceUnavailable,
		remote.ErrUnavailable:                    http.StatusServiceUnavailable,
		Forbidden("No.").Because(errors.New("")): http.StatusForbidden,
	} {
		problem := AsProblem(fmt.Errorf("internal text: %w", cause))
		require.Equal(t, status, problem.Status, cause)
		require.ErrorIs(t, problem, cause)
		require.NotContains(t, problem.Detail, "internal text")
	}
}
