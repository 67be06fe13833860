package differential_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/torus/torustest"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/test/expect"
	"weft/test/judge"
	"weft/test/rig"
)

// torusState is what a manager has made of a torus. Ports go by their GUID, as the managers choose different LIDs.
type torusState struct {
	// levels is by source and destination, and exits by switch and destination.
	levels map[[2]ib.GUID]ib.SL
	exits  map[[2]ib.GUID]ib.PortNum
	lanes  map[turn]mad.SLToVL
}

type turn struct {
	node    ib.GUID
	in, out ib.PortNum
}

func newTorusState() *torusState {
	return &torusState{map[[2]ib.GUID]ib.SL{}, map[[2]ib.GUID]ib.PortNum{}, map[turn]mad.SLToVL{}}
}

// runTorus returns nil if the manager refuses the fabric.
func runTorus(t *testing.T, run func(*rig.Host, ...string) *rig.Process, built *torustest.Torus, config string) *torusState {
	t.Helper()
	var text strings.Builder
	topology := built.Topology()
	expect.NoError(t, topology.Write(&text))
	simulator, node := rig.Ibsim(t, rig.File(t, text.String())), topology.Nodes[len(topology.Nodes)-1].ID
	defer simulator.Kill()
	p := run(simulator.On(node), "-s", "0", "-Q", "-R", "torus-2QoS,no_fallback", "--torus_config", rig.File(t, config))
	defer p.Kill()
	says := func(text string) bool { return strings.Contains(p.Log(), text) }
	refuses := func() bool { return says("cannot build") || says("gives up") }
	if p.WaitUntil("routing or giving up", func() bool { return says("SUBNET UP") || refuses() }); refuses() {
		return nil
	}
	open := func() transport.Port {
		port, err := ibsim.Open(ibsim.Options{SocketName: simulator.SocketName, Host: node})
		expect.NoError(t, err)
		t.Cleanup(func() { _ = port.Close() })
		return port
	}
	state, port := newTorusState(), open()
	f, err := judge.Read(port)
	expect.NoError(t, err)
	state.readTables(t, f, port)
	state.askLevels(t, f, open())
	return state
}

func (s *torusState) readTables(t *testing.T, f *judge.Fabric, port transport.Port) {
	tables, err := f.ReadTables(port)
	expect.NoError(t, err)
	for _, table := range tables {
		node := table.Port.Node
		for in, lanes := range table.SLToVL {
			if in == 0 || node.Ports[in].Peer != nil {
				s.lanes[turn{node.GUID, ib.PortNum(in), table.Port.Number}] = lanes
			}
		}
	}
	for _, to := range f.Endpoints() {
		for _, node := range f.Nodes {
			if node.Type == ib.Switch {
				s.exits[[2]ib.GUID{node.GUID, to.GUID}] = node.Table[to.Info.LID]
			}
		}
	}
}

// askLevels asks for the path from each host to every port.
func (s *torusState) askLevels(t *testing.T, f *judge.Fabric, port transport.Port) {
	c := &client{port: port, responses: make(chan []byte, 1)}
	go c.receive()
	ports := f.Endpoints()
	for _, from := range ports {
		for _, to := range ports {
			if !from.IsHost() {
				continue
			}
			c.lastTID++
			q := asker{}.request(mad.MethodGet, &mad.PathRecord{SLID: from.Info.LID, DLID: to.Info.LID}, byLID)
			expect.NoError(t, port.Send(transport.Packet{Peer: transport.Address{LID: ports[0].Info.LID, QP: ib.QP1}, MAD: q.encode(c.lastTID), ReplyWithin: patience}))
			select {
			case response := <-c.responses:
				var path mad.PathRecord
				if expect.NoError(t, mad.Decode(&path, response[mad.SAHeaderSize:])); mad.PeekSAHeader(response).Status != mad.StatusOK {
					t.Fatalf("no path from %v to %v", from, to)
				}
				s.levels[[2]ib.GUID{from.GUID, to.GUID}] = path.SL
			case <-time.After(patience):
				t.Fatalf("no answer to %v", q)
			}
		}
	}
}

// compareWithOpenSM shows one of the entries that differ.
func compareWithOpenSM[K, V comparable](t *testing.T, what string, got, want map[K]V) {
	t.Helper()
	count, example := 0, ""
	for key, value := range want {
		if have, ok := got[key]; !ok || have != value {
			count, example = count+1, fmt.Sprintf("%v is %v, and OpenSM has %v", key, have, value)
		}
	}
	if count > 0 || len(want) == 0 {
		t.Errorf("%d of %d %s differ: %s", count, len(want), what, example)
	}
}

func TestTorus(t *testing.T) {
	t.Parallel()
	rig.Need(t, "opensm", "ibsim-run")
	type cell = torustest.Cell
	for name, c := range map[string]struct {
		torustest.Torus
		sameRoutes, refused bool
	}{
		"intact":             {Torus: torustest.Torus{Radix: [3]int{3, 4, 2}, Parallel: 1}, sameRoutes: true},
		"half a mesh":        {Torus: torustest.Torus{Radix: [3]int{1, 5, 4}, Mesh: [3]bool{1: true}, Parallel: 2}},
		"cables":             {Torus: torustest.Torus{Radix: [3]int{6, 1, 4}, Parallel: 1, Cuts: []torustest.Cut{{From: cell{}}, {From: cell{3, 0, 1}, Dim: 2}}}, sameRoutes: true},
		"the seed's switch":  {Torus: torustest.Torus{Radix: [3]int{6, 5, 1}, Parallel: 1, Failed: []cell{{}}}, sameRoutes: true},
		"adjacent switches":  {Torus: torustest.Torus{Radix: [3]int{3, 3, 4}, Parallel: 1, Failed: []cell{{1, 1, 1}, {1, 1, 2}}}},
		"a ring that is cut": {Torus: torustest.Torus{Radix: [3]int{6, 5, 1}, Parallel: 1, Cuts: []torustest.Cut{{From: cell{1, 1}}, {From: cell{3, 1}}}}, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.Hosts, c.Shuffle = 1, 7
			config := c.Config(cell{}, cell{c.Radix[0] / 2, c.Radix[1] / 2, c.Radix[2] / 2})
			opensm, weft := runTorus(t, (*rig.Host).OpenSM, &c.Torus, config), runTorus(t, (*rig.Host).Weft, &c.Torus, config)
			if (opensm == nil) != c.refused || (weft == nil) != c.refused {
				t.Fatalf("OpenSM refuses: %v, and weft: %v", opensm == nil, weft == nil)
			}
			if c.refused {
				return
			}
			compareWithOpenSM(t, "path SLs", weft.levels, opensm.levels)
			compareWithOpenSM(t, "SL2VL tables", weft.lanes, opensm.lanes)
			if c.sameRoutes {
				compareWithOpenSM(t, "forwarding entries", weft.exits, opensm.exits)
			}
		})
	}
}
