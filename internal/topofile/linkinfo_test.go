package topofile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"weft/internal/topofile"
)

// The linkinfo fixtures are what the stock tools and OpenSM wrote of one fabric on ibsim.

// cables has a line for each end, with what every form knows.
func cables(topology *topofile.Topology, withGUIDs bool) (lines []string) {
	for _, n := range topology.Nodes {
		for number, p := range n.Ports {
			if !p.IsCabled() {
				continue
			}
			line := fmt.Sprintf("<%s>[%d] <%s>[%d] %s%s", n.Description, number, topology.Nodes[p.Peer.Node].Description, p.Peer.Port, p.Width, p.Speed)
			if withGUIDs {
				line += p.GUID.String()
			}
			lines = append(lines, line)
		}
	}
	return slices.Sorted(slices.Values(lines))
}

func TestListsOfLinksReadAsIbnetdiscoverDoes(t *testing.T) {
	want := parse(t, fixture(t, "linkinfo.topo"))
	for name, hasGUIDs := range map[string]bool{
		"linkinfo.txt": true, "linkinfo-lp.txt": true, "linkinfo-nolids.txt": true, "linkinfo-switches-l.txt": true, "linkinfo.lst": true, "linkinfo-switches.txt": false,
	} {
		t.Run(name, func(t *testing.T) {
			text := "[root@ufm ~]# cat links\n" + fixture(t, name) + "[root@ufm ~]# \n"
			got := parse(t, text)
			same(t, cables(want, hasGUIDs), cables(got, hasGUIDs))
			if hasGUIDs && len(got.Nodes) != len(want.Nodes) || !topofile.Resembles(text) {
				t.Errorf("%d nodes", len(got.Nodes))
			}
			checkRoundTrip(t, got)
			same(t, got, parse(t, strings.ReplaceAll(text, " ", "\u00a0")))
		})
	}
}

func TestSubnetListKeepsIdentities(t *testing.T) {
	sorted := func(name string) []string { return slices.Sorted(slices.Values(outline(parse(t, fixture(t, name))))) }
	want := sorted("linkinfo.topo")
	for i := range want {
		want[i] = strings.Replace(want[i], "enhanced true", "enhanced false", 1)
	}
	same(t, want, sorted("linkinfo.lst"))
}

func TestLaneRates(t *testing.T) {
	for rate, want := range map[string]string{
		"2X 106.25 Gbps": "2xNDR", "4X 212.5 Gbps": "4xXDR", "4X  10.0 Gbps (FDR10)": "4xFDR10", "12X 2.5 Gbps": "12xSDR", "4X undefined (8)": "4xSDR",
	} {
		text := fmt.Sprintf("Switch 0x10 s:\n 1 3[ 7] ==( %s Active/  LinkUp)==> 2 1[  ] \"h\" ( )\n", rate)
		if port := parse(t, text).Nodes[0].Ports[3]; fmt.Sprint(port.Width.String(), port.Speed.String()) != want {
			t.Errorf("%s: got %v %v", rate, port.Width, port.Speed)
		}
	}
}

func TestFaultyListsOfLinks(t *testing.T) {
	const port = ` 0 1[  ] ==( 4X 10.0 Gbps Initialize/  LinkUp)==> 0 1[  ] "h" ( )` + "\n"
	whole, list := fixture(t, "linkinfo.txt"), fixture(t, "linkinfo.lst")
	for text, want := range map[string]string{
		fixture(t, "linkinfo-cas.txt"):               "f:2: port 2 of \"right {a} \" is not listed as leading back",
		whole[:strings.LastIndex(whole, "Switch: ")]: "is the file cut short",
		whole[:len(whole)-45]:                        "not a whole line of iblinkinfo",
		list[:len(list)-30]:                          "f:12: this is not a whole line of opensm-subnet.lst",
		list[strings.Index(list, "\n")+1:]:           "the file cut short?",
		port:                                         "f:1: a port of iblinkinfo without its Switch: or CA: line",
		"Switch: 0x10 s:\n" + port + "Switch: 0x20 s:\n" + port: "f:4: this cable cannot be told from that on line 2",
	} {
		if _, err := topofile.Parse("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
