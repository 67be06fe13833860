package cabling_test

import (
	"strings"
	"testing"

	"weft/internal/cabling"
	"weft/internal/ib"
	"weft/internal/topofile"
)

// tree has leaves L0 to L3 with hosts on ports 1 and 2, and spines S0 and S1 on their ports 3 and 4.
const tree = "fattree:2x4"

func TestEachCauseIsOneFinding(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*site)
		want   []string
	}{
		"as planned": {func(*site) {}, nil},
		"swap": {func(s *site) { s.move("L0:2", "L2:2") }, []string{
			"swapped: the cables at L0:2 and L2:2 are swapped", "L0:2 should go to H1, and goes to H5", "L2:2 should go to H5, and goes to H1",
		}},
		"swap on a spine": {func(s *site) { s.move("S1:1", "S1:4") }, []string{
			"swapped: the cables at S1:1 and S1:4 are swapped", "S1:1 should go to L0:4, and goes to L3:4", "S1:4 should go to L3:4, and goes to L0:4",
		}},
		"three in a ring": {func(s *site) { s.move("L0:2", "L1:1", "L2:2") }, []string{
			"swapped: 3 cables are in each other's places",
			"L0:2 should go to H1, and goes to H5", "L1:1 should go to H2, and goes to H1", "L2:2 should go to H5, and goes to H2",
		}},
		"wrong port": {func(s *site) { s.move("L1:1", "L1:5") }, []string{"misplaced: H2 should go to L1:1, and goes to L1:5"}},
		"off by one": {func(s *site) { s.move("S0:1", "S0:2", "S0:3", "S0:4", "S0:5") }, []string{"misplaced: 4 cables are in the wrong ports, or missing"}},
		"other host": {func(s *site) { s.add("X", ib.Adapter); s.plug(s.at("L1:1"), s.at("X:1")) }, []string{"misplaced: L1:1 should go to H2, and goes to X"}},
		"no cable":   {func(s *site) { s.unplug(s.at("L1:3")) }, []string{"missing-cable: L1:3 should go to S0:2, and has no link"}},
		"no host":    {func(s *site) { s.unplug(s.at("L1:1")) }, []string{"missing-host: L1:1 should go to H2, and has no link"}},
		"no leaf":    {func(s *site) { s.remove(s.at("L3:0").Node) }, []string{"missing-switch: switch L3 is missing, with 4 cables and 2 hosts"}},
		"no spine":   {func(s *site) { s.remove(s.at("S1:0").Node) }, []string{"missing-switch: switch S1 is missing, with 4 cables"}},
		"slow":       {func(s *site) { s.slowDown(s.at("L1:3")) }, []string{"slow: L1:3 to S0:2 should run at 4x HDR, and runs at 1x HDR"}},
		"slow switch": {func(s *site) {
			for _, name := range []string{"S1:1", "S1:2", "S1:3", "S1:4"} {
				s.slowDown(s.at(name))
			}
		}, []string{"slow: most of the cables of S1 are slow"}},
		"leaf to leaf": {func(s *site) { s.plug(s.at("L0:5"), s.at("L1:5")) }, []string{"extra: L0:5 should have no cable, and goes to L1:5"}},
		"new leaf": {func(s *site) {
			s.add("L4", ib.Switch)
			s.add("X", ib.Adapter)
			s.plug(s.at("L4:1"), s.at("X:1"))
			s.plug(s.at("L4:3"), s.at("S0:5"))
		}, []string{
			"extra: switch L4 is not in the plan, with 2 cables and 1 host", "S0:5 should have no cable, and goes to L4:3", "L4:1 should have no cable, and goes to X",
		}},
		"switches change places": {func(s *site) {
			for _, number := range "1234" {
				s.move("L1:"+string(number), "L2:"+string(number))
			}
		}, []string{"swapped: L1 and L2 have each other's cables, or each other's names"}},
		"a switch with another name and GUID": {func(s *site) {
			s.node("S1").Description, s.node("S1").GUID, s.node("S1").Ports[0].GUID = "new", 1<<60, 1<<60
		},
			[]string{"other-switch: S1 is not on the fabric, and new has its cables"}},
		"an aggregation node": {func(s *site) {
			s.add("X", ib.Adapter)
			s.node("X").Description = "Mellanox Technologies Aggregation Node"
			s.plug(s.at("L0:5"), s.at("X:1"))
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, tree)
			ofShape, err := cabling.Load(tree + ",speed=HDR")
			if err != nil {
				t.Fatal(err)
			}
			plans := []*cabling.Plan{cabling.FromTopology("topology", s.clone().Topology), parse(t, s.sheet(byName)), ofShape}
			c.change(s)
			for _, plan := range plans {
				s.want(plan, c.want...)
			}
		})
	}
}

func TestGUIDsOutrankNamesOnlyIfTheyAreReal(t *testing.T) {
	s := newSite(t, tree)
	plan := cabling.FromTopology("topology", s.clone().Topology)
	s.node("H1").Description, s.node("H2").Description = "H2", "H1"
	s.want(plan)
	s.node("H3").GUID, s.node("H3").Ports[1].GUID = 1<<60, 1<<60
	s.want(plan, "Matched by name, as the plan has another GUID: H3.")

	// Here each GUID of the shape is another device's.
	s = newSite(t, tree)
	for i := range s.Nodes {
		s.Nodes[i].GUID = newSite(t, tree).Nodes[(i+1)%len(s.Nodes)].GUID
		s.Nodes[i].Ports[1].Speed = ib.HDR
	}
	ofShape, _ := cabling.Load(tree)
	s.want(ofShape)

	const sw, a, b = "Switch 2 \"s\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n", "Hca 1 \"a\"\n[1] \"s\"[1]\n", "Hca 1 \"b\"\n[1] \"s\"[2]\n"
	s.Topology, _ = topofile.Parse("f", strings.NewReader(sw+b+a))
	s.want(parse(t, sw+a+b))
}

func TestFactoryNamesAreToldApartByPlace(t *testing.T) {
	const factory = "MT4123 ConnectX6   Mellanox Technologies"
	s := newSite(t, tree)
	for _, id := range []string{"H1", "H2", "H3"} {
		s.node(id).Description = factory
	}
	plan, sheet := cabling.FromTopology("topology", s.clone().Topology), parse(t, s.sheet(byName))
	s.node("H2").GUID, s.node("H2").Ports[1].GUID = 1<<60, 1<<60
	s.want(plan, "Matched by name, as the plan has another GUID: MT4123 ConnectX6 Mellanox Technologies (0x1000000000000000).")
	if report := s.compare(sheet, cabling.Auto); report.Right != 16 || report.Findings != nil {
		t.Errorf("%q", words(&report))
	}
}

func TestRealNames(t *testing.T) {
	s := newSite(t, tree)
	for id, description := range map[string]string{
		"L0": "MF0;leaf-a:MQM9700/U1", "L1": "MF0;leaf-b:MQM9700/U1", "S0": "MF0;core:MCS8500/L01/U1", "S1": "MF0;core:MCS8500/L02/U1",
		"H0": "dgx1 mlx5_0", "H2": "dgx1 mlx5_1", "H1": "dgx2 mlx5_0", "H3": "dgx2 mlx5_1", "H7": "leaf-a",
	} {
		s.node(id).Description = description
	}
	s.names = map[ib.GUID]string{s.node("H4").GUID: "login", 1: "backup"}
	s.node("H5").Description, s.node("H6").Description = "login", "backup"
	const anyAdapter = "Any adapter that has the name is taken, as the plan does not say which: dgx1."
	for sheet, want := range map[string][]string{
		"leaf-b:1,dgx1 mlx5_1\nleaf-b/U1/P2,DGX2.example.org/mlx5_1\nleaf-b:3,core/L01:2\nleaf-b:4,core/L02/U1:2\nL2:1,login\n": nil,
		"leaf-b:1,dgx1\n":                            {anyAdapter},
		"leaf-b,1,dgx1,2\n":                          {anyAdapter},
		"Switch,Port,Host,Port\nleaf-b,1,dgx1,ib1\n": {"Any adapter of the host is taken, as it names its adapters otherwise: dgx1 ib1."},
		"leaf-b:1,dgx1 mlx5_7\n":                     {"misplaced: leaf-b:1 should go to dgx1 mlx5_7, and goes to dgx1 mlx5_1"},
		"L2:2,login\n": {
			"misplaced: 2 cables are in the wrong ports, or missing",
			"L2:2 should go to login (0x0002c903000000b0), and goes to login (0x0002c903000000c0)", "L2:1 should have no cable, and goes to login (0x0002c903000000b0)",
		},
		"L3:1,backup\n": {"misplaced: L3:1 should go to backup, and goes to backup"},
		"L2:9,L3:9\n":   {"missing-cable: L2:9 should go to L3:9, and L2 has only 4 ports"},
		"L2:3,core:3\nL2:4,core:39\n": {
			"ambiguous: core fits core/L01/U1 and core/L02/U1, so 2 cables cannot be checked: give the plan a longer name or a GUID",
		},
		// A host that takes a switch's name does not take its place.
		"leaf-a:1,dgx1 mlx5_0:1\nleaf-a:3,core/L01:1\n": nil,
	} {
		s.want(parse(t, sheet), want...)
	}
}

func TestAMachineIsOneCause(t *testing.T) {
	s := newSite(t, tree)
	s.node("H0").Description, s.node("H2").Description = "dgx1 mlx5_0", "dgx1 mlx5_1"
	plan := parse(t, s.sheet(byName))
	byHost := parse(t, strings.NewReplacer(" mlx5_0", "", " mlx5_1", "").Replace(s.sheet(byName)))
	s.unplug(s.at("L1:1"))
	s.want(plan, "missing-cable: L1:1 should go to dgx1 mlx5_1, and has no link")
	s.want(byHost, "missing-cable: L1:1 should go to dgx1, and has no link")
	s.unplug(s.at("L0:1"))
	s.want(byHost, "missing-host: dgx1 is missing, with 2 cables", "L0:1 should go to dgx1, and has no link", "L1:1 should go to dgx1, and has no link")
}

func TestPlansForAPart(t *testing.T) {
	const rack = "L0:1,H0\nL0:2,H1\nL0:3,S0:1\nL0:4,S1:1\n"
	s := newSite(t, tree)
	var uplinks strings.Builder
	for row := range strings.Lines(s.sheet(byName)) {
		if !strings.Contains(row, `"H`) {
			uplinks.WriteString(row)
		}
	}
	s.add("X", ib.Adapter)
	s.plug(s.at("L0:5"), s.at("X:1"))
	for _, c := range []struct {
		sheet            string
		scope            cabling.Scope
		extra, unchecked int
	}{
		{rack, cabling.Auto, 1, 12}, {rack, cabling.Whole, 4, 0}, {uplinks.String(), cabling.Auto, 0, 9}, {uplinks.String(), cabling.Whole, 9, 0},
		{"L0,S0\nS0,L0\nL1,S0\n", cabling.Auto, 0, 15},
	} {
		if report := s.compare(parse(t, c.sheet), c.scope); len(report.Findings) != c.extra || report.Unchecked != c.unchecked || report.Right != report.Planned {
			t.Errorf("%q as %s: %d unchecked, %q", c.sheet, c.scope, report.Unchecked, words(&report))
		}
	}
	if _, err := cabling.Compare(parse(t, "a:1,b\n"), s.fabric(), cabling.Auto); err == nil || !strings.Contains(err.Error(), "none of the devices") {
		t.Errorf("another fabric's plan: %v", err)
	}
}

func TestWhatOnlyTheFabricKnows(t *testing.T) {
	s := newSite(t, tree)
	plan := parse(t, "L0:1,H0\nL0:2,H1\n")
	s.unplug(s.at("L0:2"))
	f := s.fabric()
	f.Unanswered, f.Links[0].Width, f.Links[0].Best = []cabling.Port{{Num: 2}}, ib.Width1x, "4x HDR"
	report, _ := cabling.Compare(plan, f, cabling.Auto)
	const want = "missing-cable: L0:2 should go to H1, and goes to a device that does not answer, or is left out\n" +
		"slow: L0:1 to H0 should run at 4x HDR, and runs at 1x HDR"
	if got := strings.Join(words(&report), "\n"); got != want {
		t.Error(got)
	}
}

func TestASwitchWhoseCablesAreInOtherFindingsIsMissingWithNone(t *testing.T) {
	s := newSite(t, tree)
	plan := cabling.FromTopology("topology", s.clone().Topology)
	s.remove(s.at("S1:0").Node)
	s.plug(s.at("L0:4"), s.at("L1:4"))
	s.plug(s.at("L2:4"), s.at("L3:4"))
	if got := s.compare(plan, cabling.Auto).Findings[0].Text; got != "switch S1 is missing" {
		t.Errorf("got %q", got)
	}
}
