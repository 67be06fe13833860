package perf_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/perf"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/internal/transport"
	"weft/test/logbuffer"
)

// The manager runs on a. Its traffic to b crosses left[3] and right[3].
const topology = `
Hca 1 "a"
[1] "left"[1]

Switch 4 "left"
[1] "a"[1]
[2] "c"[1]
[3] "right"[3]

Switch 4 "right"
[1] "b"[1]
[3] "left"[3]

Hca 1 "b"
[1] "right"[1]

Hca 1 "c"
[1] "left"[2]
`

const interval = 10 * time.Second

// bench is a manager on a simulated fabric and a fake clock.
type bench struct {
	*sim.Network
	*sm.Manager
	t      *testing.T
	config config.Config
	guids  map[string]ib.GUID
	wire   *wire
}

// wire stands between the manager and the fabric, to play devices that the simulator does not have.
type wire struct {
	transport.Port
	log logbuffer.Buffer
	// mu guards the rest.
	mu sync.Mutex
	// request and response may change a performance MAD, or drop it by returning false.
	request, response func(*mad.Header, *transport.Packet) bool
}

func (w *wire) passes(hook *func(*mad.Header, *transport.Packet) bool, p *transport.Packet) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	var h mad.Header
	if *hook == nil || p.Undelivered || mad.Decode(&h, p.MAD) != nil || h.Class != mad.ClassPerformance {
		return true
	}
	p.MAD = bytes.Clone(p.MAD)
	defer mad.Encode(&h, p.MAD)
	return (*hook)(&h, p)
}

func (w *wire) Send(p transport.Packet) error {
	if !w.passes(&w.request, &p) {
		return nil
	}
	return w.Port.Send(p)
}

func (w *wire) Receive() (transport.Packet, error) {
	for {
		if p, err := w.Port.Receive(); err != nil || w.passes(&w.response, &p) {
			return p, err
		}
	}
}

func (b *bench) hook(request, response func(*mad.Header, *transport.Packet) bool) {
	b.wire.mu.Lock()
	defer b.wire.mu.Unlock()
	b.wire.request, b.wire.response = request, response
}

func simulate(t *testing.T, test func(*bench)) {
	t.Helper()
	simulateText(t, topology, test)
}

func simulateText(t *testing.T, text string, test func(*bench)) {
	t.Helper()
	parsed, err := topofile.Parse("test", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t, config: config.Default(), guids: map[string]ib.GUID{}, wire: &wire{}}
		b.config.Perf.Clears, b.config.Perf.Interval = true, interval
		for _, node := range parsed.Nodes {
			b.guids[node.ID] = node.GUID
		}
		b.Network, err = sim.New(parsed, sim.Options{})
		b.must(err)
		t.Cleanup(b.Close)
		test(b)
	})
}

// start returns a second after the first reading.
func (b *bench) start() {
	port, err := b.Attach("a", 1, transport.Manager)
	b.must(err)
	b.wire.Port = port
	b.Manager = b.manage(b.wire, b.config)
	pass(time.Second)
}

func (b *bench) manage(port transport.Port, c config.Config) *sm.Manager {
	m := sm.New(sm.Options{Port: port, Config: c, Log: slog.New(slog.NewTextHandler(&b.wire.log, nil))})
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- m.Run(ctx) }()
	b.t.Cleanup(func() {
		stop()
		b.must(<-done)
	})
	return m
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) set(node string, num ib.PortNum, c perf.Counter, value uint64) {
	b.t.Helper()
	_, err := b.SetCounter(node, num, "PortCounters", c.String(), value)
	b.must(err)
}

func (b *bench) port(node string, num ib.PortNum) *perf.Port {
	b.t.Helper()
	p := b.Counters().Find(b.guids[node], num)
	if p == nil {
		b.t.Fatalf("%s[%d] has no counters; the log:\n%s", node, num, strings.Join(b.logged(""), "\n"))
	}
	return p
}

func (b *bench) wantTotal(node string, num ib.PortNum, c perf.Counter, want uint64) {
	b.t.Helper()
	if got := b.port(node, num).Totals[c]; got != want {
		b.t.Errorf("%v of %s[%d] is %d, want %d", c, node, num, got, want)
	}
}

func (b *bench) lid(node string, num ib.PortNum) ib.LID {
	state, err := b.InspectNode(node)
	b.must(err)
	return state.Ports[num].Info.LID
}

func (b *bench) logged(text string) []string { return b.wire.log.LinesWith(text) }

func (b *bench) flow(from, to string, rate float64) {
	b.must(b.SetFlows(sim.Flow{From: sim.Place{Node: from}, To: sim.Place{Node: to}, Rate: rate}))
}

func near(got, want float64) bool { return got > want*0.99 && got < want*1.01 }

func (b *bench) gid(host string) ib.GID {
	state, err := b.InspectNode(host)
	b.must(err)
	return ib.MakeGID(ib.DefaultPrefix, state.Ports[1].GUID)
}

func (b *bench) reload() {
	b.Reload(func() (config.Config, fault.List, error) { return b.config, nil, nil })
}
