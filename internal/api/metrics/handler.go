// Package metrics serves a manager's /metrics in Prometheus's text format. A scrape reads
// what the manager has published, and sends nothing to the fabric.
package metrics

import (
	"bufio"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"weft/internal/api"
	"weft/internal/api/share"
	"weft/internal/sm"
)

// maxScrapes may run at once. Each takes a core from the manager.
const maxScrapes = 4

type handler struct {
	manager  *sm.Manager
	registry *prometheus.Registry
	scrapes  *share.Places
}

// New is best called before the manager runs, so that every sweep is counted.
func New(manager *sm.Manager, backend api.Backend) http.Handler {
	h := &handler{manager: manager, registry: prometheus.NewRegistry(), scrapes: share.NewPlaces(maxScrapes)}
	h.registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), &collector{manager, backend},
	)
	manager.Watch(newSweeps(h.registry).record)
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.scrapes.Serve(w, r, func(r *http.Request) { h.scrape(w, r) }) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, strconv.Itoa(maxScrapes)+" scrapes are already under way", http.StatusServiceUnavailable)
	}
}

func (h *handler) scrape(w http.ResponseWriter, r *http.Request) {
	families, err := h.registry.Gather()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Vary", "Accept-Encoding")
	var body io.Writer = w
	if acceptsGzip(r.Header.Get("Accept-Encoding")) {
		w.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		defer packer.Close()
		body = packer
	}
	// An error in writing means that the client has gone, and there is nobody to tell.
	out := bufio.NewWriterSize(body, 64<<10)
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(out, family)
	}
	if view := shownView(h.manager); view != nil {
		writePorts(out, view.Snapshot, h.manager.Settings().NodeNames, h.manager.Counters())
	}
	_ = out.Flush()
}

func acceptsGzip(header string) bool {
	for offer := range strings.SplitSeq(header, ",") {
		coding, weight, _ := strings.Cut(strings.ReplaceAll(offer, " ", ""), ";q=")
		if q, err := strconv.ParseFloat(weight, 64); strings.EqualFold(coding, "gzip") && (err != nil || q > 0) {
			return true
		}
	}
	return false
}
