package sm_test

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/heartbeat"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/internal/watch"
	"weft/test/judge"
	"weft/test/logbuffer"
)

// cluster is a simulated fabric on a fake clock.
type cluster struct {
	*sim.Network
	t *testing.T
	// config and store are what the next manager starts with.
	config config.Config
	store  *memoryStore
	// alter, if set, changes the answers that the next manager gets.
	alter func(*mad.SMP)
	// lose, if set, picks SMPs that do not reach the next manager.
	lose func(*mad.SMP) bool
	// trapsAreLost counts after mayLoseTraps.
	trapsAreLost atomic.Bool
	// heartbeat, if set, is the next manager's.
	heartbeat *heartbeat.Heartbeat
	// etcd, if set, is the next manager's shared store.
	etcd *sharedStore
	// observing, if set, has the next manager show the fabric as a standby.
	observing *watch.Rules
	// beforeRun, if set, is given the next manager before it runs.
	beforeRun func(*sm.Manager)
}

type losingPort struct {
	transport.Port
	lose func(*mad.SMP) bool
}

func (l losingPort) Receive() (transport.Packet, error) {
	for {
		var smp mad.SMP
		if p, err := l.Port.Receive(); err != nil || mad.Decode(&smp, p.MAD) != nil || !smp.Class.IsSMP() || !l.lose(&smp) {
			return p, err
		}
	}
}

type alteringPort struct {
	transport.Port
	alter func(*mad.SMP)
}

func (a alteringPort) Receive() (transport.Packet, error) {
	p, err := a.Port.Receive()
	var answer mad.SMP
	if err == nil && mad.Decode(&answer, p.MAD) == nil && answer.Method == mad.MethodGetResp {
		a.alter(&answer)
		p.MAD = mad.Marshal(&answer)
	}
	return p, err
}

// isLong marks a test with many seeds or a long simulated time. It runs without the race detector, which would take minutes over it.
func isLong(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is long")
	}
}

// simulate runs a test on a shape, or on the text of a topology file.
func simulate(t *testing.T, topology string, options sim.Options, test func(*cluster)) {
	t.Helper()
	var parsed *topofile.Topology
	var err error
	if strings.Contains(topology, "\n") {
		parsed, err = topofile.Parse("test", strings.NewReader(topology))
	} else {
		parsed, err = shape.Load(topology)
	}
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		network, err := sim.New(parsed, options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(network.Close)
		c := &cluster{Network: network, t: t, config: config.Default(), store: &memoryStore{}}
		// These tests count requests, and let hours pass.
		c.must(c.config.Set("perfmgr FALSE"))
		test(c)
	})
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// pass lets time go by, and everything come to rest.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (c *cluster) node(id string) sim.NodeState {
	c.t.Helper()
	state, err := c.InspectNode(id)
	c.must(err)
	return state
}

func (c *cluster) port(node string, num ib.PortNum) mad.PortInfo { return c.node(node).Ports[num].Info }

func (c *cluster) lid(host string) ib.LID { return c.port(host, 1).LID }

// read asks the devices themselves, through the independent judge.
func (c *cluster) read() *judge.Fabric {
	c.t.Helper()
	faults := c.Faults()
	c.SetFaults(sim.Faults{})
	defer c.SetFaults(faults)
	port, err := c.Attach("", 0, transport.Client)
	c.must(err)
	defer port.Close()
	f, err := judge.Read(port)
	c.must(err)
	return f
}

// wantSound fails unless the whole fabric is up, and no rule of the hardware's was broken but those excused.
func (c *cluster) wantSound(excused ...sim.Rule) {
	c.t.Helper()
	for _, problem := range c.read().Problems() {
		c.t.Error(problem)
	}
	for _, v := range slices.Concat(c.Violations(), c.Unfinished()) {
		if !slices.Contains(excused, v.Rule) {
			c.t.Error(v)
		}
	}
}

// wantConnected fails unless data passes between every two of the hosts.
func (c *cluster) wantConnected(hosts ...string) {
	c.t.Helper()
	for _, from := range hosts {
		for _, to := range hosts {
			if _, err := c.Trace(c.lid(from), c.lid(to)); err != nil {
				c.t.Errorf("%s to %s: %v", from, to, err)
			}
		}
	}
}

// manager is a running sm.Manager, with what it has said.
type manager struct {
	*sm.Manager
	t    *testing.T
	stop func()
	log  logbuffer.Buffer

	// mu guards the rest against the manager's loop.
	mu      sync.Mutex
	reports []sm.Report
	ended   bool
	err     error
}

func (c *cluster) start() *manager { return c.startOn("", false) }

func (c *cluster) startOn(node string, once bool) *manager {
	c.t.Helper()
	var port transport.Port
	port, err := c.Attach(node, 0, transport.Manager)
	c.must(err)
	if c.alter != nil {
		port = alteringPort{port, c.alter}
	}
	if c.lose != nil {
		port = losingPort{port, c.lose}
	}
	m := &manager{t: c.t}
	options := sm.Options{
		Port: port, PortGUID: c.ownGUID(node), Config: c.config, Store: c.store, Intents: c.store, Once: once, Heartbeat: c.heartbeat, Observing: c.observing,
		Log: slog.New(slog.NewTextHandler(&m.log, nil)),
		OnSweep: func(r sm.Report) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.reports = append(m.reports, r)
		},
	}
	if c.etcd != nil {
		client := &sharedClient{sharedStore: c.etcd, folder: c.store}
		options.Intents, options.SharedKeys = client, client
	}
	if m.Manager = sm.New(options); c.beforeRun != nil {
		c.beforeRun(m.Manager)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := m.Run(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.ended, m.err = true, err
	}()
	m.stop = func() { cancel(); <-done }
	c.t.Cleanup(m.stop)
	return m
}

// bringUp starts a manager and waits until it calls the subnet up.
func (c *cluster) bringUp() *manager {
	c.t.Helper()
	m := c.start()
	m.awaitUp()
	return m
}

func (m *manager) logText() string { return m.log.String() }

func (m *manager) sweeps() []sm.Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.reports)
}

func (m *manager) outcome() (ended bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ended, m.err
}

func (m *manager) isUp() bool {
	sweeps := m.sweeps()
	return len(sweeps) > 0 && sweeps[len(sweeps)-1].Up
}

// awaitUp returns as soon as the subnet is called up, so that a test sees a claim that is made too early.
func (m *manager) awaitUp() {
	m.t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !m.isUp(); pass(time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("the subnet did not come up:\n%s", m.logText())
		}
	}
}

// lines are the log's lines with that code.
func (m *manager) lines(code fault.Code) []string {
	return slices.DeleteFunc(strings.Split(m.logText(), "\n"), func(line string) bool {
		return !strings.HasSuffix(line, "code="+string(code))
	})
}

// wantLoggedOnce fails unless exactly one line has that code, and it holds all the words.
func (m *manager) wantLoggedOnce(code fault.Code, words ...string) {
	m.t.Helper()
	lines := m.lines(code)
	if len(lines) != 1 {
		m.t.Fatalf("%d lines have code %s, want 1:\n%s", len(lines), code, m.logText())
	}
	for _, word := range words {
		if !strings.Contains(lines[0], word) {
			m.t.Errorf("%q is not in: %s", word, lines[0])
		}
	}
}

func (m *manager) wantNoWarning() {
	m.t.Helper()
	if log := m.logText(); strings.Contains(log, "level=WARN") {
		m.t.Errorf("the log has warnings:\n%s", log)
	}
}

type memoryStore struct {
	mu   sync.Mutex
	lids map[ib.GUID]ib.LIDRange
	fail error
	// unreadable is what LoadLIDs fails with.
	unreadable           error
	keys                 memoryKeys
	partitions, replaced string
	aliases, guests      map[ib.GUID][]ib.GUID
	intent               intent.State
	history              intent.History
}

func (s *memoryStore) LoadIntent(context.Context) (intent.State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.intent, nil
}

func (s *memoryStore) UpdateIntent(_ context.Context, edit func(intent.State) intent.State) (intent.State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intent = edit(s.intent)
	return s.intent, nil
}

func (s *memoryStore) LoadLIDs() (map[ib.GUID]ib.LIDRange, fault.List, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.lids), nil, s.unreadable
}

func (s *memoryStore) SaveLIDs(lids map[ib.GUID]ib.LIDRange) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fail == nil {
		s.lids = maps.Clone(lids)
	}
	return s.fail
}

func (s *memoryStore) LoadGuests() (map[ib.GUID][]ib.GUID, fault.List) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.guests, nil
}

func (s *memoryStore) SaveGuests(guests map[ib.GUID][]ib.GUID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fail == nil {
		s.guests = map[ib.GUID][]ib.GUID{}
		for port, list := range guests {
			s.guests[port] = slices.Clone(list)
		}
	}
	return s.fail
}

func (s *memoryStore) LoadPartitions() (path, text string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return "partitions.last", s.partitions, nil
}

func (s *memoryStore) SavePartitions(text, replaced string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fail == nil {
		s.partitions, s.replaced = text, cmp.Or(replaced, s.replaced)
	}
	return s.fail
}

func (s *memoryStore) LoadAliases() (map[ib.GUID][]ib.GUID, fault.List) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.aliases, nil
}

func (s *memoryStore) SaveAliases(tables map[ib.GUID][]ib.GUID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fail == nil {
		s.aliases = tables
	}
	return s.fail
}

func (s *memoryStore) failWith(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fail = err
}

func isSet(e *sim.Exchange, node string, attr mad.AttrID) bool {
	return e.Node == node && e.SMP.Method == mad.MethodSet && e.SMP.Attr == attr
}

// customize changes the hardware of one node.
func customize(id string, change func(*sim.Profile)) sim.Options {
	return sim.Options{Customize: func(p *sim.Profile) {
		if p.ID == id {
			change(p)
		}
	}}
}

// pair is two switches on doubled cables, with two hosts each and spare ports.
const pair = `
Ca 1 "H0"
[1] "A"[1]

Ca 1 "H1"
[1] "A"[2]

Ca 1 "H2"
[1] "B"[1]

Ca 1 "H3"
[1] "B"[2]

Switch 8 "A"
[1] "H0"[1]
[2] "H1"[1]
[3] "B"[3]
[4] "B"[4]

Switch 8 "B"
[1] "H2"[1]
[2] "H3"[1]
[3] "A"[3]
[4] "A"[4]
`

func (s *memoryStore) LoadHistory() (intent.History, fault.List) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history, nil
}

func (s *memoryStore) SaveHistory(history intent.History) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history = history
	return nil
}

func (s *memoryStore) SaveIntent(stored intent.State) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fail == nil {
		s.intent = stored
	}
	return s.fail
}

func (s *memoryStore) SetIntentAside() error { return nil }
