package web_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"weft/internal/api/operate"
	"weft/internal/api/roster"
	"weft/internal/api/server"
	"weft/internal/api/web"
	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/transport"
	"weft/test/expect"
)

// awaitPage takes an error for a page that is being left.
func (p *tab) awaitPage(path string) {
	p.t.Helper()
	for end := time.Now().Add(patience); ; time.Sleep(30 * time.Millisecond) {
		at, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](`document.readyState === "complete" ? location.pathname : ""`))
		if err == nil && at == path {
			return
		}
		if time.Now().After(end) {
			p.t.Fatalf("the page is at %q, not %q: %v", at, path, err)
		}
	}
}

func testPorts(chromium context.Context, t *testing.T) {
	var ports roster.Roster
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for guid, shape := range map[ib.GUID]string{1: "fattree:2x4", 2: "fattree:3x4"} {
		network, err := sim.New(load(t, shape), sim.Options{})
		expect.NoError(t, err)
		port, err := network.Attach("H0", 0, transport.Manager)
		expect.NoError(t, err)
		manager := sm.New(sm.Options{Port: port, Config: config.Default(), Log: slog.New(slog.DiscardHandler)})
		ports.Run(guid, shape, roster.Running{Manager: manager, Backend: operate.New(operate.Options{Manager: manager}), Life: t.Context()})
		running.Go(func() { _ = manager.Run(t.Context()) })
		_, err = manager.Sweep(t.Context(), false)
		expect.NoError(t, err)
	}
	ports.Fail(3, "<b>mlx5_2</b>", errors.New("the port has gone"))
	site := newProxy(t, server.New(server.Options{Ports: &ports, Mounts: map[string]http.Handler{"/": web.Handler(web.Options{})}}))

	p := open(chromium, t, site.URL+"/site/weft/")
	p.awaitPage("/site/weft/ports/0x0000000000000001/")
	p.awaitText(`#ports [aria-current="true"]`, "fattree:2x4: master")
	p.awaitText("#legend", "active 16")
	p.click("#ports li:nth-child(2) a")
	p.awaitPage("/site/weft/ports/0x0000000000000002/")
	p.awaitText("#legend", "active 48")
	p.click("#ports li:nth-child(3) a")
	p.awaitPage("/site/weft/ports/0x0000000000000003/")
	p.awaitText("#notice", "<b>mlx5_2</b> (0x0000000000000003) is out of service: the port has gone")
}
