package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics counts requests for Prometheus. No label has a client's text, so clients cannot add series.
type metrics struct {
	http.Handler
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	underWay prometheus.Gauge
	warnings prometheus.Counter
}

func newMetrics(opts Options, certificate *certificate) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	if opts.Access != nil {
		add.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "portolan_token_file_broken", Help: "1 while the file of tokens has an error.",
		}, func() float64 {
			if opts.Access.Broken() != nil {
				return 1
			}
			return 0
		})
	}
	if certificate != nil {
		add.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "portolan_tls_expiry_timestamp_seconds", Help: "When the certificate in use expires.",
		}, func() float64 { return float64(certificate.pair.Load().Leaf.NotAfter.Unix()) })
	}
	return &metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "portolan_http_requests_total", Help: "Requests that have been answered.",
		}, []string{"api", "route", "status"}),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "portolan_http_request_duration_seconds", Help: "The time that it took to answer a request.",
			Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600},
		}, []string{"api", "route"}),
		underWay: add.NewGauge(prometheus.GaugeOpts{
			Name: "portolan_http_requests_in_flight", Help: "Requests that are being answered.",
		}),
		warnings: add.NewCounter(prometheus.CounterOpts{
			Name: "portolan_unfinished_changes_total", Help: "Changes whose STAC files, upload or post-publish hook failed.",
		}),
	}
}

func (m *metrics) count(e *exchange, took time.Duration) {
	m.requests.WithLabelValues(e.api, e.route, strconv.Itoa(e.status)).Inc()
	m.seconds.WithLabelValues(e.api, e.route).Observe(took.Seconds())
}
