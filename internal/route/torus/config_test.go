package torus

import (
	"fmt"
	"strings"
	"testing"

	"weft/internal/route/routetest"
)

const (
	plainSeed = "xp_link 0x1 0x2\nyp_link 0x1 0x3\n"
	plainFile = "torus 6 5 1\n" + plainSeed
	fullFile  = `# Every keyword.
	mesh 1 4T 05t and free text
yp_link 0x10 0x11 # up
ym_link 0x10 0x12
zp_link 16 0x13
xp_link 0x10 0x99
next_seed

z_dateline +1
y_dateline -2
zm_link 0x20 0x21
ym_link 0x20 0x22
yp_link 0x20 0x23
next_seed
portgroup_max_ports 17
max_changes 0
port_order 9
port_order 7 10 7 8 then 3`
)

func summary(c *Config) string {
	text := fmt.Sprintf("%d %v %d", c.radix, c.isMesh, c.portOrder)
	for _, s := range c.seeds {
		text += " |"
		for _, p := range s.pins {
			text += fmt.Sprintf(" %x%v", uint64(p.guid), p.cell)
		}
	}
	return text
}

func TestParse(t *testing.T) {
	t.Parallel()
	const plain = "[6 5 1] [false false false] [] | 1(0,0,0) 2(1,0,0) 3(0,1,0)"
	for text, want := range map[string]string{
		plainFile:                                 plain,
		plainSeed + "torus 6 5 1":                 plain,
		"next_seed\n" + plainFile + plainSeed:     plain,
		"torus 4m 2 1\nym_link 1 3\n" + plainSeed: "[4 2 1] [true false false] [] | 1(0,0,0) 2(1,0,0) 3(0,1,0)",
		fullFile: "[1 4 5] [true false false] [7 10 8] | 10(0,0,0) 11(0,1,0) 12(0,3,0) 13(0,0,1) | 20(0,2,4) 23(0,3,4) 22(0,1,4) 21(0,2,3)",
	} {
		if c, err := Parse("f", text); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := summary(c); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestParseErrors(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"", "f:1: the file must start with the shape"},
		{"\ntorus 6 5 1", "f:2: the shape needs a seed"},
		{"torus 6 5", "f:1: torus needs three radixes"},
		{"mesh 6 0 1", `f:1: "0" is no radix`},
		{"mesh 6 m 1", `f:1: "m" is no radix`},
		{"torus 1 1 1", "f:1: a torus has from 2 to 49151 switches"},
		{"torus 99 99 99", "f:1: a torus has from 2 to 49151 switches"},
		{"torus 4 5 1\n" + plainSeed, "f:2: the seed needs both xp_link and xm_link"},
		{plainFile + "mesh 6 5 1", "f:4: line 1 has already given the shape"},
		{plainFile + "xp-link\x1b", `f:4: unknown keyword "xp-link\x1b"`},
		{plainFile + "xm_link 0x1", "f:4: xm_link needs the node GUIDs"},
		{plainFile + "xm_link 0x1 0002c90200412740", `f:4: "0002c90200412740" is no GUID`},
		{plainFile + "xm_link 0x2 0x1", "f:4: all links of a seed must start at one switch"},
		{plainFile + "xm_link 0x1 0x2", "f:4: the seed cannot have both"},
		{plainFile + "x_dateline -6", "f:4: x_dateline must be from -5 to 5"},
		{plainFile + "x_dateline", "f:4: x_dateline needs a number"},
		{plainFile + "next_seed\nxp_link 4 5", "f:5: the seed needs yp_link or ym_link"},
		{plainFile + "port_order 1 255", `f:4: "255" is no port`},
		{plainFile + "port_order 1,2", `f:4: "1,2" is no port`},
		{plainFile + "portgroup_max_ports many", "f:4: portgroup_max_ports needs a number"},
		{strings.Repeat("\n", MaxFileSize+1), "f: the file is larger than"},
	} {
		if _, err := Parse("f", c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.80q: got %v, want %s", c[0], err, c[1])
		}
	}
}

// FuzzParse also routes with what it has read.
func FuzzParse(f *testing.F) {
	g := routetest.Load(f, "torus:3x3x1,hosts=1", 0)
	f.Add(fullFile)
	f.Add(fmt.Sprintf("torus 3 3 1\nxp_link %[1]v %[2]v\nyp_link %[1]v %[3]v\n", g.Switches[0].GUID, g.Switches[3].GUID, g.Switches[1].GUID))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("f", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("%q does not name the file", err)
			}
			return
		}
		if r, err := Route(g, c); err == nil && len(r.Tables) != len(g.Switches) {
			t.Errorf("%d tables for %d switches", len(r.Tables), len(g.Switches))
		}
	})
}
