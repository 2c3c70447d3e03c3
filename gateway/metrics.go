package gateway

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type requestMetrics struct {
	open           prometheus.Gauge
	requests       *prometheus.CounterVec
	seconds        *prometheus.HistogramVec
	received, sent prometheus.Counter
	shed           prometheus.Counter
}

// newRequestMetrics registers nothing with a nil registerer.
func newRequestMetrics(registerer prometheus.Registerer) *requestMetrics {
	register := promauto.With(registerer)
	return &requestMetrics{
		open: register.NewGauge(prometheus.GaugeOpts{
			Name: "sluis_http_requests_open", Help: "Requests being answered.",
		}),
		requests: register.NewCounterVec(prometheus.CounterOpts{
			Name: "sluis_http_requests_total", Help: "Requests answered.",
		}, []string{"method", "route", "status"}),
		seconds: register.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sluis_http_request_seconds", Help: "Time from a request's headers to the end of its answer.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 11),
		}, []string{"method", "route"}),
		received: register.NewCounter(prometheus.CounterOpts{
			Name: "sluis_http_received_bytes_total", Help: "Bytes of request bodies, counted when a request ends.",
		}),
		sent: register.NewCounter(prometheus.CounterOpts{
			Name: "sluis_http_sent_bytes_total", Help: "Bytes of response bodies, counted when a request ends.",
		}),
		shed: register.NewCounter(prometheus.CounterOpts{
			Name: "sluis_http_connections_shed_total", Help: "Connections that were closed because memory was short.",
		}),
	}
}

func (m *requestMetrics) record(e exchange) {
	m.requests.WithLabelValues(e.method, e.route, strconv.Itoa(e.status)).Inc()
	m.seconds.WithLabelValues(e.method, e.route).Observe(e.took.Seconds())
	m.received.Add(float64(e.received))
	m.sent.Add(float64(e.sent))
}
