package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"weft/internal/config"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/transport"
	"weft/internal/watch"
	"weft/test/expect"
)

// testTabs has as many tabs as a browser gives a site connections.
func testTabs(chromium context.Context, t *testing.T) {
	network := simulate(t, load(t, "fattree:2x4"))
	site := newProxy(t, manage(t, network, "H0", sm.Options{Config: config.Default()}))
	var tabs []*tab
	for range 6 {
		p := open(chromium, t, site.page())
		p.do(chromedp.EmulateViewport(400, 300))
		p.awaitText("#state", "Subnet up")
		tabs = append(tabs, p)
	}
	expect.NoError(t, network.Unlink("H5", 1))
	for _, p := range tabs {
		p.awaitText("#legend", "down 1")
		p.awaitText("#events", "H5")
	}
}

func testHeader(chromium context.Context, t *testing.T) {
	network := simulate(t, load(t, "fattree:2x4"))
	preferred, rules := config.Default(), &watch.Rules{Budget: watch.DefaultBudget}
	preferred.Priority = 9
	master := manage(t, network, "H0", sm.Options{Config: preferred})
	_, err := master.Manager.Sweep(t.Context(), false)
	expect.NoError(t, err)
	standby := manage(t, network, "H7", sm.Options{Config: config.Default(), Observing: rules})
	watcher := manage(t, network, "H5", sm.Options{Config: config.Default(), Observing: rules, Watching: true})
	site := newProxy(t, standby)
	p := open(chromium, t, site.page())
	p.mayLog = failedRequest
	want := func(state, level string) {
		t.Helper()
		p.await(fmt.Sprintf(`text("#state").includes(%q) && %s.test(document.getElementById("state").dataset.level)`, state, level))
	}
	want("Standby: no path lost", "/idle|warning/")
	p.awaitText("#view", "Credit loop none")
	site.switchTo(watcher)
	want("Watching: subnet up", "/good/")

	// A stopped process still accepts connections.
	resume := make(chan struct{})
	site.switchTo(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-resume:
		case <-r.Context().Done():
			return
		}
		if r.URL.Path != "/api/v1/status" {
			master.ServeHTTP(w, r)
			return
		}
		status := master.Status()
		status.StalledSince = new(time.Now())
		_ = json.NewEncoder(w).Encode(status)
	}))
	want("No answer", "/bad/")
	close(resume)
	want("Manager stalled", "/bad/")

	site.switchTo(master)
	expect.NoError(t, network.Unlink("H0", 1))
	want("Own link down", "/bad/")
	p.awaitText("#notice", "has no link")
}

// testAdaptive watches what NVIDIA's manager has left behind.
func testAdaptive(chromium context.Context, t *testing.T) {
	network := simulate(t, load(t, "fattree:2x4"))
	port, err := network.Attach("H0", 0, transport.Manager)
	expect.NoError(t, err)
	expect.NoError(t, sm.New(sm.Options{Port: port, Config: config.Default(), Log: slog.New(slog.DiscardHandler), Once: true}).Run(t.Context()))
	_, err = network.TurnAdaptiveOn(sim.Adaptive{})
	expect.NoError(t, err)
	watcher := manage(t, network, "H5", sm.Options{Config: config.Default(), Observing: &watch.Rules{Budget: watch.DefaultBudget}, Watching: true})
	_, err = watcher.Look(t.Context())
	expect.NoError(t, err)
	p := open(chromium, t, newProxy(t, watcher).page())
	p.awaitText("#state", "Watching: no master answers")
	p.visit("view=path&from=H1&to=H6")
	p.awaitText("#view .rows li:nth-child(2)", "or by adaptive routing, port")
}
