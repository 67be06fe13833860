package web_test

import (
	"bufio"
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"weft/internal/api/operate"
	"weft/internal/api/server"
	"weft/internal/api/web"
	"weft/internal/cli/demo"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/test/expect"
)

func load(t *testing.T, spec string) *topofile.Topology {
	t.Helper()
	topology, err := shape.Load(spec)
	expect.NoError(t, err)
	return topology
}

// runDemo returns the URL that the demo prints.
func runDemo(t *testing.T, topology *topofile.Topology) string {
	t.Helper()
	printed, out := io.Pipe()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		options := demo.Options{Topology: topology, Address: "127.0.0.1:0", SocketName: "weft-page-" + rand.Text(), In: strings.NewReader(""), Out: out}
		_ = out.CloseWithError(demo.Run(t.Context(), options))
	})
	lines := bufio.NewScanner(printed)
	for lines.Scan() {
		if url, ok := strings.CutPrefix(lines.Text(), "Open the live map: "); ok {
			running.Go(func() { _, _ = io.Copy(io.Discard, printed) })
			return url
		}
	}
	t.Fatalf("the demo printed no address: %v", lines.Err())
	return ""
}

// managed is a manager's page and API.
type managed struct {
	http.Handler
	*operate.Backend
}

// manage runs a manager on a node until the test ends.
func manage(t *testing.T, network *sim.Network, node string, options sm.Options) managed {
	t.Helper()
	role := transport.Manager
	if options.Watching {
		role = transport.Client
	}
	port, err := network.Attach(node, 0, role)
	expect.NoError(t, err)
	options.Port, options.Intents, options.Log = port, store.Dir(t.TempDir()), slog.New(slog.DiscardHandler)
	manager := sm.New(options)
	backend := operate.New(operate.Options{Manager: manager})
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { _ = manager.Run(t.Context()) })
	return managed{server.New(server.Options{Backend: backend, Mounts: map[string]http.Handler{"/": web.Handler(web.Options{})}}), backend}
}

func simulate(t *testing.T, topology *topofile.Topology) *sim.Network {
	t.Helper()
	network, err := sim.New(topology, sim.Options{})
	expect.NoError(t, err)
	t.Cleanup(network.Close)
	return network
}

// proxy serves under a prefix, as a site's reverse proxy would, whichever handler it was last given.
type proxy struct {
	*httptest.Server
	// mu guards behind.
	mu     sync.Mutex
	behind http.Handler
}

func newProxy(t *testing.T, behind http.Handler) *proxy {
	p := &proxy{behind: behind}
	p.Server = httptest.NewServer(http.StripPrefix("/site/weft", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		behind := p.behind
		p.mu.Unlock()
		behind.ServeHTTP(w, r)
	})))
	t.Cleanup(p.Close)
	return p
}

func (p *proxy) page() string { return p.URL + "/site/weft/" }

func (p *proxy) switchTo(behind http.Handler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.behind = behind
	p.CloseClientConnections()
}
