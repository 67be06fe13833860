package operate_test

import (
	"fmt"
	"testing"

	"weft/internal/api"
)

func TestADescriptionBorrowsNothing(t *testing.T) {
	const h1, absent = "0x0002c90300000080", "0x0002c903deadbeef"
	for _, c := range []struct {
		description, name string
		// want is a node, or else the kind of the refusal.
		want string
	}{
		{"node01", "node01", "invalid"},
		{"NODE01", "node01", "invalid"},
		{"node01", "node01:1", "invalid"},
		{"node01:1", "node01:1", "invalid"},
		{"node01", "node01 mlx5_0", "H1"},
		{"S0:1", "S0:1", "invalid"},
		{"7", "7", "invalid"},
		{"7 mlx5_0", "7", "invalid"},
		{"700", "700", "H6"},
		{"lid:8", "lid:8", "H1"},
		{"lid:700", "lid:700", "not-found"},
		{"lid:8:1", "lid:8:1", "H1"},
		{h1, h1, "H1"},
		{h1 + ":1", h1 + ":1", "H1"},
		{absent, absent, "not-found"},
		{absent[2:], absent[2:], "not-found"},
		{absent[5:], absent[5:], "not-found"},
		{"0002:c903:dead:beef", "0002:c903:dead:beef", "not-found"},
		{"fe80::2:c903:0:81", "fe80::2:c903:0:81", "H1"},
		{"MF0;S0:MQM8700/U1", "S0", "invalid"},
		{"MF0;login:MQM8700/U1", "login", "H2"},
		{"node01.example.org", "node01", "invalid"},
		{"login", "login", "H2"},
		{"login:1", "login:1", "H2"},
		{"spare", "spare", "not-found"},
	} {
		files := map[string]string{nameFile: `{H2} "login mlx5_0"` + "\n" + absent + ` "spare"`}
		onBareSite(t, "fattree:2x4", map[string]string{"H1": "node01 mlx5_0", "H6": c.description}, files, func(s *site) {
			node, err := s.manageOn("").Node(c.name)
			if c.want[0] != 'H' {
				s.wantRefusal(err, api.Kind(c.want), fmt.Sprintf("%q", c.name))
			} else if node.GUID != s.node(c.want).NodeInfo.NodeGUID.String() {
				s.t.Errorf("%+v: got %+v, %v", c, node, err)
			}
		})
	}
}

func TestANameIsNotFreeWhileItsHostIsDown(t *testing.T) {
	onBareSite(t, "fattree:2x4", map[string]string{"H1": "node01 mlx5_0", "H6": "node01"}, nil, func(s *site) {
		b := s.manageOn("")
		s.must(s.Unlink("H1", 1))
		s.wait()
		s.wantRefusal(errOf(b.Node("node01")), api.Invalid, "absent")
	})
}

func TestANodeGUIDDoesNotStandForAnothersPort(t *testing.T) {
	onBareSite(t, "fattree:2x4", nil, nil, func(s *site) {
		s.must(s.SetNodeGUID("H6", s.portGUID("H1")))
		s.wantRefusal(errOf(s.manageOn("").Node(s.portGUID("H1").String())), api.Invalid, "ambiguous")
	})
}

func TestRealNames(t *testing.T) {
	described := map[string]string{
		"S0": "MF0;A10-SPINE-01:MQM9701/U1", "H1": "dgx-01 mlx5_10", "H3": "dgx-01 mlx5_2", "H4": "dgx-02 mlx5_0", "H5": "dgx-03 mlx5_0",
	}
	onBareSite(t, "fattree:2x4", described, nil, func(s *site) {
		b := s.manageOn("")
		s.must(errOf(b.Drain(s.t.Context(), "a10-spine-01", "")))
		s.must(s.Unlink("H5", 1))
		s.wait()
		for name, want := range map[string]int{"dgx-01": 2, "dgx-[01-03]": 4, "dgx-03,H0": 2, "A10-SPINE-01": 4, "A10-SPINE-01:2": 1} {
			if links, err := b.Links(api.LinkFilter{Node: name}); len(links) != want {
				s.t.Errorf("%s: %v, %v", name, links, err)
			}
		}
		s.wantRefusal(errOf(b.Links(api.LinkFilter{Node: "dgx-[01-04]"})), api.NotFound, "dgx-04")
		s.wantRefusal(errOf(b.Links(api.LinkFilter{Node: "dgx-[01"})), api.Invalid, "brackets")
		s.wantRefusal(errOf(b.Links(api.LinkFilter{Node: "dgx-01:1"})), api.Invalid, "ambiguous")
		s.wantRefusal(errOf(b.Node("dgx-01")), api.Invalid, "ambiguous")
		if nodes, err := b.Nodes("dgx-[01-02]"); len(nodes) != 3 {
			s.t.Errorf("%v, %v", nodes, err)
		}
		if path, err := b.Path("dgx-01", "dgx-02", 0); !path.Reachable || path.From.Name != "dgx-01 mlx5_2" {
			s.t.Errorf("%+v, %v", path, err)
		}
	})
}
