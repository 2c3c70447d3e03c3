package telemetry

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// backlogTimeout keeps a database that is down from costing us the rest of a scrape.
const backlogTimeout = 3 * time.Second

// Watch adds the metrics that are read off the write path and the database at each scrape.
func (t *Telemetry) Watch(pool *pgxpool.Pool, stages *stage.Store, documents *registry.Registry) {
	t.Metrics.MustRegister(scrape(func(out samples) {
		out.writePath(stages)
		out.pool(pool.Stat())

		ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
		defer cancel()
		backlog, err := documents.Workload(ctx)
		out.flag("sluis_database_up", "Whether the database answered this scrape.", err == nil)
		if err != nil {
			t.log.Warn("cannot read the backlog", "error", err)
			return
		}
		out.backlog(backlog)
	}))
}

// scrape is a collector that describes nothing beforehand, so that registering it asks the database nothing.
type scrape func(samples)

func (scrape) Describe(chan<- *prometheus.Desc)       {}
func (s scrape) Collect(out chan<- prometheus.Metric) { s(out) }

type samples chan<- prometheus.Metric

func (out samples) writePath(stages *stage.Store) {
	stats := stages.Stats()
	out.gauge("sluis_transfers", "Requests that are sending file bytes now.", float64(stats.Transfers))
	out.gauge("sluis_buffer_bytes", "Upload buffers in use.", float64(stats.BufferedBytes))
	out.gauge("sluis_buffer_limit_bytes", "The budget for upload buffers.", float64(stages.Config().BufferBytes))
	out.counter("sluis_upload_bytes_total", "File bytes received, counted as they arrive.", float64(stats.ReceivedBytes))
	out.counter("sluis_swept_total", "Uploads that the sweep has cleaned up after.", float64(stats.Swept))
	out.counter("sluis_sweep_failures_total", "Clean-ups that failed and will be tried again.", float64(stats.SweepFailures))
	out.counter("sluis_unknown_objects_total", "Sightings of objects that the database does not know.", float64(stats.UnknownObjects))
	out.flag("sluis_sweep_blocked", "Whether deletion has stopped, because the bucket belongs to a later or another database.", stats.SweepBlocked)
}

func (out samples) pool(stat *pgxpool.Stat) {
	out.gauge("sluis_database_connections_busy", "Connections in use.", float64(stat.AcquiredConns()))
	out.gauge("sluis_database_connections_limit", "Size of the connection pool.", float64(stat.MaxConns()))
	out.counter("sluis_database_wait_seconds_total", "Time spent waiting for a connection.", stat.EmptyAcquireWaitTime().Seconds())
}

func (out samples) backlog(b registry.Workload) {
	out.gauge("sluis_open_uploads", "Unfinished uploads, of all replicas.", float64(b.OpenUploads))
	out.gauge("sluis_open_upload_bytes", "Bytes stored for those uploads.", float64(b.OpenBytes))
	out.gauge("sluis_sweep_lag_seconds", "How far the sweep is behind.", b.SweepLag)
	out.gauge("sluis_notifications", "Notifications that wait to be accepted.", float64(b.Notifications.Count))
	out.gauge("sluis_oldest_notification_seconds", "Age of the oldest of them.", b.Notifications.Oldest.Seconds())
	for _, jobs := range b.Jobs {
		labels := prometheus.Labels{"kind": jobs.Kind, "state": jobs.State}
		out.send("sluis_jobs", "Unfinished jobs, of all replicas.", prometheus.GaugeValue, float64(jobs.Count), labels)
		out.send("sluis_oldest_job_seconds", "Age of the oldest of those jobs.", prometheus.GaugeValue, jobs.Oldest, labels)
	}
}

func (out samples) gauge(name, help string, value float64) {
	out.send(name, help, prometheus.GaugeValue, value, nil)
}

func (out samples) counter(name, help string, value float64) {
	out.send(name, help, prometheus.CounterValue, value, nil)
}

func (out samples) flag(name, help string, set bool) {
	var value float64
	if set {
		value = 1
	}
	out.gauge(name, help, value)
}

func (out samples) send(name, help string, kind prometheus.ValueType, value float64, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value)
}
