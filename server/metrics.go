package server

import (
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/version"
)

// requestSeconds belongs to the process. A route is a pattern and never a path, so no caller can add a label's value.
var requestSeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
	Name:    "muster_http_request_duration_seconds",
	Help:    "How long requests took, with the time for which they were held.",
	Buckets: []float64{.001, .005, .025, .1, .5, 2.5, 10, 60},
}, []string{"route", "code"})

var (
	buildGauge       = prometheus.NewDesc("muster_build_info", "Always 1.", []string{"version"}, nil)
	storeGauge       = prometheus.NewDesc("muster_store_failing", "1 while the store takes no commits.", nil, nil)
	quotaGauge       = prometheus.NewDesc("muster_store_quota_used_ratio", "How much of its quota the etcd that holds the store has used.", nil, nil)
	ownExpiresGauge  = prometheus.NewDesc("muster_service_certificate_expiry_timestamp_seconds", "When the service's own certificate ends.", nil, nil)
	processCollector = collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})
	goCollector      = collectors.NewGoCollector()
)

// scraped has room for all the members of a Raft cluster, whose certificates are read, and has the waiter that came first.
var scraped = roster.Page{Limit: 100}

// readings are the gauges of one scrape. Nothing is kept between scrapes, so a deleted cluster leaves no series.
type readings []prometheus.Metric

func (m *readings) add(gauge *prometheus.Desc, value float64, labels ...string) {
	*m = append(*m, prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...))
}

func (readings) Describe(chan<- *prometheus.Desc) {}

func (m readings) Collect(out chan<- prometheus.Metric) {
	for _, metric := range m {
		out <- metric
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (h *handlers) GetMetrics(w http.ResponseWriter, r *http.Request) {
	var m readings
	failing := h.steward.Failing() != nil
	for _, cluster := range h.reachable(r) {
		status, err := cluster.Status(r.Context(), scraped)
		if err == nil {
			m.addCluster(status, time.Now())
			m.addFindings(status.Spec.Name, h.withOwnFindings(views(status.Findings, findingView)))
		}
		// The scrape still succeeds, since it is what tells of the failure.
		failing = failing || errors.Is(err, steward.ErrStore)
	}
	m.add(storeGauge, oneIf(failing))
	if usage := h.quota.usage.Load(); usage != nil {
		m.add(quotaGauge, float64(usage.Bytes)/float64(usage.Quota))
	}
	registry := prometheus.NewRegistry()
	if len(caller(r).Clusters) == 0 {
		registry.MustRegister(requestSeconds, processCollector, goCollector)
		m.add(buildGauge, 1, version.String())
		if h.certificate != nil {
			if own, err := h.certificate(nil); err == nil {
				m.add(ownExpiresGauge, float64(own.Leaf.NotAfter.Unix()))
			}
		}
	}
	registry.MustRegister(m)
	w.Header().Set("Cache-Control", "no-store")
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}
