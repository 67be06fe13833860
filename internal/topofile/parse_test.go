package topofile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/topofile"
	"weft/test/rig"
)

var fixtures = []string{"discovered.topo", "discovered.ports", "handwritten.net"}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(t *testing.T, text string) *topofile.Topology {
	t.Helper()
	topology, err := topofile.Parse("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return topology
}

// outline has a line for each node, and for each port that has a cable or is a switch's port 0.
func outline(topology *topofile.Topology) []string {
	var lines []string
	for _, n := range topology.Nodes {
		lines = append(lines, fmt.Sprintf("%s %d <%s> %x image %x device %x:%x enhanced %t",
			n.Type, n.NumPorts(), n.Description, uint64(n.GUID), uint64(n.SystemImageGUID), n.VendorID, n.DeviceID, n.EnhancedPort0))
		for number, p := range n.Ports {
			line := fmt.Sprintf("%x[%d] %x lid %d/%d", uint64(n.GUID), number, uint64(p.GUID), p.LID, p.LMC)
			if p.IsCabled() {
				lines = append(lines, fmt.Sprintf("%s to %x[%d] %s%s", line, uint64(topology.Nodes[p.Peer.Node].GUID), p.Peer.Port, p.Width, p.Speed))
			} else if number == 0 && n.Type == ib.Switch {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDiscoveredForm(t *testing.T) {
	same(t, []string{
		`switch 36 <rack "A" # 1 lid 5> 2c9030000a000 image 2c9030000a0ff device 2c9:d2f4 enhanced true`,
		"2c9030000a000[0] 2c9030000a001 lid 9/1",
		"2c9030000a000[1] 2c9030000a001 lid 0/0 to 2c90300001000[1] 4xXDR",
		"2c9030000a000[2] 2c9030000a001 lid 0/0 to 2c90300001000[2] 2xNDR",
		"2c9030000a000[36] 2c9030000a001 lid 0/0 to 2c9030000b000[3] 12xFDR10",
		"switch 4 <edge> 2c9030000b000 image 2c9030000b000 device 2c9:c738 enhanced false",
		"2c9030000b000[0] 2c9030000b000 lid 2/0",
		"2c9030000b000[3] 2c9030000b000 lid 0/0 to 2c9030000a000[36] 12xFDR10",
		"adapter 2 <w=99 lid 1 1xSDR> 2c90300001000 image 2c90300001003 device 2c9:1021 enhanced false",
		"2c90300001000[1] 2c90300001001 lid 4/2 to 2c9030000a000[1] 4xXDR",
		"2c90300001000[2] 2c90300001008 lid 65535/0 to 2c9030000a000[2] 2xNDR",
	}, outline(parse(t, fixture(t, "discovered.topo"))))
}

func TestPortsForm(t *testing.T) {
	same(t, []string{
		"adapter 1 <node> 2c90300002001 image 2c90300002001 device 0:0 enhanced false",
		"2c90300002001[1] 2c90300002001 lid 6/0 to 2c9030000a000[3] 4xEDR",
		"switch 4 <Bob's switch - 1> 2c9030000a000 image 2c9030000a000 device 0:0 enhanced false",
		"2c9030000a000[0] 2c9030000a000 lid 9/0",
		"2c9030000a000[1] 2c9030000a000 lid 0/0 to 2c90300001001[1] 4xFDR10",
		"2c9030000a000[2] 2c9030000a000 lid 0/0 to 2c90300001001[2] 1xDDR",
		"2c9030000a000[3] 2c9030000a000 lid 0/0 to 2c90300002001[1] 4xEDR",
		"adapter 2 <node> 2c90300001001 image 2c90300001001 device 0:0 enhanced false",
		"2c90300001001[1] 2c90300001001 lid 4/0 to 2c9030000a000[1] 4xFDR10",
		"2c90300001001[2] 2c90300001002 lid 5/0 to 2c9030000a000[2] 1xDDR",
	}, outline(parse(t, fixture(t, "discovered.ports"))))
}

func TestSavedFormsReadAlike(t *testing.T) {
	replace := func(old, with string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, old, with) }
	}
	for name, save := range map[string]func(string) string{
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"indented":         replace("\n", "\n \t"),
		"double spaced":    replace("\n", "\n\n"),
		"no blank lines":   replace("\n\n", "\n"),
		"tabs lost":        replace("\t", ""),
		"no-break spaces":  replace("\t", "\u00a0"),
		"warnings":         replace("\n", "\nibwarn: [71] mad_rpc: _do_madrpc failed\n"),
		"no final newline": strings.TrimSpace,
		"byte order mark":  func(text string) string { return "\ufeff" + text },
		"Latin-1 comment":  func(text string) string { return "# c\xe2ble\n" + text },
		"terminal capture": func(text string) string {
			return "Last login: today\nSwitch maintenance tonight\n[root@head ~]# ibnetdiscover\n" + text + "[root@head ~]# exit\nlogout\n"
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, file := range fixtures {
				clean := fixture(t, file)
				same(t, parse(t, clean), parse(t, save(clean)))
			}
		})
	}
}

func TestLinkThatOneEndReports(t *testing.T) {
	for comment, want := range map[string]string{
		`"b" lid 1 2xHDR`: "2xHDR", `"b" lid 1 4x???`: "4xSDR", `lid 3 lmc 0 lid 1 4xQDR`: "4xQDR", `any 4x thing`: "4xSDR",
	} {
		port := parse(t, "Ca 1 \"a\"\n[1] \"b\"[1] # "+comment+"\nCa 1 \"b\"\n[1] \"a\"[1]").Nodes[1].Ports[1]
		same(t, want, port.Width.String()+port.Speed.String())
	}
}

func TestDescriptionsStayText(t *testing.T) {
	topology := parse(t, "Ca 1 \"a\" # \"\x1b[2J\"\nCa 1 \"b\" # \"\"\nCa 1 \"c\" # \"x"+strings.Repeat("é", 40)+"\"")
	for i, want := range []string{"\ufffd[2J", "b", "x" + strings.Repeat("é", 31)} {
		same(t, want, topology.Nodes[i].Description)
	}
}

func TestSamples(t *testing.T) {
	dir := filepath.Join(rig.Samples(t), "topologies")
	for name, want := range map[string][2]int{
		"avakas.ports": {25, 281}, "loginoff.topo": {8, 144}, "psmn-x5.topo": {11, 89}, "selene-compute.topo": {666, 4341},
		"topograph-example.topo": {40, 582}, "ufm-director-putty.topo": {400, 2328}, "ufm-small.topo": {2, 13},
	} {
		topology, err := topofile.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		count := map[ib.NodeType]int{}
		for _, node := range topology.Nodes {
			count[node.Type]++
		}
		same(t, want, [2]int{count[ib.Switch], count[ib.Adapter]})
		if len(topology.Nodes) < 1000 {
			checkRoundTrip(t, topology)
		}
	}
}
