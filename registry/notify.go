package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/sluis-gateway/sluis/registry/remote"
)

// Notifications wait in a table of their own, because jobs have no order and a killed replica's jobs lie idle for
// long. Only a document's oldest notification can be claimed, by one sender at a time, and it is deleted once it has
// been accepted. Jobs merely set senders going: one with each change, and one now and then for what is overdue.
const (
	queueNotifications = "notifications"
	senders            = 8
	resendInterval     = 3 * time.Second
	// senderShift ends a job well before River would time it out. The next one carries on.
	senderShift = 20 * time.Second
	sendTimeout = 10 * time.Second
	sendLease   = sendTimeout + 5*time.Second
	// Nothing is ever given up: pauses double up to these.
	longestPause         = time.Minute
	longestRejectedPause = 15 * time.Minute
)

// Notice is a change that subscribers must hear of.
type Notice struct {
	Document     uuid.UUID `json:"document"`
	Resource     string    `json:"resource"`
	ResourceURL  string    `json:"resourceUrl"`
	Action       string    `json:"action"`
	Organisation string    `json:"organisation"`
	Type         string    `json:"type"`
	Level        Level     `json:"level"`
}

// notify announces a change if tx commits. tx must hold the document, which is what puts its notifications in order.
func (r *Registry) notify(ctx context.Context, tx pgx.Tx, n Notice) error {
	if !r.remote.Has(remote.Notificaties) {
		return nil
	}
	notice, err := json.Marshal(n)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO notifications (document_id, notice) VALUES ($1, $2)`, n.Document, string(notice))
	if err == nil {
		_, err = r.jobs.InsertTx(ctx, tx, sendArgs{}, nil)
	}
	return err
}

// Backlog describes the notifications that are waiting to be accepted.
type Backlog struct {
	Count  int64
	Oldest time.Duration
}

// NotificationBacklog tells how far behind the notifications are.
func (r *Registry) NotificationBacklog(ctx context.Context) (Backlog, error) {
	var b Backlog
	err := r.pool.QueryRow(ctx, `SELECT count(*), coalesce(clock_timestamp() - min(created_at), '0') FROM notifications`).
		Scan(&b.Count, &b.Oldest)
	return b, err
}

type sendArgs struct{}

func (sendArgs) Kind() string { return "send_notifications" }

func (sendArgs) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: queueNotifications} }

type channelArgs struct{}

func (channelArgs) Kind() string { return "register_channel" }

func (channelArgs) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: queueNotifications, MaxAttempts: 7}
}

// addNotificationJobs adds nothing without a Notificaties API.
func (r *Registry) addNotificationJobs(config *river.Config) {
	if !r.remote.Has(remote.Notificaties) {
		return
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[sendArgs]) error {
		return r.sendNotifications(ctx)
	}))
	// Nobody can subscribe until the kanaal exists, so it does not wait for the first notification.
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[channelArgs]) error {
		return r.remote.RegisterChannel(ctx)
	}))
	config.Queues[queueNotifications] = river.QueueConfig{MaxWorkers: senders}
	config.PeriodicJobs = append(config.PeriodicJobs, periodically(resendInterval, sendArgs{}), periodically(time.Hour, channelArgs{}))
}

// claim is a notification that one sender has leased.
type claim struct {
	seq       int64
	attempts  int
	createdAt time.Time
	notice    Notice
}

// sendNotifications sends what is due, until nothing is or the Notificaties API fails.
func (r *Registry) sendNotifications(ctx context.Context) error {
	// This job does the work of those behind it, which in a bulk import come faster than River hands them out.
	waiting := river.NewJobDeleteManyParams().Queues(queueNotifications).Kinds(sendArgs{}.Kind()).
		States(rivertype.JobStateAvailable).First(1000)
	if _, err := r.jobs.JobDeleteMany(ctx, waiting); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < senderShift && ctx.Err() == nil; {
		if more, err := r.sendNext(ctx); err != nil || !more {
			return err
		}
	}
	return nil
}

func (r *Registry) sendNext(ctx context.Context) (more bool, err error) {
	// A shutdown interrupts the call, but not the bookkeeping around it.
	books, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendLease)
	defer cancel()

	var c claim
	err = r.pool.QueryRow(books, `
		UPDATE notifications SET attempts = attempts + 1, due_at = now() + make_interval(secs => $1)
		WHERE seq = (
			SELECT seq FROM notifications n
			WHERE due_at <= now() AND seq = (SELECT min(seq) FROM notifications WHERE document_id = n.document_id)
			ORDER BY due_at, seq LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING seq, attempts, created_at, notice`, sendLease.Seconds()).Scan(&c.seq, &c.attempts, &c.createdAt, &c.notice)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}

	failure := r.publish(ctx, c)
	if failure == nil {
		_, err = r.pool.Exec(books, `DELETE FROM notifications WHERE seq = $1`, c.seq)
		return true, err
	}
	rejected, pause := errors.Is(failure, remote.ErrRejected), time.Second<<min(c.attempts-1, 10)
	if rejected {
		pause = min(pause, longestRejectedPause)
	} else {
		pause = min(pause, longestPause)
	}
	r.log.WarnContext(ctx, "notification postponed",
		"document", c.notice.Document, "attempts", c.attempts, "pause", pause, "error", failure)
	// Those behind it wait as well, so that claims do not keep stepping over them.
	_, err = r.pool.Exec(books, `
		UPDATE notifications SET due_at = now() + make_interval(secs => $4)
		WHERE document_id = $1 AND EXISTS (SELECT FROM notifications WHERE seq = $2 AND attempts = $3)`,
		c.notice.Document, c.seq, c.attempts, pause.Seconds())
	return rejected || errors.Is(failure, errNoCatalogus), err
}

var errNoCatalogus = errors.New("cannot tell the type's catalogus")

func (r *Registry) publish(ctx context.Context, c claim) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()

	n := c.notice
	traits := map[string]string{
		remote.TraitOrganisation: n.Organisation, remote.TraitType: n.Type, remote.TraitLevel: string(n.Level),
	}
	// Subscribers filter on the catalogus, so it is worth waiting for. A type that is gone for good has none.
	switch documentType, err := r.remote.DocumentType(ctx, n.Type); {
	case err == nil:
		traits[remote.TraitCatalogus] = documentType.Catalogus
	case errors.Is(err, remote.ErrUnavailable), ctx.Err() != nil:
		return fmt.Errorf("%w: %w", errNoCatalogus, err)
	}
	return r.remote.Publish(ctx, remote.Notification{
		MainObject: r.DocumentURL(n.Document), Resource: n.Resource, ResourceURL: n.ResourceURL,
		Action: n.Action, CreatedAt: c.createdAt.UTC(), Traits: traits,
	})
}
