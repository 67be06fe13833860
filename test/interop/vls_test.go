package interop_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/test/judge"
	"weft/test/rig"
)

var (
	pathLevel = regexp.MustCompile(`(?m)^\s*sl\.+(0x\w+)`)
	mapLine   = regexp.MustCompile(`(?m)^ports: in +(\d+), out +\d+: \|(.*)\|`)
)

func TestStockToolsFindLanesThatCannotDeadlock(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"dfsssp", "torus-2QoS"} {
		t.Run(engine, func(t *testing.T) {
			s := newSite(t, rig.Shape(t, "torus:5x1x1,hosts=1"))
			guids := map[string]ib.GUID{}
			for _, node := range s.topology.Nodes {
				guids[node.Description] = node.GUID
			}
			s.bringUp(s.On("H0"), "-R", engine+",no_fallback", "--torus_config", rig.File(t, fmt.Sprintf("torus 5 1 1\nxp_link %v %v\n", guids["T0"], guids["T1"])))
			host, f, maps := s.On("H2"), s.read(), map[*judge.Port][][]string{}
			level := func(from, to *judge.Port) ib.SL {
				answer := host.Run("saquery", "-p", "--src-to-dst", fmt.Sprintf("%d:%d", from.Info.LID, to.Info.LID))
				return ib.SL(number(t, pathLevel.FindStringSubmatch(answer)[1]))
			}
			lane := func(in, out *judge.Port, level ib.SL) ib.VL {
				if maps[out] == nil {
					maps[out] = mapLine.FindAllStringSubmatch(host.Run("smpquery", "sl2vl", fmt.Sprint(out.Node.Ports[0].Info.LID), fmt.Sprint(out.Number)), -1)
				}
				return ib.VL(number(t, strings.Split(maps[out][in.Number][2], "|")[level]))
			}
			if f.CanDeadlock(level, lane) || !f.CanDeadlock(func(_, _ *judge.Port) ib.SL { return 0 }, lane) {
				t.Errorf("the paths' levels can deadlock, or are not needed; the maps are %v", maps)
			}
			// ibsim's own map has a VL for each level.
			for out, lines := range maps {
				if strings.Contains(lines[0][2], " 7|") {
					t.Errorf("%v was not given a map: %s", out, lines[0][2])
				}
			}
		})
	}
}

func number(t *testing.T, text string) uint64 {
	t.Helper()
	n, err := strconv.ParseUint(strings.TrimSpace(text), 0, 8)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestFileTakesOpenSMsDumps(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t, rig.Shape(t, "fattree:2x6,cut=10,shuffle")), t.TempDir()
	if err := s.On("H0").OpenSM("-o", "-D", "0x43", "--dump_files_dir", dir).Wait(); err != nil {
		t.Fatal(err)
	}
	theirs := s.read()
	for _, dump := range []struct{ flag, name string }{{"-M", "opensm-lid-matrix.dump"}, {"-U", "opensm-lfts.dump"}} {
		s.stop(s.bringUp(s.On("H0"), "-R", "file,no_fallback", dump.flag, filepath.Join(dir, dump.name)))
		if changed := judge.ChangedEntries(theirs, s.read()); (len(changed) == 0) != (dump.flag == "-U") {
			t.Errorf("with %s, %d entries differ from OpenSM's", dump.flag, len(changed))
		}
	}
}
