// Package interop_test runs the weft binary with Debian's ibsim, OpenSM and the stock tools.
package interop_test

import (
	"path/filepath"
	"testing"

	"weft/internal/ib"
	"weft/test/judge"
	"weft/test/rig"
)

// comesUp runs weft with no options but -o, and judges what it leaves behind.
func comesUp(t *testing.T, path, host string, args ...string) *judge.Fabric {
	t.Helper()
	s := newSite(t, path)
	manager := s.bringUp(s.On(host), append(args, "-o")...)
	if err := manager.Wait(); err != nil {
		t.Errorf("%v\n%s", err, manager.Tail())
	}
	return s.sound()
}

func TestSamplesComeUp(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(rig.Samples(t), "topologies", "*"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no topologies among the samples: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			if filepath.Ext(path) == ".ports" {
				path = rig.Shape(t, path) // ibsim does not read this form
			}
			comesUp(t, path, "")
		})
	}
}

func TestShapesComeUp(t *testing.T) {
	t.Parallel()
	for _, shape := range []string{"fattree:2x36", "fattree:3x12", "dragonfly+:9x8", "hyperx:12x8,hosts=7", "torus:6x6x6", "random:100x8,hosts=6"} {
		for _, damage := range []string{"", ",cut=10,absent=10,shuffle"} {
			t.Run(shape+damage, func(t *testing.T) {
				t.Parallel()
				comesUp(t, rig.Shape(t, shape+damage), "")
			})
		}
	}
}

func TestManagerOnAnyNode(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ shape, node string }{
		{"fattree:3x4", "H9"}, {"fattree:3x4", "P1L1"}, {"fattree:3x4", "P2S0"}, {"fattree:3x4", "C3"}, {"torus:5x5x1", "T7"},
	} {
		t.Run(c.node, func(t *testing.T) {
			fabric := comesUp(t, rig.Shape(t, c.shape), c.node)
			for _, port := range fabric.Endpoints() {
				if port.Node.Description == c.node && port.Info.LID != port.Info.MasterSMLID {
					t.Errorf("the manager has LID %d, but is said to be at %d", port.Info.LID, port.Info.MasterSMLID)
				}
			}
		})
	}
}

func TestSmallFabricsComeUp(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"back to back": "Hca 1 \"a\"\n[1] \"b\"[2]\n\nHca 2 \"b\"\n[2] \"a\"[1]\n",
		"lone switch":  "Switch 8 \"s\"\n",
		"router": "Hca 1 \"a\"\n[1] \"s\"[1]\n\nrtguid=0x300000\nRt 2 \"r\"\n[2] \"s\"[2]\n\n" +
			"Switch 4 \"s\"\n[1] \"a\"[1]\n[2] \"r\"[2]\n",
		"adapters with two ports": "Switch 4 \"s\"\n[1] \"a\"[1]\n[2] \"b\"[2]\n[4] \"t\"[4]\n\n" +
			"Switch 4 \"t\"\n[1] \"a\"[2]\n[2] \"b\"[1]\n[4] \"s\"[4]\n\n" +
			"Hca 2 \"a\"\n[1] \"s\"[1]\n[2] \"t\"[1]\n\nHca 2 \"b\"\n[1] \"t\"[2]\n[2] \"s\"[2]\n",
		"switch cabled to itself": "Hca 1 \"a\"\n[1] \"s\"[1]\n\nHca 1 \"b\"\n[1] \"s\"[2]\n\n" +
			"Switch 4 \"s\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n[3] \"s\"[4]\n[4] \"s\"[3]\n",
	} {
		t.Run(name, func(t *testing.T) {
			comesUp(t, rig.File(t, text), "")
			if name == "adapters with two ports" {
				comesUp(t, rig.File(t, text), "a")
			}
		})
	}
}

func TestLMC(t *testing.T) {
	t.Parallel()
	for _, shape := range []string{"fattree:2x8", "torus:5x5x1,cut=10,shuffle"} {
		for _, port := range comesUp(t, rig.Shape(t, shape), "", "-l", "2").Endpoints() {
			want := ib.LMC(2)
			if port.Node.Type == ib.Switch {
				want = 0
			}
			if port.Info.LMC != want {
				t.Errorf("%s: %s has LMC %d", shape, port, port.Info.LMC)
			}
		}
	}
}
