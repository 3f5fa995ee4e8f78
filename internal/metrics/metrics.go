// Package metrics holds what sekali tells Prometheus. Every label is a name from the configuration or from a fixed
// list, so no sender can add a series.
package metrics

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sekali/sekali/db"
)

// seconds spans a lone commit on a fast disk to the wait for a locked database.
var seconds = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5}

// Metrics is one service's registry.
type Metrics struct {
	registry    *prometheus.Registry
	callbacks   *prometheus.CounterVec
	unavailable *prometheus.CounterVec
	replies     *prometheus.HistogramVec
	commits     prometheus.Histogram
}

// New returns a registry that calls read at each scrape, for the figures that are kept elsewhere.
func New(read func(Report)) *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		callbacks: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sekali_callbacks_total", Help: "Callbacks, by the outcome they were answered with.",
		}, []string{"source", "outcome"}),
		unavailable: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sekali_callbacks_unavailable_total", Help: "Authentic callbacks that could not be stored, and were answered 503.",
		}, []string{"source"}),
		replies: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sekali_callback_reply_seconds", Help: "Time from a callback's last byte to its reply.", Buckets: seconds,
		}, []string{"source"}),
		commits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "sekali_commit_seconds", Help: "Time to run and sync one batch of writes.", Buckets: seconds,
		}),
	}
	m.registry.MustRegister(m.callbacks, m.unavailable, m.replies, m.commits, reader(read),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Handler answers a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 8})
}

// Committed records how long a commit took.
func (m *Metrics) Committed(took time.Duration) { m.commits.Observe(took.Seconds()) }

// A Source holds one source's series, found ahead of time so that a callback looks up no label.
type Source struct {
	outcomes    []prometheus.Counter
	unavailable prometheus.Counter
	replies     prometheus.Observer
}

// Source returns the series of a source, which start at zero and outlast a reload.
func (m *Metrics) Source(name string) *Source {
	s := &Source{unavailable: m.unavailable.WithLabelValues(name), replies: m.replies.WithLabelValues(name)}
	for _, outcome := range db.Outcomes {
		s.outcomes = append(s.outcomes, m.callbacks.WithLabelValues(name, string(outcome)))
	}
	return s
}

// Answered records a reply. One with no outcome is a 503, or answers something other than a callback.
func (s *Source) Answered(outcome db.Outcome, status int, took time.Duration) {
	if at := slices.Index(db.Outcomes, outcome); at >= 0 {
		s.outcomes[at].Inc()
	} else if status == http.StatusServiceUnavailable {
		s.unavailable.Inc()
	}
	s.replies.Observe(took.Seconds())
}
