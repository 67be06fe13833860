package topofile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"weft/internal/topofile"
)

func TestBadFiles(t *testing.T) {
	const (
		s   = "Switch 4 \"s\"\n"
		h   = "Hca 2 \"h\"\n"
		row = "SW 1 1 0xa 4x QDR - CA 2 1 0xb ( 's' - 'h' )\n"
	)
	for text, want := range map[string]string{
		"":                   "f: no nodes",
		"Dear all,\nhello\n": "f: no nodes",
		"\x1f\x8b\x08\x00":   "f:1: not a text file",

		s + `[1] "h"[1]`:                               `f:2: "s"[1] leads to "h"[1], but the file has no such node`,
		s + "[1] \"h\"[1]\n" + h:                       `f:2: "s"[1] leads to "h"[1], but that node (line 3) has no cable`,
		s + "[1] \"h\"[3]\n" + h:                       `f:2: "s"[1] leads to "h"[3], but the last port of that node (line 3) is 2`,
		s + "[1] \"h\"[1]\n" + h + `[1] "s"[2]`:        `f:2: "s"[1] leads to "h"[1], but line 4 has that port leading to "s"[2]`,
		s + "[1] \"h\"[1]\n[1] \"h\"[2]":               `f:3: "s"[1] already has a cable, on line 2`,
		s + "[1] \"h\"[1] w=1\n" + h + `[1] "s"[1]`:    `f:2: "s"[1] shares no link width with its other end, on line 4`,
		s + "[1] \"h\"[1] s=2\n" + h + `[1] "s"[1]`:    `f:2: "s"[1] shares no link speed`,
		s + `[5] "h"[1]`:                               `f:2: port 5 is out of range: the last port of "s" is 4`,
		s + `[0] "h"[1]`:                               `f:2: the port is "0": expected 1 to 254`,
		s + `[x] "h"[1]`:                               `f:2: the port is "x"`,
		s + `[1] "h"[256]`:                             `f:2: the remote port is "256"`,
		s + `[1] "h"[1`:                                `f:2: the remote port has no closing ]`,
		s + `[1] "h`:                                   `f:2: expected a node's ID in double quotes`,
		s + `[1](xyz) "h"[1]`:                          `f:2: "xyz" is not a GUID`,
		s + `[1] "h"[1] q=1`:                           `f:2: unknown port option "q="`,
		s + `[1] "h"[1] w=32`:                          `f:2: width mask 32`,
		s + `[1] "h"[1] 4xQDR`:                         `f:2: unexpected text "4xQDR"`,
		s + `[1] "h"[1] # "h" lid 1 4xQD`:              `f:2: link speed is "QD"`,
		s + `[1] "h"[1] # "h" lid 1 3xQDR`:             `f:2: link width is "3"`,
		s + "\n" + s:                                   `f:3: node "s" is already defined on line 1`,
		s + "what is this\n" + h:                       `f:2: "what is this" is not a node, a port or a setting`,
		s + `Swtich 4 "t"`:                             `f:2: unknown kind of node "Swtich"`,
		`[1] "h"[1]`:                                   `f:1: a port with no Switch, Ca or Rt line above it`,
		`Switch 255 "s"`:                               `f:1: the number of ports is "255"`,
		`Switch "s"`:                                   `f:1: the number of ports is ""`,
		"Switch 4 s\n":                                 `f:1: expected a node's ID in double quotes`,
		"Switch 4 \u201cs\u201d\n":                     `f:1: expected a node's ID in double quotes`,
		`Switch 4 "s" # "s" lid 65536`:                 `f:1: lid is "65536"`,
		`Switch 4 "s" # "s" lid 1 lmc 8`:               `f:1: lmc is "8"`,
		`Ca 1 "` + strings.Repeat("x", 65) + `"`:       `expected 1 to 64 bytes`,
		"Ca 1 \"\x1b\"":                                `f:1: node ID "\x1b": expected printable text`,
		"cagiud=0x10\n" + h:                            `f:1: unknown setting "cagiud"`,
		"caguid 0x10\n" + h:                            `f:1: expected caguid=VALUE`,
		"caguid=2c9a\n" + h:                            `f:1: caguid is "2c9a"`,
		"devid=0x10000\n" + h:                          `f:1: devid is "0x10000"`,
		"speed=8\n" + h:                                `f:1: speed mask 8`,
		"include \"more.net\"\n" + h:                   `f:1: ibsim's include lines are not supported`,
		"module=\"m\"\n" + h:                           `f:1: ibsim's module lines are not supported`,
		"pdebug=1\n" + h:                               `f:1: ibsim's pdebug lines are not supported`,
		h + `do Unlink "h"`:                            `f:2: ibsim's do lines are not supported`,
		h + `@[1] "up"`:                                `f:2: ibsim's port aliases are not supported`,
		h + `[1] "@up"`:                                `f:2: node ID "@up": # and @ belong to ibsim's modules`,
		row:                                            `f:1: "S-000000000000000a"[1] leads to "H-000000000000000b"[1], but the file has no such node`,
		row + row:                                      `f:2: "S-000000000000000a"[1] already has a cable, on line 1`,
		row + h:                                        `f:1: a list of ports is mixed with the node on line 2`,
		row[:20]:                                       `f:1: expected a description in single quotes`,
		"SW 1 1 0xa 4x QDR - XX 2 1 0xb ( 's' - 'h' )": `f:1: unknown kind of node "XX"`,
	} {
		if _, err := topofile.Parse("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

// ibnetdiscover lists the switches first, so every node is named before its own record.
func TestTruncatedDiscoveryIsRefused(t *testing.T) {
	text := fixture(t, "discovered.topo")
	// Up to its first cable the file is a fabric of one node, and after its last only a comment is lost.
	for size := strings.Index(text, "[1][ext") + 2; size < strings.LastIndex(text, `"[2]`)+4; size++ {
		if _, err := topofile.Parse("f", strings.NewReader(text[:size])); err == nil {
			t.Errorf("cut at byte %d, it was read", size)
		}
	}
}

func cableEnds(topology *topofile.Topology) (count int) {
	for _, node := range topology.Nodes {
		for _, port := range node.Ports {
			if port.IsCabled() {
				count++
			}
		}
	}
	return count
}

func TestTooManyPorts(t *testing.T) {
	var text strings.Builder
	for i := range topofile.MaxPorts/250 + 1 {
		fmt.Fprintf(&text, "Switch 250 \"%d\"\n", i)
	}
	if _, err := topofile.Parse("f", strings.NewReader(text.String())); err == nil || !strings.HasPrefix(err.Error(), "f:8001: more than the limit") {
		t.Errorf("got %v", err)
	}
}

func TestMissingFile(t *testing.T) {
	if _, err := topofile.ReadFile(filepath.Join(t.TempDir(), "none")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
