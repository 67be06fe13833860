package doctor_test

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/topofile"
	"weft/test/rig"
)

var largeFlag = flag.Bool("large", false, "also look at the two large samples")

// examine looks once at a fabric that has no manager.
func examine(t *testing.T, topology *topofile.Topology) (r report) {
	t.Helper()
	onSite(t, topology, nil, func(s *site) { r = s.lookOnce() })
	return r
}

func wantCodes(t *testing.T, what string, r report, want map[fault.Code]int, texts ...string) {
	t.Helper()
	if !maps.Equal(r.codes(), want) || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.String(), text) }) {
		t.Errorf("%s: want %v with %q, and got:\n%v", what, want, texts, r)
	}
}

func TestSoundShapesAndAllThatAreNoTreesAreQuiet(t *testing.T) {
	t.Parallel()
	specs := []string{"fattree:2x4", "fattree:3x4", "fattree:3x6,pods=1", "fattree:3x6,pods=2", "dragonfly+:2x3", "dragonfly+:5x4", "torus:2x1x1", "torus:3x1x1"}
	for seed := range max(*seedsFlag, 1) {
		for _, spec := range []string{
			"fattree:2x8,absent=60", "fattree:3x6,absent=60", "dragonfly+:4x3,absent=50", "torus:4x4x2,cut=10,absent=50", "torus:5x4x1,absent=70",
			"torus:3x3x3,absent=30", "hyperx:5x3,cut=10,absent=50", "hyperx:8x1,absent=40", "random:24x5,absent=50",
		} {
			specs = append(specs, fmt.Sprintf("%s,shuffle,seed=%d", spec, seed+1))
		}
	}
	for _, spec := range specs {
		wantCodes(t, spec, examine(t, load(t, spec)), map[fault.Code]int{})
	}
}

// pairs are the switches, by name, that the findings of few uplinks say lack cables between them.
func pairs(r report) map[[2]string]bool {
	found := map[[2]string]bool{}
	for _, f := range r.with(fault.FewUplinks) {
		for _, d := range append(f.Details, f.Detail) {
			if len(d.Ends) == 2 {
				found[[2]string{min(d.Ends[0].Name, d.Ends[1].Name), max(d.Ends[0].Name, d.Ends[1].Name)}] = true
			}
		}
	}
	return found
}

// cables counts those between each two switches.
func cables(topology *topofile.Topology) map[[2]string]int {
	found := map[[2]string]int{}
	for _, node := range topology.Nodes {
		for _, p := range node.Ports {
			if far := &topology.Nodes[p.Peer.Node]; p.IsCabled() && node.Type == ib.Switch && far.Type == ib.Switch && node.Description < far.Description {
				found[[2]string{node.Description, far.Description}]++
			}
		}
	}
	return found
}

func TestJustTheCablesThatWereLeftOutOfATreeAreNamed(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"fattree:2x16,hosts=2", "fattree:3x10,hosts=2,pods=5"} {
		for seed := range max(*seedsFlag, 1) {
			damaged := fmt.Sprintf("%s,cut=3,shuffle,seed=%d", spec, seed+1)
			topology, want := load(t, damaged), map[[2]string]bool{}
			left := cables(topology)
			for pair := range cables(load(t, spec)) {
				if left[pair] == 0 {
					want[pair] = true
				}
			}
			if r := examine(t, topology); len(want) == 0 || !maps.Equal(pairs(r), want) || len(r.codes()) != 1 {
				t.Errorf("%s lacks %v, but:\n%v", damaged, want, r)
			}
		}
	}
}

// builder makes a fabric of switches with room to spare.
type builder struct {
	topofile.Topology
	used []ib.PortNum
}

func (b *builder) node(name string, kind ib.NodeType, ports int) int {
	if i := slices.IndexFunc(b.Nodes, func(n topofile.Node) bool { return n.ID == name }); i >= 0 {
		return i
	}
	node := topofile.Node{ID: name, Description: name, Type: kind, GUID: ib.GUID(0x1000 + 16*len(b.Nodes)), Ports: make([]topofile.Port, ports+1)}
	for i := range node.Ports {
		if node.Ports[i].GUID = node.GUID; kind != ib.Switch {
			node.Ports[i].GUID += ib.GUID(i)
		}
	}
	b.Nodes, b.used = append(b.Nodes, node), append(b.used, 0)
	return len(b.Nodes) - 1
}

func (b *builder) join(from, to int, speed ib.Speed) {
	b.used[from]++
	b.used[to]++
	for _, ends := range [][2]int{{from, to}, {to, from}} {
		p := &b.Nodes[ends[0]].Ports[b.used[ends[0]]]
		p.Peer, p.Width, p.Speed = topofile.Peer{Node: ends[1], Port: b.used[ends[1]]}, ib.Width4x, speed
	}
}

func (b *builder) sw(name string) int { return b.node(name, ib.Switch, 36) }

func (b *builder) host(name, leaf string, speed ib.Speed) {
	b.join(b.node(name, ib.Adapter, 1), b.sw(leaf), speed)
}

// leaf has some hosts, and so many cables to each of the spines S0, S1 and on.
func (b *builder) leaf(name string, hosts int, uplinks ...int) *builder {
	for i := range hosts {
		b.host(fmt.Sprintf("n%d-%d", len(b.Nodes), i), name, ib.HDR)
	}
	for spine, cables := range uplinks {
		for range cables {
			b.join(b.sw(name), b.sw(fmt.Sprint("S", spine)), ib.HDR)
		}
	}
	return b
}

// tree has five leaves, each with two cables to each of four spines.
func tree() *builder {
	b := new(builder)
	for i := range 5 {
		b.leaf(fmt.Sprint("L", i), 6, 2, 2, 2, 2)
	}
	return b
}

func (b *builder) with(change func(*builder)) *builder {
	change(b)
	return b
}

// rails has 12 hosts with 4 adapters, on 2 leaves for each rail. place may choose another leaf for an adapter, or none.
func rails(place func(host, rail int, leaf string) string) *builder {
	b := new(builder)
	for host := range 12 {
		for rail := range 4 {
			if leaf := place(host, rail, fmt.Sprintf("U%dR%d", host/6, rail)); leaf != "" {
				if b.host(fmt.Sprintf("gpu%02d mlx5_%d", host, rail), leaf, ib.HDR); b.used[b.sw(leaf)] == 1 {
					b.leaf(leaf, 0, 2, 2)
				}
			}
		}
	}
	return b
}

func TestDeliberateAsymmetryIsQuiet(t *testing.T) {
	t.Parallel()
	for what, b := range map[string]*builder{
		"a storage leaf with one cable to each spine": tree().leaf("storage", 6, 1, 1, 1, 1),
		"a storage leaf with more uplinks":            tree().leaf("storage", 2, 3, 3, 3, 3),
		"a small leaf on one spine":                   tree().leaf("login", 2, 2),
		"two leaves on half of the spines":            tree().leaf("A", 6, 2, 2).leaf("B", 6, 2, 2),
		"all uplinks to half of the spines":           tree().leaf("A", 6, 4, 4),
		"an empty leaf":                               tree().leaf("spare", 0, 2, 2, 2, 2),
		"hosts on every spine":                        tree().leaf("S0", 1).leaf("S1", 1).leaf("S2", 2).leaf("S3", 1),
		"a switch that hangs from a leaf":             tree().leaf("edge", 3).with(func(b *builder) { b.join(b.sw("edge"), b.sw("L1"), ib.HDR) }),
		"uplinks that do not divide": new(builder).leaf("A", 4, 3, 3, 2).leaf("B", 4, 3, 2, 3).leaf("C", 4, 2, 3, 3).
			leaf("D", 4, 3, 3, 2).leaf("E", 4, 3, 2, 3).leaf("F", 4, 2, 3, 3),
		"two spines with a cable between them": new(builder).leaf("A", 4, 2, 2).leaf("B", 4, 2, 2).leaf("C", 4, 2, 2).leaf("S0", 0, 0, 1),
		"a spine that is full":                 tree().leaf("late", 6, 1, 2, 2, 2).leaf("big", 6, 25, 1, 1, 1),
		"older hosts of another name":          tree().with(func(b *builder) { b.host("login1", "L0", ib.EDR); b.host("nfs1", "L1", ib.FDR) }),
		"an older leaf": tree().with(func(b *builder) {
			for spine := range 8 {
				b.join(b.sw("old"), b.sw(fmt.Sprint("S", spine/2)), ib.EDR)
				b.host(fmt.Sprintf("n0-%d", 10+spine), "old", ib.EDR)
			}
		}),
		"rails":                           rails(func(_, _ int, leaf string) string { return leaf }),
		"two rails on a leaf":             rails(func(host, rail int, _ string) string { return fmt.Sprintf("U%dR%d", host/6, rail/2) }),
		"whole hosts on a leaf":           rails(func(host, rail int, _ string) string { return fmt.Sprint("L", (4*host+rail)/14) }),
		"a server among the rails":        rails(func(_, _ int, leaf string) string { return leaf }).with(func(b *builder) { b.host("ufm mlx5_0", "U0R2", ib.HDR); b.host("ufm mlx5_1", "U0R3", ib.HDR) }),
		"an adapter that has no name yet": rails(except(3, 2, "")).with(func(b *builder) { b.host("MT4123 ConnectX6 Mellanox Technologies", "U0R2", ib.HDR) }),
	} {
		wantCodes(t, what, examine(t, &b.Topology), map[fault.Code]int{})
	}
}

func except(host, rail int, other string) func(int, int, string) string {
	return func(h, r int, leaf string) string {
		if h == host && r == rail {
			return other
		}
		return leaf
	}
}

func TestOdditiesNeedNoPlanAndNoHistory(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		*builder
		code fault.Code
		text string
	}{
		{tree().leaf("X", 6, 2, 1, 2, 2), fault.FewUplinks, "X has 7 uplinks where its peers have 8: 1 of 2 cables to S1"},
		{tree().leaf("X", 6, 2, 0, 2, 2), fault.FewUplinks, "no cable to S1"},
		{tree().leaf("X", 6, 0, 0, 1), fault.FewUplinks, "X has 1 uplink where its peers have 8"},
		{tree().leaf("X", 6, 1, 1, 0, 1), fault.FewUplinks, "X has 3 uplinks where its design has 4: no cable to S2"},
		{tree().leaf("X", 0, 2, 2, 2, 1), fault.FewUplinks, "1 of 2 cables to S3"},
		{tree().leaf("X", 6, 2, 2, 2, 1).leaf("S3", 1), fault.FewUplinks, "1 of 2 cables to S3"},
		{tree().leaf("X", 6, 1, 2, 2, 2).leaf("Y", 6, 1, 2, 2, 2).leaf("Z", 6, 1, 2, 2, 2), fault.FewUplinks, "3 links of S0"},
		{
			new(builder).leaf("A", 4, 3, 3, 2).leaf("B", 4, 3, 2, 3).leaf("C", 4, 2, 3, 3).leaf("D", 4, 3, 3, 2).leaf("E", 4, 3, 2, 3).leaf("X", 4, 2, 2, 3),
			fault.FewUplinks, "X has 7 uplinks where its peers have 8\n",
		},
		{tree().leaf("X", 6, 3, 1, 2, 2), fault.StrayCable, "X has 1 uplink elsewhere that its peers have to S1"},
		{tree().with(func(b *builder) { b.join(b.sw("L1"), b.sw("L3"), ib.HDR) }), fault.StrayCable, "from L1:15 to L3:15 joins two leaves"},
		{tree().leaf("S0", 0, 0, 1), fault.StrayCable, "joins two spines"},
		{tree().with(func(b *builder) { b.host("n9-9", "L2", ib.EDR) }), fault.ThrottledLink, "to n9-9:1 runs at 4x EDR, where 30 links like it run at 4x HDR"},
		{tree().leaf("X", 6, 2, 2, 2, 1).with(func(b *builder) { b.join(b.sw("X"), b.sw("S3"), ib.QDR) }), fault.ThrottledLink, "runs at 4x QDR"},
		{rails(except(3, 2, "U0R1")), fault.WrongRail, "gpu03 mlx5_2:1 is on U0R1:9, where hosts like it have their mlx5_1"},
		{rails(except(3, 2, "")), fault.MissingHost, "gpu03 lacks mlx5_2, which 11 hosts like it have; its neighbours have theirs on U0R2"},
		{
			rails(func(host, rail int, leaf string) string { return map[bool]string{true: leaf}[host < 9 || rail != 3] }).
				with(func(b *builder) { b.host("gpu99 mlx5_0", "U1R0", ib.HDR) }),
			fault.MissingHost, "gpu11 lacks mlx5_3",
		},
	} {
		r := examine(t, &c.Topology)
		if len(r.codes()) != 1 || r.codes()[c.code] == 0 || !strings.Contains(r.String(), c.text) {
			t.Errorf("want only %s with %q, and got:\n%v", c.code, c.text, r)
		}
	}
}

func TestAPodThatHasNeverHadOneOfItsSpinesIsOneFinding(t *testing.T) {
	t.Parallel()
	topology := load(t, "fattree:3x8,pods=4,hosts=2")
	for i := range topology.Nodes {
		for num, p := range topology.Nodes[i].Ports {
			if p.IsCabled() && (topology.Nodes[i].ID == "P2S1" || topology.Nodes[p.Peer.Node].ID == "P2S1") {
				topology.Nodes[i].Ports[num] = topofile.Port{GUID: p.GUID}
			}
		}
	}
	wantCodes(t, "no P2S1", examine(t, topology), map[fault.Code]int{fault.MissingSwitch: 1}, "a spine beside P2S0", "P2L3 has 3 uplinks")
}

// Each of these findings has been checked in the file.
func TestTheSamplesHaveOnlyTheirTrueOddities(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]map[fault.Code]int{
		"avakas.ports":            {fault.ThrottledLink: 1},
		"loginoff.topo":           {fault.FewUplinks: 1},
		"psmn-x5.topo":            {},
		"ufm-small.topo":          {fault.StrayCable: 2},
		"topograph-example.topo":  {fault.FewUplinks: 6, fault.MissingSwitch: 1, fault.WrongRail: 1},
		"ufm-director-putty.topo": {fault.FewUplinks: 5, fault.MissingHost: 3},
		"selene-compute.topo":     {fault.FewUplinks: 29},
	} {
		if *largeFlag || name != "selene-compute.topo" && name != "ufm-director-putty.topo" {
			wantCodes(t, name, examine(t, load(t, filepath.Join(rig.Samples(t), "topologies", name))), want)
		}
	}
}

func TestEveryLeafAndSpineThatLackACableInTheDGXSampleAreNamed(t *testing.T) {
	t.Parallel()
	topology := load(t, filepath.Join(rig.Samples(t), "topologies", "topograph-example.topo"))
	have, want, apart := cables(topology), map[[2]string]bool{}, 0
	for _, leaf := range topology.Nodes {
		for _, spine := range topology.Nodes {
			pair := [2]string{min(leaf.Description, spine.Description), max(leaf.Description, spine.Description)}
			if strings.Contains(leaf.Description, "IBLEAF") && strings.Contains(spine.Description, "IBSPINE") && have[pair] < 2 {
				want[pair], apart = true, apart+1-have[pair]
			}
		}
	}
	r := examine(t, topology)
	if apart == 0 || !maps.Equal(pairs(r), want) || strings.Count(r.String(), "no cable to") != apart {
		t.Errorf("the file lacks cables between %v, but:\n%v", want, r)
	}
	if !slices.ContainsFunc(r.with(fault.MissingSwitch), func(f api.Finding) bool { return strings.Contains(f.Text, "HCA-5") }) {
		t.Errorf("the leaf of the third rail is not missed:\n%v", r)
	}
}
