package shape_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
)

type census struct{ hosts, switches, cables, diameter int }

// count also checks that each cable leads back, no GUID repeats, and all is connected.
func count(t rapid.TB, topology *topofile.Topology) census {
	t.Helper()
	var c census
	guids := map[ib.GUID]bool{}
	for i, node := range topology.Nodes {
		guids[node.GUID] = true
		if node.Type == ib.Adapter {
			c.hosts++
			continue
		}
		c.switches++
		for number, port := range node.Ports {
			if !port.IsCabled() {
				continue
			}
			far := topology.Nodes[port.Peer.Node]
			if far.Ports[port.Peer.Port].Peer != (topofile.Peer{Node: i, Port: ib.PortNum(number)}) {
				t.Fatalf("%s[%d] does not lead back", node.ID, number)
			}
			if far.Type == ib.Switch && port.Peer.Node > i {
				c.cables++
			}
		}
	}
	distance := map[int]int{0: 0}
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		for _, port := range topology.Nodes[queue[0]].Ports {
			if _, seen := distance[port.Peer.Node]; port.IsCabled() && !seen {
				c.diameter = distance[queue[0]] + 1
				distance[port.Peer.Node], queue = c.diameter, append(queue, port.Peer.Node)
			}
		}
	}
	if all := len(topology.Nodes); len(guids) != all || len(distance) != all || topology.Nodes[0].ID != "H0" {
		t.Fatalf("%d nodes from %s, with %d GUIDs, of which %d are connected", all, topology.Nodes[0].ID, len(guids), len(distance))
	}
	return c
}

func generate(t rapid.TB, spec string) *topofile.Topology {
	t.Helper()
	topology, err := shape.Generate(spec)
	if err != nil {
		t.Fatal(err)
	}
	return topology
}

func TestSizes(t *testing.T) {
	for spec, want := range map[string]census{
		"fattree:2x36":                        {648, 54, 648, 4},
		"fattree:2x8,hosts=6":                 {48, 12, 32, 4},
		"fattree:3x8":                         {128, 80, 256, 6},
		"fattree:3x8,pods=2":                  {32, 32, 64, 6},
		"dragonfly+:9x8":                      {576, 144, 864, 5},
		"hyperx:12x8,hosts=7":                 {672, 96, 864, 4},
		"torus:6x6x6":                         {432, 216, 648, 11},
		"torus:1x2x3,hosts=1":                 {6, 6, 9, 4},
		"torus:1x1x1":                         {2, 1, 0, 2},
		"random:10x2":                         {20, 10, 10, 7},
		"fattree:2x36,cut=5,absent=5,shuffle": {616, 54, 616, 4},
		"fattree:2x4,absent=100":              {1, 6, 8, 3},
	} {
		if got := count(t, generate(t, spec)); got != want {
			t.Errorf("%s: got %+v, want %+v", spec, got, want)
		}
	}
}

func TestNamesAndPorts(t *testing.T) {
	for spec, want := range map[string]string{
		"fattree:2x4":    "L0: H0 H1 S0 S1",
		"fattree:3x4":    "P1S1: P1L0 P1L1 C2 C3",
		"dragonfly+:3x2": "G1S0: G1L0 G1L1 G0S0 G2S0",
		"hyperx:2x3":     "X1Y0: H6 H7 X1Y1 X1Y2 X0Y0",
		"torus:3x3x2":    "T0: H0 H1 T6 T2 T1 T4 T12",
	} {
		topology, got := generate(t, spec), ""
		for _, node := range topology.Nodes {
			if strings.HasPrefix(want, node.ID+":") {
				got = node.ID + ":"
				for _, port := range node.Ports[1:] {
					got += " " + topology.Nodes[port.Peer.Node].ID
				}
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestDamageKeepsTheFabricConnected(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom([]string{"fattree:2x6", "fattree:3x4", "dragonfly+:3x3", "hyperx:3x4", "torus:3x3x2", "random:12x4"}).Draw(t, "shape")
		base += fmt.Sprintf(",speed=NDR,seed=%d", rapid.Uint64().Draw(t, "seed"))
		cut := rapid.IntRange(0, 100).Draw(t, "cut")
		spec := fmt.Sprintf("%s,shuffle,cut=%d,absent=%d", base, cut, rapid.IntRange(0, 100).Draw(t, "absent"))
		intact := count(t, generate(t, base))
		left := float64(intact.cables*(100-cut)) / 100
		topology, err := shape.Generate(spec)
		if err != nil {
			if left >= float64(intact.switches-1) {
				t.Fatal(err)
			}
			return
		}
		if off := float64(count(t, topology).cables) - left; off < -0.5 || off > 0.5 {
			t.Errorf("%g cables too many", off)
		}
		var text strings.Builder
		if err := topology.Write(&text); err != nil {
			t.Fatal(err)
		}
		if again, err := topofile.Parse("f", strings.NewReader(text.String())); err != nil || !reflect.DeepEqual(again, generate(t, spec)) {
			t.Errorf("written and read back, it is not what the spec gives again: %v", err)
		}
	})
}

func TestSeedAndShuffleMatter(t *testing.T) {
	for _, pair := range [][2]string{
		{"random:20x5", "random:20x5,seed=2"}, {"fattree:2x8", "fattree:2x8,shuffle"},
		{"fattree:2x8,cut=20", "fattree:2x8,cut=20,seed=2"}, {"fattree:2x8", "fattree:2x8,speed=ndr"},
	} {
		if reflect.DeepEqual(generate(t, pair[0]), generate(t, pair[1])) {
			t.Errorf("%q are the same", pair)
		}
	}
}

func TestRefusals(t *testing.T) {
	for spec, want := range map[string]string{
		"mesh:4x4":                   `mesh:4x4: unknown shape "mesh": expected one such as fattree:2x36, `,
		"fatree":                     "a generated shape is one of fattree:2x36, ",
		"fattree":                    "expected fattree:LEVELSxRADIX, such as fattree:2x36",
		"torus:4x4":                  "expected torus:XxYxZ",
		"hyperx:0x4":                 `"0" is not a number from 1`,
		"fattree:4x8":                "2 or 3 levels",
		"fattree:2x7":                "even radix",
		"fattree:2x256":              "256 ports, and the limit is 254",
		"fattree:3x254":              "the limits are 100000 and 2000000",
		"torus:100000x100000x100000": "the limits are",
		"fattree:3x8,pods=9":         "at most 8 pods",
		"fattree:2x8,pods=2":         "only a fat tree of three levels",
		"fattree:2x4,cut=50":         "cutting 4 of 8 cables would split the fabric: it can spare 3",
		"fattree:2x4,cut=NaN":        "expected a percentage",
		"fattree:2x4,cut=1,cut=2":    "given twice",
		"fattree:2x4,shuffle=no":     "takes no value",
		"fattree:2x4,seed=-1":        "whole number",
		"fattree:2x4,speed=GDR":      "expected SDR, ",
		"fattree:2x4,host=3":         `option "host=3": expected hosts, `,
		"random:1x4":                 "at least 2 switches",
	} {
		if _, err := shape.Load(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", spec, err, want)
		}
	}
}

func TestLoadPrefersAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("torus:2x2x2", []byte(`Ca 1 "only"`), 0o600); err != nil {
		t.Fatal(err)
	}
	if topology, err := shape.Load("torus:2x2x2"); err != nil || len(topology.Nodes) != 1 {
		t.Errorf("got %v, %v", topology, err)
	}
	for _, path := range []string{"site.topo", "site-12:30.topo"} {
		if _, err := shape.Load(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func FuzzGenerate(f *testing.F) {
	for _, spec := range []string{"fattree:3x4,pods=2,cut=5", "dragonfly+:2x2,absent=9%", "hyperx:2x3,hosts=1", "torus:1x2x3,shuffle", "random:5x3,seed=2,speed=XDR"} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		if topology, err := shape.Generate(spec); err == nil {
			count(t, topology)
		}
	})
}
