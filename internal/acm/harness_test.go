package acm_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/acm"
	"weft/internal/acm/files"
	"weft/internal/acm/host"
	"weft/internal/acm/wire"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/test/logbuffer"
)

// tenants has a partition in which H2 is a full member, and H4 and H6 are limited ones.
const tenants = "Default=0x7fff: ALL=limited, SELF=full; tenant=0x2b4: <H2>=full, <H4>=limited, <H6>=limited;"

const open = "Default=0x7fff: ALL=full;"

// cluster is a simulated fabric on a fake clock, with weft as its manager.
type cluster struct {
	*sim.Network
	t       *testing.T
	manager *sm.Manager
	stop    func()
	// pathQueries counts those that reach the manager, which gets none while deaf is set.
	pathQueries atomic.Int64
	deaf        atomic.Bool
}

func simulate(t *testing.T, partitions string, test func(*cluster)) {
	t.Helper()
	topology, err := shape.Load("fattree:2x4")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		network, err := sim.New(topology, sim.Options{Faults: sim.Faults{Delay: 50 * time.Microsecond}})
		c := &cluster{Network: network, t: t}
		c.must(err)
		t.Cleanup(network.Close)
		c.manage("H0", partitions)
		test(c)
	})
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// run stops a task when the test ends, or earlier if told.
func (c *cluster) run(task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() { task(ctx) })
	stop = func() { cancel(); done.Wait() }
	c.t.Cleanup(stop)
	return stop
}

func (c *cluster) load(partitions string) (config.Config, fault.List, error) {
	partitions = regexp.MustCompile(`<\w+>`).ReplaceAllStringFunc(partitions, func(name string) string {
		return c.gid(strings.Trim(name, "<>")).GUID().String()
	})
	dir := c.t.TempDir()
	rules, options := filepath.Join(dir, "partitions"), filepath.Join(dir, "options")
	c.must(errors.Join(os.WriteFile(rules, []byte(partitions), 0o600), os.WriteFile(options, []byte("partition_config_file "+rules), 0o600)))
	return config.Load(options, nil)
}

func (c *cluster) manage(node, partitions string) {
	cfg, _, err := c.load(partitions)
	c.must(err)
	port, err := c.Attach(node, 0, transport.Manager)
	c.must(err)
	manager := sm.New(sm.Options{Port: watchedPort{port, c}, Config: cfg, Log: slog.New(slog.DiscardHandler)})
	c.manager, c.stop = manager, c.run(func(ctx context.Context) { _ = manager.Run(ctx) })
	pass(time.Second)
}

type watchedPort struct {
	transport.Port
	*cluster
}

func (w watchedPort) Close() error { return w.Port.Close() }

func (w watchedPort) Receive() (transport.Packet, error) {
	for {
		p, err := w.Port.Receive()
		var h mad.Header
		if err != nil || mad.Decode(&h, p.MAD) != nil || h.Class != mad.ClassSA || h.Attr != mad.AttrPathRecord {
			return p, err
		}
		if w.pathQueries.Add(1); !w.deaf.Load() {
			return p, nil
		}
	}
}

func (c *cluster) port(node string) sim.PortState {
	state, err := c.InspectNode(node)
	c.must(err)
	return state.Ports[1]
}

func (c *cluster) lid(node string) ib.LID { return c.port(node).Info.LID }

func (c *cluster) gid(node string) ib.GID { return ib.MakeGID(ib.DefaultPrefix, c.port(node).GUID) }

// machine is simulated nodes as the adapters of one host, with the IPoIB interfaces that a test gives it.
type machine struct {
	log      logbuffer.Buffer
	adapters map[string]*host.Simulated
	changes  chan struct{}

	mu         sync.Mutex
	plugged    []string
	interfaces []acm.Interface
	// onLink answers when asked, and is in neighbours from then on.
	onLink, neighbours map[netip.Addr]ib.GID
}

func (m *machine) change(edit func()) {
	m.mu.Lock()
	edit()
	m.mu.Unlock()
	m.changes <- struct{}{}
	pass(10 * time.Millisecond)
}

func (m *machine) Ports(ctx context.Context, thorough bool) (all []transport.PortStatus, err error) {
	m.mu.Lock()
	plugged := m.plugged
	m.mu.Unlock()
	for _, name := range plugged {
		ports, err := m.adapters[name].Ports(ctx, thorough)
		if err != nil {
			return nil, err
		}
		// All have one node GUID.
		ports[0].Device, ports[0].NodeGUID = name, 0x1234
		all = append(all, ports...)
	}
	return all, nil
}

func (m *machine) Open(p *transport.PortStatus) (transport.Port, bool, error) {
	return m.adapters[p.Device].Open(p)
}

func (m *machine) Interfaces() []acm.Interface {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.interfaces
}

func (m *machine) Neighbour(_ int, ip netip.Addr) (ib.GID, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	gid, found := m.neighbours[ip]
	return gid, found
}

func (m *machine) FindNeighbour(ctx context.Context, link int, ip netip.Addr) (ib.GID, bool) {
	m.mu.Lock()
	if gid, found := m.onLink[ip]; found {
		m.neighbours[ip] = gid
	}
	m.mu.Unlock()
	if ctx.Err() != nil {
		return ib.GID{}, false
	}
	return m.Neighbour(link, ip)
}

func (m *machine) Changes() <-chan struct{} { return m.changes }

func (m *machine) logText() string { return m.log.String() }

// setup is a service's files, and whether the SA's Reports pass it by.
type setup struct {
	options, addresses, hosts string
	blind                     bool
}

// service is a running acm.Service and its first client.
type service struct {
	*acm.Service
	*machine
	*client
	c       *cluster
	dialled chan net.Conn
}

// serve names each adapter after its node.
func (c *cluster) serve(u setup, nodes ...string) *service {
	m := &machine{
		adapters: map[string]*host.Simulated{}, changes: make(chan struct{}), plugged: nodes,
		onLink: map[netip.Addr]ib.GID{}, neighbours: map[netip.Addr]ib.GID{},
	}
	for _, node := range nodes {
		role := transport.Client
		adapter, err := host.NewSimulated(func() (transport.Port, bool, error) {
			port, err := c.Attach(node, 0, role)
			return port, role == transport.Subscriber, err
		})
		c.must(err)
		if m.adapters[node] = adapter; !u.blind {
			role = transport.Subscriber
		}
		c.t.Cleanup(func() { _ = adapter.Close() })
	}
	options, _, err := files.ParseOptions("options", u.options)
	c.must(err)
	var listed files.AddressList
	if listed.Hosts, _ = files.ParseHosts("hosts", u.hosts); u.addresses != "" {
		listed.Own, _ = files.ParseAddresses("addresses", u.addresses, true)
	}
	s := &service{machine: m, c: c, dialled: make(chan net.Conn)}
	s.Service = acm.New(acm.Options{Options: options, AddressList: listed, Host: m, Hostname: "node7.example", Log: slog.New(slog.NewTextHandler(&m.log, nil))})
	c.run(func(ctx context.Context) {
		if err := s.Run(ctx, func() {}); err != nil {
			c.t.Error(err)
		}
	})
	c.run(func(ctx context.Context) { s.Serve(ctx, &pipeListener{dialled: s.dialled, closed: ctx.Done()}) })
	pass(100 * time.Millisecond)
	s.client = s.connect()
	return s
}

type pipeListener struct {
	net.Listener
	dialled chan net.Conn
	closed  <-chan struct{}
}

func (l *pipeListener) Close() error { return nil }

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.dialled:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// client speaks the protocol byte by byte, and shares no code with the server.
type client struct {
	conn net.Conn
	t    *testing.T
}

func (s *service) connect() *client {
	near, far := net.Pipe()
	s.dialled <- far
	s.c.t.Cleanup(func() { _ = near.Close() })
	return &client{near, s.c.t}
}

const (
	source, destination = 1, 2
	noWait, askSA       = 1 << 30, 1 << 31
)

func item(flags uint32, kind uint16, value []byte) []byte {
	b := make([]byte, 72)
	binary.NativeEndian.PutUint32(b, flags)
	binary.NativeEndian.PutUint16(b[4:], kind)
	copy(b[8:], value)
	return b
}

func address(flags uint32, text string) []byte {
	switch ip, err := netip.ParseAddr(text); {
	case err != nil:
		return item(flags, 1, []byte(text))
	case ip.Is4():
		return item(flags, 2, ip.AsSlice())
	default:
		return item(flags, 3, ip.AsSlice())
	}
}

func path(flags uint32, record mad.PathRecord) []byte {
	b := item(flags, 0x10, nil)
	mad.Encode(&record, b[8:])
	return b
}

func message(op, d0, d1 byte, entries ...[]byte) []byte {
	b := append([]byte{1, op, 0, d0, d1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8}, bytes.Join(entries, nil)...)
	if binary.BigEndian.PutUint16(b[6:], uint16(len(b))); op == 1 {
		binary.NativeEndian.PutUint16(b[6:], uint16(len(b)))
	}
	return b
}

// exchange reads once, as the stock clients do.
func (c *client) exchange(request []byte) (status wire.Status, reply []byte) {
	c.t.Helper()
	reply = make([]byte, 4096)
	_, err := c.conn.Write(request)
	n, readErr := io.ReadAtLeast(c.conn, reply, 16)
	length := binary.BigEndian.Uint16(reply[6:])
	if request[1] == 1 {
		length = binary.NativeEndian.Uint16(reply[6:])
	}
	if err != nil || readErr != nil || int(length) != n || reply[1] != request[1]|0x80 || !bytes.Equal(reply[8:16], request[8:16]) {
		c.t.Errorf("the reply is %x: %v, %v", reply[:n], err, readErr)
	}
	return wire.Status(reply[2]), reply[:max(n, 16)]
}

func (c *client) resolve(entries ...[]byte) (record mad.PathRecord, status wire.Status) {
	c.t.Helper()
	status, reply := c.exchange(message(1, 0, 0, entries...))
	if status == wire.OK && (mad.Decode(&record, reply[24:]) != nil || !bytes.Equal(reply[16:24], item(0x2b, 0x10, nil)[:8])) {
		c.t.Errorf("the reply has no path: %x", reply)
	}
	return record, status
}

// wantLID wants a path to that LID, or for 0 none.
func (c *client) wantLID(lid ib.LID, entries ...[]byte) mad.PathRecord {
	c.t.Helper()
	record, status := c.resolve(entries...)
	if record.DLID != lid || lid == 0 && status != wire.NoData {
		c.t.Errorf("got LID %d and %v, want LID %d", record.DLID, status, lid)
	}
	return record
}

type counts struct{ Errors, Resolves, NoData, AddressQueries, AddressHits, RouteQueries, RouteHits uint64 }

func (c *client) counters(index byte, entries ...[]byte) (values counts, status wire.Status) {
	status, reply := c.exchange(message(2, 0, index, entries...))
	if _, err := binary.Decode(reply[16:], binary.BigEndian, &values); status == wire.OK && (err != nil || reply[3] != 7) {
		c.t.Errorf("the counters are %x", reply)
	}
	return values, status
}

// endpoints gives each one's P_Key and addresses.
func (c *client) endpoints() (lines []string) {
	for index := byte(1); ; index++ {
		status, reply := c.exchange(message(3, index, 1))
		if status != wire.OK {
			return lines
		}
		words := []string{ib.PKey(binary.BigEndian.Uint16(reply[28:])).String()}
		for i := range int(binary.BigEndian.Uint16(reply[30:])) {
			words = append(words, string(bytes.TrimRight(reply[96+64*i:][:64], "\x00")))
		}
		lines = append(lines, strings.Join(words, " "))
	}
}
