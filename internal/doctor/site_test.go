package doctor_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/api/show"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/internal/watch"
)

// frozen are the options of a master that notices no change.
const frozen = "sweep_interval 0\nsweep_on_trap FALSE\n"

// site is a simulated fabric on a fake clock. Programs run on home, unless they name a node.
type site struct {
	*sim.Network
	*topofile.Topology
	t    *testing.T
	home string
}

func load(t *testing.T, spec string) *topofile.Topology {
	t.Helper()
	topology, err := shape.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	return topology
}

func onSite(t *testing.T, topology *topofile.Topology, customize func(*sim.Profile), test func(*site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		network, err := sim.New(topology, sim.Options{Customize: customize})
		s := &site{Network: network, Topology: topology, t: t}
		s.must(err)
		t.Cleanup(network.Close)
		s.home = topology.Nodes[slices.IndexFunc(topology.Nodes, func(n topofile.Node) bool { return isHost(&n) })].ID
		test(s)
	})
}

func isHost(n *topofile.Node) bool {
	return n.Type == ib.Adapter && !strings.Contains(n.Description, "Aggregation Node") && n.Ports[1].IsCabled()
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func rest(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// weft is a running manager or watcher.
type weft struct {
	*operate.Backend
	stop func()
}

func (s *site) start(node, settings string, options sm.Options) *weft {
	path := filepath.Join(s.t.TempDir(), "opensm.conf")
	s.must(os.WriteFile(path, []byte("perfmgr FALSE\n"+settings), 0o600))
	cfg, _, err := config.Load(path, nil)
	s.must(err)
	role := transport.Client
	if !options.Watching {
		role, options.Intents = transport.Manager, store.Dir(s.t.TempDir())
	}
	options.Config, options.Log = cfg, slog.New(slog.DiscardHandler)
	options.Port, err = s.Attach(node, 0, role)
	s.must(err)
	manager := sm.New(options)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	w := &weft{operate.New(operate.Options{Manager: manager}), func() { cancel(); running.Wait() }}
	running.Go(func() { _ = manager.Run(ctx) })
	s.t.Cleanup(w.stop)
	if options.Watching {
		for status := manager.Status(); status.Look.Ended.IsZero(); status = manager.Status() {
			<-status.Superseded()
		}
	} else {
		rest(3 * time.Second)
	}
	return w
}

func (s *site) manage(node, settings string) *weft {
	return s.start(node, settings, sm.Options{Observing: new(watch.Rules)})
}

func (s *site) watch() *weft {
	return s.start(s.home, "", sm.Options{Watching: true, Observing: new(watch.Rules)})
}

// lookOnce is weft doctor by itself.
func (s *site) lookOnce() report {
	w := s.start(s.home, "", sm.Options{Watching: true, Observing: &watch.Rules{Brief: true, Once: true}})
	defer w.stop()
	d, err := w.Examine(s.t.Context())
	s.must(err)
	return report(d)
}

// ask is weft doctor with a running weft.
func (s *site) ask(w *weft) report {
	_, err := w.Look(s.t.Context())
	s.must(err)
	d, err := w.Examine(s.t.Context())
	s.must(err)
	return report(d)
}

func (s *site) state(node string) sim.NodeState {
	state, err := s.InspectNode(node)
	s.must(err)
	return state
}

// set writes to a switch behind the master's back.
func (s *site) set(node string, attr mad.AttrID, modifier uint32, data mad.Format) {
	port, err := s.Attach(s.home, 0, transport.Client)
	s.must(err)
	defer port.Close()
	smp := mad.NewSMP(mad.MethodSet, attr, modifier)
	mad.Encode(data, smp.Data[:])
	s.must(port.Send(transport.Packet{Peer: transport.Address{LID: s.state(node).Ports[0].Info.LID, QP: ib.QP0}, MAD: mad.Marshal(&smp)}))
	_, err = port.Receive()
	s.must(err)
}

func (s *site) count(at end, counter string, value uint64) {
	_, err := s.SetCounter(at.ID, at.port, "PortCounters", counter, value)
	s.must(err)
}

type report api.Diagnosis

func (r report) String() string {
	var text strings.Builder
	show.Diagnosis(&text, api.Diagnosis(r), true)
	return text.String()
}

func (r report) with(code fault.Code) []api.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f api.Finding) bool { return f.Code != string(code) })
}

// codes counts the findings, but for the want of a master.
func (r report) codes() map[fault.Code]int {
	counts := map[fault.Code]int{}
	for _, f := range r.Findings {
		counts[fault.Code(f.Code)]++
	}
	delete(counts, fault.NoMaster)
	return counts
}

func (r report) skips(check string) bool {
	return slices.ContainsFunc(r.Unchecked, func(u api.Unchecked) bool { return u.Check == check })
}

// names reports whether a finding has all of some nodes among its ends.
func names(f *api.Finding, nodes ...*topofile.Node) bool {
	ends := fmt.Sprint(f.Ends)
	for _, d := range f.Details {
		ends += fmt.Sprint(d.Ends)
	}
	return !slices.ContainsFunc(nodes, func(n *topofile.Node) bool { return !strings.Contains(ends, n.GUID.String()) })
}

// want fails unless there is one finding, which has the code and the texts.
func (s *site) want(r report, code fault.Code, texts ...string) {
	s.t.Helper()
	if len(r.Findings) != 1 || r.Findings[0].Code != string(code) || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.String(), text) }) {
		s.t.Errorf("want only %s with %q, and got:\n%v", code, texts, r)
	}
}

func (s *site) wantNothing(r report) {
	s.t.Helper()
	if len(r.Findings) > 0 {
		s.t.Errorf("want no finding, and got:\n%v", r)
	}
}

// end is a port in the topology.
type end struct {
	*topofile.Node
	port ib.PortNum
}

func (s *site) at(id string, port ib.PortNum) end {
	return end{&s.Nodes[slices.IndexFunc(s.Nodes, func(n topofile.Node) bool { return n.ID == id })], port}
}

func (s *site) far(e end) end {
	peer := e.Ports[e.port].Peer
	return end{&s.Nodes[peer.Node], peer.Port}
}

// swap exchanges the far ends of two cables.
func (s *site) swap(a, b end) { s.recable(a, s.far(b), b, s.far(a)) }

// recable pulls the cables of some ports, and joins the ports in pairs.
func (s *site) recable(ends ...end) {
	for _, e := range ends {
		_ = s.Unlink(e.ID, e.port) // it may have been pulled at its other end
	}
	for pair := range slices.Chunk(ends, 2) {
		s.must(s.Link(pair[0].ID, pair[0].port, pair[1].ID, pair[1].port))
	}
}
