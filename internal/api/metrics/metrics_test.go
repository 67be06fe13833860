package metrics_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"weft/internal/api/metrics"
	"weft/internal/api/operate"
	"weft/internal/api/share"
	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/perf"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/internal/watch"
	"weft/test/expect"
	"weft/test/rig"
)

const (
	rulesFile     = "../../../contrib/prometheus/weft.rules.yml"
	dashboardFile = "../../../contrib/grafana/weft.json"
	manualFile    = "../../../docs/metrics.md"
)

func fullScrape(t *testing.T) (text string) {
	eventful(t, func(_ *testing.T, s *site) { text = s.scrape("").Body.String() })
	return text
}

func wantLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(text) {
			t.Errorf("no line matches %s", pattern)
		}
	}
}

func TestWhatHappenedShows(t *testing.T) {
	wantLines(t, fullScrape(t),
		`weft_manager_state{state="master"} 1`, `weft_subnet_up 1`, `weft_switches 6`, `weft_hosts 8`, `weft_vports{state="active"} 0`, `weft_links 15`,
		`weft_routing_info{engine="auto"} 1`, `weft_sweeps_total{routes="new"} [1-9]`, `weft_repair_duration_seconds_count 1`,
		`weft_links_in_condition{condition="down"} 1`, `weft_links_in_condition{condition="slow"} 1`, `weft_alarms{code="throttled-link"} 1`,
		`weft_sa_responses_total{attribute="ClassPortInfo",outcome="ok"} 1`, `weft_sa_groups 1`,
		`weft_perf_sweeps_total 2`, `weft_perf_unread_ports 0`,
		`weft_port_error_details_total{guid="0x\w{16}",port="1",counter="SymbolErrorCounter"} 42`,
		`weft_port_errors_total{.*} 42`, `weft_port_transmit_bytes_total{.*} \d{9,}`, `weft_port_speed_bytes{.*} 312500000`)
}

func TestPromtoolAcceptsAScrape(t *testing.T) { promtool(t, fullScrape(t), "check", "metrics") }

func TestDeviceTextStaysText(t *testing.T) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(fullScrape(t)))
	expect.NoError(t, err)
	if families["weft_evil"] != nil {
		t.Error("a host has made up a metric")
	}
	for _, name := range []string{"weft_port_info", "weft_link_condition"} {
		found := false
		for _, series := range families[name].GetMetric() {
			for _, label := range series.GetLabel() {
				found = found || label.GetValue() == ib.Printable(hostileName)
			}
		}
		if !found {
			t.Errorf("%s does not have the host's name", name)
		}
	}
}

func TestGzipIsForThoseWhoAsk(t *testing.T) {
	eventful(t, func(t *testing.T, s *site) {
		for offer, packed := range map[string]bool{"gzip": true, "zstd, GZIP;q=0.5": true, "gzip; q=0": false, "identity": false} {
			response := s.scrape(offer)
			var body io.Reader = response.Body
			if packed {
				var err error
				body, err = gzip.NewReader(body)
				expect.NoError(t, err)
			}
			text, err := io.ReadAll(body)
			expect.NoError(t, err)
			if wantLines(t, string(text), `weft_port_errors_total{.*} 42`); packed != (response.Header().Get("Content-Encoding") == "gzip") {
				t.Errorf("%q got %v", offer, response.Header())
			}
		}
	})
}

func TestAStandbySaysNothingOfTheFabric(t *testing.T) {
	eventful(t, func(t *testing.T, master *site) {
		standby := manage(t, master.Network, "H5")
		time.Sleep(time.Minute)
		text := standby.scrape("").Body.String()
		wantLines(t, text, `weft_manager_state{state="standby"} 1`, `weft_managers 2`)
		if found := regexp.MustCompile(`weft_(port|link|subnet)\w*`).FindString(text); found != "" {
			t.Errorf("a standby has %s", found)
		}
	})
}

// stalledWriter is a client that does not read.
type stalledWriter struct {
	http.ResponseWriter
	release chan struct{}
}

func (w stalledWriter) Write([]byte) (int, error) { <-w.release; return 0, io.ErrClosedPipe }

func (w stalledWriter) SetWriteDeadline(time.Time) error { close(w.release); return nil }

func TestScrapesAreLimited(t *testing.T) {
	eventful(t, func(t *testing.T, s *site) {
		release := make(chan struct{})
		for range 4 {
			go s.handler.ServeHTTP(stalledWriter{httptest.NewRecorder(), release}, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		}
		synctest.Wait()
		refused := s.scrape("").Code
		close(release)
		synctest.Wait()
		if later := s.scrape("").Code; refused != http.StatusServiceUnavailable || later != http.StatusOK {
			t.Errorf("got %d with four under way, and %d after them", refused, later)
		}
	})
}

func TestSlowScrapersGiveWayToAnotherClient(t *testing.T) {
	eventful(t, func(t *testing.T, s *site) {
		for range 4 {
			request := httptest.NewRequestWithContext(share.WithClient(t.Context(), "slow"), http.MethodGet, "/metrics", nil)
			go s.handler.ServeHTTP(stalledWriter{httptest.NewRecorder(), make(chan struct{})}, request)
		}
		synctest.Wait()
		wantLines(t, s.scrape("").Body.String(), `weft_subnet_up 1`)
	})
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	return string(text)
}

// watchersScrape is that of weft watch, beside the master.
func watchersScrape(t *testing.T) (text string) {
	eventful(t, func(t *testing.T, s *site) {
		port, err := s.Attach("H3", 0, transport.Client)
		expect.NoError(t, err)
		cfg := config.Default()
		cfg.Perf.On, cfg.Perf.Clears = true, true
		manager := sm.New(sm.Options{Port: port, Config: cfg, Watching: true, Observing: &watch.Rules{}, Log: slog.New(slog.DiscardHandler)})
		watcher := &site{handler: metrics.New(manager, operate.New(operate.Options{Manager: manager}))}
		var running sync.WaitGroup
		t.Cleanup(running.Wait)
		running.Go(func() { _ = manager.Run(t.Context()) })
		time.Sleep(5 * time.Second)
		text = watcher.scrape("").Body.String()
	})
	return text
}

func TestAWatcherHasAMastersSeries(t *testing.T) {
	text := watchersScrape(t)
	promtool(t, text, "check", "metrics")
	wantLines(t, text, `weft_manager_state{state="watching"} 1`, `weft_subnet_up 1`, `weft_switches 6`, `weft_links 15`, `weft_routing_credit_loop 0`,
		`weft_routing_lost_paths 0`, `weft_links_in_condition{condition="slow"} 1`, `weft_port_errors_total{.*} 42`, `weft_watch_requests_total [1-9]\d+`)
}

// vendorScrape has the counters that only recent devices keep.
func vendorScrape(t *testing.T) (text string) {
	topology, err := shape.Load("fattree:2x4")
	expect.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		network := newNetwork(t, topology)
		network.MakeNVIDIA()
		for counter, value := range map[string]uint64{"PortFECCorrectableBlockCtr": 7, "PortFECCorrectedSymbolCtr": math.MaxUint32} {
			_, err := network.SetCounter("H1", 1, "PortExtendedSpeedsCounters", counter, value)
			expect.NoError(t, err)
		}
		s := manage(t, network, "")
		time.Sleep(time.Minute)
		text = s.scrape("").Body.String()
	})
	return text
}

func TestTheCountersOfRecentDevicesShow(t *testing.T) {
	wantLines(t, vendorScrape(t), `weft_port_physical_details_total{.*Correctable.*} \d+`, `weft_port_counter_full{.*} 1`, `weft_port_qp1_dropped_total{.*} 0`)
}

func TestEveryNamedMetricExists(t *testing.T) {
	text := fullScrape(t) + watchersScrape(t) + vendorScrape(t)
	for _, path := range []string{rulesFile, dashboardFile, manualFile} {
		names := regexp.MustCompile(`weft_\w+`).FindAllString(read(t, path), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", path)
		}
		for _, name := range names {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(text) {
				t.Errorf("%s names %s, which is not served", path, name)
			}
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (weft_\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(read(t, manualFile), "`"+match[1]+"`") {
			t.Errorf("%s is not in the manual", match[1])
		}
	}
}

func TestAlertRules(t *testing.T) {
	promtool(t, "", "check", "rules", rulesFile)
	promtool(t, "", "test", "rules", strings.Replace(rulesFile, ".yml", ".test.yml", 1))
}

func TestDashboardQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	expect.NoError(t, json.Unmarshal([]byte(read(t, dashboardFile)), &dashboard))
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: 'panel:%d:%d', expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$window", "10m"))
		}
	}
	if !strings.Contains(rules, "record") {
		t.Fatal("the dashboard has no queries")
	}
	promtool(t, "", "check", "rules", rig.File(t, rules))
}

// BenchmarkScrape is of 11,664 hosts with traffic, by HTTP on loopback. The client unpacks the answer.
func BenchmarkScrape(b *testing.B) {
	topology, err := shape.Load("fattree:3x36")
	expect.NoError(b, err)
	network, err := sim.New(topology, sim.Options{})
	expect.NoError(b, err)
	b.Cleanup(network.Close)
	s := manage(b, network, "")
	for !s.manager.Status().Up {
		time.Sleep(100 * time.Millisecond)
	}
	expect.NoError(b, s.ShuffleFlows(1))
	time.Sleep(time.Second)
	expect.NoError(b, s.ShuffleFlows(0))
	b.Run("read", func(b *testing.B) {
		expect.NoError(b, s.manager.ReadCounters(b.Context(), perf.Scope{}, false))
		for b.Loop() {
			expect.NoError(b, s.manager.ReadCounters(b.Context(), perf.Scope{}, false))
		}
		b.ReportMetric(float64(s.manager.Counters().Len()), "ports")
	})
	server := httptest.NewServer(s.handler)
	defer server.Close()
	for _, packed := range []bool{false, true} {
		b.Run(fmt.Sprint("gzip=", packed), func(b *testing.B) {
			client := &http.Client{Transport: &http.Transport{DisableCompression: !packed}}
			var size int64
			for b.Loop() {
				response, err := client.Get(server.URL)
				expect.NoError(b, err)
				size, err = io.Copy(io.Discard, response.Body)
				expect.NoError(b, err)
				expect.NoError(b, response.Body.Close())
			}
			b.ReportMetric(float64(size)/1e6, "MB")
			b.ReportMetric(float64(strings.Count(s.scrape("").Body.String(), "\nweft_")), "series")
		})
	}
}
