package interop_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/internal/transport/ibsim"
	"weft/test/judge"
	"weft/test/rig"
)

// newWeftSimSite is a site in weft sim instead of in ibsim.
func newWeftSimSite(t *testing.T, spec string, args ...string) *site {
	t.Helper()
	s := &site{Sim: rig.WeftSim(t, spec, args...), t: t}
	var err error
	if s.topology, err = shape.Load(spec); err != nil {
		t.Fatal(err)
	}
	if s.port, err = ibsim.Open(ibsim.Options{SocketName: s.SocketName}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.port.Close() })
	return s
}

// openSMError matches a line that OpenSM logged at its error level, or that has an error code.
var openSMError = regexp.MustCompile(`(?m)^.*(\] 0x01 -> |ERR [0-9A-F]{4}).*$`)

// openSMProblems leaves out credit loops, which OpenSM's default routing does not avoid.
func openSMProblems(fabric *judge.Fabric) []string {
	return slices.DeleteFunc(fabric.Problems(), func(problem string) bool { return strings.HasPrefix(problem, "credit loop") })
}

func (s *site) upUnderOpenSM(host string, args ...string) (*rig.Process, *judge.Fabric) {
	s.t.Helper()
	opensm := s.On(host).OpenSM(args...)
	opensm.WaitLog("SUBNET UP")
	s.none(openSMError.FindAllString(opensm.Log(), 10))
	fabric := s.read()
	if got, want := len(fabric.Linked()), s.cableEnds(); got != want {
		s.t.Errorf("%d of %d cable ends have a link", got, want)
	}
	s.none(openSMProblems(fabric))
	return opensm, fabric
}

func openSMWithAndWithoutQoS(t *testing.T, spec, host string) {
	for name, args := range map[string][]string{"plain": nil, "QoS": {"-Q"}} {
		t.Run(name, func(t *testing.T) { newWeftSimSite(t, spec).upUnderOpenSM(host, args...) })
	}
}

func TestOpenSMBringsUpSimulatedShapes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ shape, host string }{
		{"fattree:2x8", ""}, {"fattree:3x4", "C3"}, {"fattree:3x6,cut=10,absent=10,shuffle", ""},
		{"dragonfly+:3x2", ""}, {"hyperx:3x3", ""}, {"torus:3x3x3", ""}, {"random:12x4", ""},
	} {
		t.Run(c.shape, func(t *testing.T) { openSMWithAndWithoutQoS(t, c.shape, c.host) })
	}
}

func TestOpenSMBringsUpSimulatedSamples(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ufm-small.topo", "psmn-x5.topo", "loginoff.topo"} {
		t.Run(name, func(t *testing.T) { openSMWithAndWithoutQoS(t, filepath.Join(rig.Samples(t), "topologies", name), "") })
	}
}

func TestOpenSMCopesWithReordering(t *testing.T) {
	t.Parallel()
	newWeftSimSite(t, "fattree:2x4", "--delay", "100us", "--jitter", "1ms", "--seed", "7").upUnderOpenSM("")
}

// With no timed sweeps, only the simulator's trap can tell OpenSM of the cable.
func TestOpenSMHearsOfAPulledCable(t *testing.T) {
	t.Parallel()
	s := newWeftSimSite(t, "fattree:2x4")
	opensm, _ := s.upUnderOpenSM("", "-s", "0")
	if s.Console(`Unlink "L2"[3]`); len(s.read().Linked()) != s.cableEnds()-2 {
		t.Fatal("the cable is still there")
	}
	opensm.WaitUntil("routing round the cable", func() bool { return len(openSMProblems(s.read())) == 0 })
}

func TestStockToolsReadWeftSim(t *testing.T) {
	t.Parallel()
	s := newWeftSimSite(t, slowTree(t))
	opensm, fabric := s.upUnderOpenSM("H0", "-p", "7", "-Q")
	for name, inspect := range map[string]func(*inspection){
		"ibnetdiscover": (*inspection).cabling, "iblinkinfo": (*inspection).iblinkinfo, "smpquery": (*inspection).smpquery,
		"ibroute": (*inspection).ibroute, "ibtracert": (*inspection).ibtracert, "perfquery": (*inspection).perfquery,
		"sminfo": (*inspection).sminfo, "saquery": (*inspection).nodeRecords,
	} {
		t.Log("checking", name)
		inspect(&inspection{site: s, manager: opensm, host: s.On("H5"), fabric: fabric})
	}
}

// cabling checks that ibnetdiscover writes out the topology that was read in.
func (in *inspection) cabling() {
	type cable struct {
		Node, Peer topofile.Node
		Port       topofile.Port
		Number     int
	}
	cables := func(topology *topofile.Topology) map[[2]uint64]cable {
		identity := func(n topofile.Node) topofile.Node { n.ID, n.Ports = "", nil; return n }
		found := map[[2]uint64]cable{}
		for _, node := range topology.Nodes {
			for number, port := range node.Ports {
				if peer := topology.Nodes[port.Peer.Node]; port.IsCabled() {
					port.LID, port.Peer.Node = 0, 0
					found[[2]uint64{uint64(node.GUID), uint64(number)}] = cable{identity(node), identity(peer), port, number}
				}
			}
		}
		return found
	}
	output := regexp.MustCompile(`(?m)^ibwarn: .* attached as client .*$`).ReplaceAllString(in.host.Run("ibnetdiscover"), "")
	got, err := topofile.Parse("ibnetdiscover", strings.NewReader(output))
	if err != nil {
		in.t.Fatal(err)
	}
	if diff := cmp.Diff(cables(in.topology), cables(got)); diff != "" {
		in.t.Errorf("-file +ibnetdiscover:\n%s", diff)
	}
	in.ibnetdiscover()
}

// fields checks some of the "Name:.....value" lines that a tool prints.
func (in *inspection) fields(want map[string]string, tool string, args ...string) {
	in.t.Helper()
	got := dottedFields(in.host.Run(tool, args...))
	for name, value := range want {
		if got[name] != value {
			in.t.Errorf("%s %s: %s is %q, want %q", tool, args, name, got[name], value)
		}
	}
}

func (in *inspection) smpquery() {
	in.fields(map[string]string{"NodeType": "Switch", "NumPorts": "4", "LocalPort": "2"}, "smpquery", "-D", "nodeinfo", "0,1")
	in.fields(map[string]string{"Node Description": "H6"}, "smpquery", "nodedesc", in.lid("H6"))
	in.fields(map[string]string{
		"Lid": in.lid("H6"), "SMLid": in.lid("H0"), "GidPrefix": "0xfe80000000000000", "LinkState": "Active",
		"LinkWidthActive": "1X", "LinkSpeedActive": "10.0 Gbps", "SubnetTimeout": "18",
	}, "smpquery", "portinfo", in.lid("H6"), "1")
	in.fields(map[string]string{"LinkSpeedExtActive": "25.78125 Gbps"}, "smpquery", "-x", "portinfo", in.lid("L1"), "3")
	in.fields(map[string]string{"LinearFdbTop": "14", "LifeTime": "18"}, "smpquery", "switchinfo", in.lid("S0"))
	wantLines(in.t, in.host.Run("smpquery", "pkeys", in.lid("H6")), " 0: 0xffff 0x0000")
	// OpenSM's default map, folded onto the link's eight VLs.
	wantLines(in.t, in.host.Run("smpquery", "sl2vl", in.lid("L1"), "3"), "in  1, out  3: | 0| 1| 2| 3| 4| 5| 6| 7| 0| 1| 2| 3| 4| 5| 6| 7|")
	wantLines(in.t, in.host.Run("smpquery", "vlarb", in.lid("L1"), "3"), "WEIGHT: |0x0 |0x4 |0x4 |", "WEIGHT: |0x4 |0x0 |0x0 |")
}

func (in *inspection) perfquery() {
	in.Console(`PerformanceSet "L1"[3] PortCounters.SymbolErrorCounter=1234`)
	in.Console(`PerformanceSet "L1"[3] PortCounters.PortXmitDiscards=56`)
	in.Console(`PerformanceSet "L1"[1] PortCountersExtended.PortMultiCastRcvPkts=78000000000`)
	want := map[string]string{"PortSelect": "3", "SymbolErrorCounter": "1234", "PortXmitDiscards": "56", "PortRcvErrors": "0"}
	in.fields(want, "perfquery", "--reset_after_read", in.lid("L1"), "3")
	in.fields(map[string]string{"SymbolErrorCounter": "0", "PortXmitDiscards": "0"}, "perfquery", in.lid("L1"), "3")
	in.fields(map[string]string{"PortMulticastRcvPkts": "78000000000"}, "perfquery", "-x", in.lid("L1"), "1")
}

func TestWeftSimStops(t *testing.T) {
	t.Parallel()
	s := rig.WeftSim(t, "fattree:2x4")
	s.WaitLog("Network simulator ready: 14 nodes")
	if err := s.Stop(); err != nil {
		t.Errorf("after SIGTERM: %v\n%s", err, s.Tail())
	}
}
