package congestion_test

import (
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
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/test/logbuffer"
	"weft/test/rig"
)

// The fabric has the hosts H0 to H7, on the leaves L0 to L3, under two spines.
const hosts, switches = 8, 6

// options has a table of two blocks, so an adapter takes three Sets.
var options = `congestion_control TRUE
cc_sw_cong_setting_control_map 0x11
cc_sw_cong_setting_victim_mask 0xffff
cc_sw_cong_setting_marking_rate 10
cc_ca_cong_setting_control_map 1
cc_ca_cong_setting_ccti_timer 0 150
cc_cct ` + strings.Repeat("0:1,", 64) + "2:9\n"

const everySet = 3*hosts + switches

// bench is a simulated fabric on a fake clock.
type bench struct {
	*sim.Network
	t *testing.T
}

func simulate(t *testing.T, customize func(*sim.Profile), test func(*bench)) {
	t.Helper()
	topology, err := shape.Load("fattree:2x4")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t}
		b.Network, err = sim.New(topology, sim.Options{Customize: customize})
		b.must(err)
		t.Cleanup(b.Close)
		test(b)
	})
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// held is what a node's agent holds.
func (b *bench) held(node string) sim.Congestion {
	b.t.Helper()
	state, err := b.InspectNode(node)
	b.must(err)
	for _, p := range state.Ports {
		if p.Congestion != nil {
			return *p.Congestion
		}
	}
	return sim.Congestion{}
}

// unset lists the nodes that lack some of options.
func (b *bench) unset() string {
	var nodes []string
	for _, node := range b.Inspect() {
		held := b.held(node.ID)
		if node.NodeInfo.Type == ib.Switch && held.Switch.MarkingRate != 10 ||
			node.NodeInfo.Type == ib.Adapter && (held.Adapter.Levels[0].Timer != 150 || held.Delays[63].Multiplier != 1 || held.Delays[64].Multiplier != 9) {
			nodes = append(nodes, node.ID)
		}
	}
	return strings.Join(nodes, " ")
}

func want[T comparable](b *bench, what string, got, wanted T) {
	b.t.Helper()
	if got != wanted {
		b.t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

// manager is also its own port and log, to watch and change what passes.
type manager struct {
	*sm.Manager
	transport.Port
	b    *bench
	stop func()
	log  logbuffer.Buffer

	// mu guards the rest.
	mu sync.Mutex
	// These count congestion-control requests. peak is the most that were unanswered at once.
	gets, sets, open, peak int
	// alter may change an answer, or drop it by returning false.
	alter func(h *mad.Header, data []byte) bool
}

func (b *bench) load(text string) (config.Config, fault.List, error) {
	return config.Load(rig.File(b.t, "partition_config_file "+rig.File(b.t, "Default=0x7fff:ALL=full;")+"\n"+text), nil)
}

func (b *bench) prepare(node, text string, once bool) *manager {
	b.t.Helper()
	c, _, err := b.load(text)
	b.must(err)
	m := &manager{b: b}
	m.Port, err = b.Attach(node, 1, transport.Manager)
	b.must(err)
	m.Manager = sm.New(sm.Options{Port: m, Config: c, Once: once, Log: slog.New(slog.NewTextHandler(&m.log, nil))})
	return m
}

func (m *manager) start() *manager {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := m.Run(ctx); err != nil {
			m.b.t.Error(err)
		}
	})
	m.stop = func() { cancel(); running.Wait() }
	m.b.t.Cleanup(m.stop)
	return m
}

// manage returns when a manager has had time for everything.
func (b *bench) manage(node, text string) *manager {
	m := b.prepare(node, text, false).start()
	pass(time.Minute)
	return m
}

func (m *manager) reload(text string) {
	_, err := m.TryReload(func() (config.Config, fault.List, error) { return m.b.load(text) })
	m.b.must(err)
	pass(time.Minute)
}

func (m *manager) Send(p transport.Packet) error {
	var h mad.Header
	if mad.Decode(&h, p.MAD) == nil && h.Class == mad.ClassCongestion {
		m.mu.Lock()
		if h.Method == mad.MethodSet {
			m.sets++
		} else {
			m.gets++
		}
		m.open++
		m.peak = max(m.peak, m.open)
		m.mu.Unlock()
	}
	return m.Port.Send(p)
}

func (m *manager) Receive() (transport.Packet, error) {
	for {
		if p, err := m.Port.Receive(); err != nil || m.passes(p.MAD) {
			return p, err
		}
	}
}

func (m *manager) passes(message []byte) bool {
	var h mad.Header
	if mad.Decode(&h, message) != nil || h.Class != mad.ClassCongestion {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	defer mad.Encode(&h, message)
	m.open--
	return m.alter == nil || m.alter(&h, message[mad.CongestionDataOffset:])
}

// sent counts the requests since it was last called.
func (m *manager) sent() (gets, sets int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	gets, sets, m.gets, m.sets = m.gets, m.sets, 0, 0
	return gets, sets
}

func (m *manager) wantSets(what string, wanted int) {
	m.b.t.Helper()
	_, sets := m.sent()
	want(m.b, "Sets "+what, sets, wanted)
}

func (m *manager) logged(text string) []string { return m.log.LinesWith(text) }

// wantWarning fails unless the log has one warning, with the code and all the words.
func (m *manager) wantWarning(words ...string) {
	m.b.t.Helper()
	warnings := m.logged("level=WARN")
	for _, word := range append(words, string(fault.CongestionNotSet)) {
		if len(warnings) != 1 || !strings.Contains(warnings[0], word) {
			m.b.t.Fatalf("want one warning with %q, got %q", word, warnings)
		}
	}
}
