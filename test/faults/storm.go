package faults

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// Storm is a run of stories under faults. It ends when it has had enough of both, or at Limit.
type Storm struct {
	Seed    uint64
	Clients int
	Plot    Plot
	Uploads int
	Faults  int // not counting those of clients
	Limit   time.Duration
	// Lanes strike independently of each other.
	Lanes []Lane
}

// Lane is a series of faults. It deals its deck in an order that the seed decides, over and over.
type Lane struct {
	Pause time.Duration // between two faults, on average
	Deck  []Fault
}

// Fault strikes, and returns when it is over.
type Fault func(*Weather)

// Weather is what a lane's faults work with.
type Weather struct {
	*Site
	t    testing.TB
	dice *rand.Rand
	// starting keeps the database up while a replica starts, which would exit without it.
	starting *sync.Mutex
	// pending are effects that outlast their fault.
	pending *sync.WaitGroup
}

// Endure runs a storm, and returns when all its faults are over and all its stories have ended.
func (s *Site) Endure(t testing.TB, storm Storm) {
	ctx, calm := context.WithTimeout(context.Background(), storm.Limit)
	defer calm()
	var (
		running, pending sync.WaitGroup
		starting         sync.Mutex
		stories, uploads atomic.Int64
	)
	for range storm.Clients {
		running.Go(func() {
			for ctx.Err() == nil {
				story := s.Play(storm.Seed, int(stories.Add(1)), storm.Plot)
				if uploads.Add(int64(len(story.Files))) >= int64(storm.Uploads) && s.ServerFaults() >= storm.Faults {
					calm()
				}
			}
		})
	}
	for i, lane := range storm.Lanes {
		w := &Weather{Site: s, t: t, dice: rand.New(rand.NewPCG(storm.Seed, ^uint64(i))), starting: &starting, pending: &pending}
		running.Go(func() {
			defer calm() // also when a fault fails the test
			w.blow(ctx, lane)
		})
	}
	running.Wait()
	pending.Wait()
}

// ServerFaults counts the faults that were not a client's own.
func (s *Site) ServerFaults() (total int) {
	for fault, count := range s.Faults() {
		if !strings.HasPrefix(fault, "client") {
			total += count
		}
	}
	return total
}

func (w *Weather) blow(ctx context.Context, lane Lane) {
	for {
		for _, i := range w.dice.Perm(len(lane.Deck)) {
			select {
			case <-time.After(w.around(lane.Pause)):
				lane.Deck[i](w)
			case <-ctx.Done():
				return
			}
		}
	}
}

func (w *Weather) around(d time.Duration) time.Duration {
	return d/2 + time.Duration(w.dice.Int64N(int64(d)))
}

func (w *Weather) anyReplica() *rig.Replica { return w.Replicas[w.dice.IntN(len(w.Replicas))] }

func (w *Weather) start(replica *rig.Replica) {
	w.starting.Lock()
	defer w.starting.Unlock()
	replica.Start(w.t)
}

// Kill is kill -9 of a replica, and its restart.
func Kill(w *Weather) {
	replica := w.anyReplica()
	w.weigh(w.t, replica)
	replica.Kill()
	w.count("replica: kill -9")
	w.start(replica)
}

// Freeze stops a replica until its leases have run out and others have taken over.
func Freeze(w *Weather) {
	replica := w.anyReplica()
	replica.Signal(w.t, syscall.SIGSTOP)
	time.Sleep(4*time.Second + w.around(1500*time.Millisecond))
	replica.Signal(w.t, syscall.SIGCONT)
	w.count("replica: frozen past its leases")
}

// Roll restarts all replicas in turn, gracefully.
func Roll(w *Weather) {
	for _, replica := range w.Replicas {
		w.weigh(w.t, replica)
		if code := replica.Stop(); code != 0 {
			logs := replica.Logs()
			w.t.Errorf("a replica answered SIGTERM with exit code %d:\n%s", code, logs[max(0, len(logs)-kibibyte):])
		}
		w.start(replica)
	}
	w.count("replica: rolling restart")
}

// DropConnections resets every connection to the database.
func DropConnections(w *Weather) {
	w.starting.Lock()
	defer w.starting.Unlock()
	w.Link.Cut()
	w.count("PostgreSQL: connections dropped")
}

// RestartPostgres shuts the database down cleanly, and starts it again.
func RestartPostgres(w *Weather) { w.interruptPostgres("PostgreSQL: restart", w.Postgres.Stop) }

// CrashPostgres makes the database recover from its log.
func CrashPostgres(w *Weather) { w.interruptPostgres("PostgreSQL: crash", w.Postgres.Crash) }

func (w *Weather) interruptPostgres(fault string, stop func()) {
	w.starting.Lock()
	defer w.starting.Unlock()
	stop()
	require.NoError(w.t, w.Postgres.Resume(context.Background()))
	w.pool.Reset()
	// A pooler takes a moment to notice.
	require.Eventually(w.t, func() bool {
		conn, err := pgx.Connect(context.Background(), w.route)
		return err == nil && errors.Join(conn.Ping(context.Background()), conn.Close(context.Background())) == nil
	}, time.Minute, 20*time.Millisecond)
	w.count(fault)
}

// SilenceSubscribers takes the Notificaties API down for a moment.
func SilenceSubscribers(w *Weather) {
	w.Subscribers.Down(remote.Notificaties)
	time.Sleep(w.around(time.Second))
	w.Subscribers.Up(remote.Notificaties)
	w.count("Notificaties API: down")
}

// Purge aborts a multipart upload behind the gateway's back, as MinIO does after a day.
func Purge(w *Weather) {
	uploads, err := w.store.ListUploads(context.Background(), "")
	if err != nil || len(uploads) == 0 {
		return
	}
	upload := uploads[len(uploads)-1] // the newest, which is likely to be in use
	w.locked(func() { w.purged = append(w.purged, upload.Key) })
	if w.store.Abort(context.Background(), upload) == nil {
		w.count("store: multipart upload purged")
	}
	// A part that races with the abort leaves versitygw with half an upload, which it can never complete.
	w.S3.Add(services.Answer(http.StatusNotFound, "NoSuchUpload").When(func(call services.Call) bool {
		return call.Key == upload.Key && call.Operation != "AbortMultipartUpload" && call.URL.Query().Get("uploadId") == upload.ID
	}))
}
