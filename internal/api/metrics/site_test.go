package metrics_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/api/metrics"
	"weft/internal/api/operate"
	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/test/expect"
	"weft/test/rig"
)

// hostileName tries to end its label and its line, and is not UTF-8.
const hostileName = "a\\\"} 1\nweft_evil 1\x1b[0m\xff"

type site struct {
	*sim.Network
	manager *sm.Manager
	handler http.Handler
}

func manage(t testing.TB, network *sim.Network, host string) *site {
	port, err := network.Attach(host, 0, transport.Manager)
	expect.NoError(t, err)
	c := config.Default()
	c.Perf.On, c.Perf.Clears = true, true
	s := &site{Network: network, manager: sm.New(sm.Options{Port: port, Config: c, Log: slog.New(slog.DiscardHandler)})}
	s.handler = metrics.New(s.manager, operate.New(operate.Options{Manager: s.manager}))
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = s.manager.Run(ctx) })
	t.Cleanup(func() { stop(); running.Wait() })
	return s
}

func newNetwork(t testing.TB, topology *topofile.Topology) *sim.Network {
	network, err := sim.New(topology, sim.Options{Faults: sim.Faults{Delay: 10 * time.Microsecond}})
	expect.NoError(t, err)
	t.Cleanup(network.Close)
	return network
}

func (s *site) scrape(encodings string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
	request.Header.Set("Accept-Encoding", encodings)
	s.handler.ServeHTTP(response, request)
	return response
}

// eventful runs a test on a fabric that has had traffic, errors, a query, a repair and a slow link.
func eventful(t *testing.T, test func(*testing.T, *site)) {
	topology, err := shape.Load("fattree:2x4")
	expect.NoError(t, err)
	var trunk sim.Place
	for i, node := range topology.Nodes {
		if node.ID == "H1" {
			topology.Nodes[i].Description = hostileName
		}
		if node.Type == ib.Switch && topology.Nodes[node.Ports[1].Peer.Node].Type == ib.Switch {
			trunk = sim.Place{Node: node.ID, Port: 1}
		}
	}
	synctest.Test(t, func(t *testing.T) {
		s := manage(t, newNetwork(t, topology), "")
		time.Sleep(time.Second)
		expect.NoError(t, s.ShuffleFlows(0.5))
		_, err := s.SetCounter("H1", 1, "PortCounters", "SymbolErrorCounter", 42)
		expect.NoError(t, err)
		expect.NoError(t, s.Unlink(trunk.Node, trunk.Port))
		expect.NoError(t, s.Degrade("H1", 1, ib.Width1x, ib.SDR))
		client, err := s.Attach("H2", 1, transport.Client)
		expect.NoError(t, err)
		view := s.manager.View()
		query := mad.NewSARequest(mad.MethodGet, &mad.ClassPortInfo{}, 0)
		expect.NoError(t, client.Send(transport.Packet{Peer: transport.Address{LID: view.Port(view.Local).Info.LID, QP: ib.QP1}, MAD: query, ReplyWithin: time.Second}))
		time.Sleep(time.Second)
		_, err = s.manager.Sweep(t.Context(), false)
		expect.NoError(t, err)
		expect.NoError(t, s.ShuffleFlows(0))
		time.Sleep(4 * time.Minute)
		test(t, s)
	})
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	rig.Need(t, "promtool")
	cmd := exec.Command("promtool", args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, output)
	}
}
