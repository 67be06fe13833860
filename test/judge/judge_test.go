package judge_test

import (
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"weft/internal/ib"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/test/judge"
	"weft/test/rig"
)

func attach(t *testing.T, sim *rig.Sim) transport.Port {
	t.Helper()
	port, err := ibsim.Open(ibsim.Options{SocketName: sim.SocketName})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = port.Close() })
	return port
}

// underOpenSM is a port of a fabric that OpenSM has brought up and left.
func underOpenSM(t *testing.T, path string, args ...string) transport.Port {
	t.Helper()
	sim := rig.Ibsim(t, path)
	manager := sim.On("").OpenSM(append(args, "-n", "32")...)
	manager.WaitLog("SUBNET UP")
	manager.Kill()
	return attach(t, sim)
}

func read(t *testing.T, port transport.Port) *judge.Fabric {
	t.Helper()
	fabric, err := judge.Read(port)
	if err != nil {
		t.Fatal(err)
	}
	return fabric
}

func expect(t *testing.T, lines []string, want ...string) {
	t.Helper()
	var kinds []string
	for _, line := range lines {
		kind, _, _ := strings.Cut(line, ":")
		kinds = append(kinds, kind)
	}
	slices.Sort(kinds)
	if !slices.Equal(slices.Compact(kinds), want) {
		t.Errorf("want %q, got\n%s", want, strings.Join(lines, "\n"))
	}
}

func TestOpenSMIsSoundOnTrees(t *testing.T) {
	for _, args := range [][]string{nil, {"-l", "2"}, {"-R", "ftree"}} {
		fabric := read(t, underOpenSM(t, rig.Shape(t, "fattree:3x6"), args...))
		expect(t, fabric.Problems())
		if nodes, ends := len(fabric.Nodes), len(fabric.Linked()); nodes != 54+45 || ends != 2*3*54 {
			t.Errorf("read %d nodes and %d link ends", nodes, ends)
		}
	}
}

func TestOpenSMOnATorus(t *testing.T) {
	torus := rig.Shape(t, "torus:5x5x1")
	expect(t, read(t, underOpenSM(t, torus)).Problems(), "credit loop")
	// The loop is in the routes and not in the cabling: up/down has none.
	root := rig.File(t, "0x0002c90300000010\n")
	expect(t, read(t, underOpenSM(t, torus, "-R", "updn", "-a", root)).Problems())
}

func TestOpenSMOnSelene(t *testing.T) {
	path := filepath.Join(rig.Samples(t), "topologies", "selene-compute.topo")
	expect(t, read(t, underOpenSM(t, path)).Problems(), "credit loop")
}

func TestColdFabric(t *testing.T) {
	fabric := read(t, attach(t, rig.Ibsim(t, rig.Shape(t, "fattree:2x4"))))
	expect(t, fabric.Problems(), "bad LID", "manager", "not Active")
}

func TestEachFaultIsFound(t *testing.T) {
	// Leaves have hosts on ports 1 and 2, and spines on 3 and 4. The manager is H0, on L0.
	port := underOpenSM(t, rig.Shape(t, "fattree:2x4"))
	var f *judge.Fabric
	host := func(name string) *judge.Port { return f.Node(name).Ports[1] }
	send := func(from string, to *judge.Port, exit ib.PortNum) { f.Node(from).Table[to.Info.LID] = exit }
	for name, c := range map[string]struct {
		spoil func()
		want  []string
	}{
		"Armed port":        {func() { f.Node("S1").Ports[2].Info.State = ib.StateArmed }, []string{"not Active"}},
		"unequal VLs":       {func() { host("H1").Info.OperationalVLs = ib.VLs1 }, []string{"lanes"}},
		"no LID":            {func() { host("H1").Info.LID = 0 }, []string{"bad LID"}},
		"multicast LID":     {func() { host("H1").Info.LID = 0xc000 }, []string{"bad LID"}},
		"shared LID":        {func() { host("H1").Info.LID = host("H5").Info.LID }, []string{"LID twice", "unreachable"}},
		"other manager":     {func() { host("H7").Info.MasterSMLID++ }, []string{"manager"}},
		"missing entry":     {func() { send("L3", host("H2"), ib.NoRoute) }, []string{"unreachable"}},
		"wrong host":        {func() { send("L1", host("H2"), 2) }, []string{"unreachable"}},
		"entry for port 0":  {func() { send("L3", host("H2"), 0) }, []string{"unreachable"}},
		"low top":           {func() { f.Node("L2").Table = f.Node("L2").Table[:5] }, []string{"unreachable"}},
		"forwarding loop":   {func() { send("L1", host("H2"), 3) }, []string{"credit loop", "unreachable"}},
		"no way to a spine": {func() { send("S0", f.Node("S0").Ports[0], ib.NoRoute) }, []string{"unreachable"}},
		"no way from a spine": {func() {
			for _, leaf := range []string{"L1", "L2", "L3"} {
				send(leaf, host("H0"), 3)
			}
			send("S1", host("H0"), ib.NoRoute)
		}, []string{"unreachable"}},
		"aggregation node cut off from hosts": {func() {
			f.Node("H7").Description = "Mellanox Technologies Aggregation Node"
			send("L1", f.Node("L3").Ports[2].Peer, ib.NoRoute)
		}, nil},
		"aggregation node cut off from the manager": {func() {
			f.Node("H7").Description = "Mellanox Technologies Aggregation Node"
			send("L0", f.Node("L3").Ports[2].Peer, ib.NoRoute)
		}, []string{"unreachable"}},
	} {
		t.Run(name, func(t *testing.T) {
			f = read(t, port)
			expect(t, f.Problems())
			c.spoil()
			expect(t, f.Problems(), c.want...)
		})
	}
}

// lossy drops every 50th request without a word.
type lossy struct {
	transport.Port
	sent atomic.Int32
}

func (l *lossy) Send(p transport.Packet) error {
	if l.sent.Add(1)%50 == 0 {
		return nil
	}
	return l.Port.Send(p)
}

func TestReadingsCompare(t *testing.T) {
	port := underOpenSM(t, rig.Shape(t, "fattree:2x4"))
	before, after := read(t, port), read(t, &lossy{Port: port})
	expect(t, slices.Concat(after.Problems(), judge.ChangedLIDs(before, after), judge.ChangedEntries(before, after)))
	after.Node("H3").Ports[1].Info.LID++
	after.Node("S0").Table[1]++
	expect(t, judge.ChangedLIDs(before, after), "LID changed")
	expect(t, judge.ChangedEntries(before, after), "entry changed")
}
