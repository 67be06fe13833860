package interop_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/cli/dryrun"
	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/record"
	"weft/internal/sim"
	"weft/internal/smp/mkey"
	"weft/internal/snapshot"
	"weft/internal/transport"
	"weft/test/expect"
	"weft/test/judge"
	"weft/test/rig"
)

// look runs a command of weft's that opens the first node's port by itself, and returns what it printed.
func (s *site) look(host *rig.Host, args ...string) []byte {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(rig.Weft(s.t), append(args, "--ibsim")...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "IBSIM_SOCKNAME="+s.SocketName, "OSM_CACHE_DIR="+host.CacheDir), &stderr
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("weft %v: %v\n%s%s", args, err, output, &stderr)
	}
	return output
}

func TestDryRunForetellsATakeoverFromOpenSM(t *testing.T) {
	t.Parallel()
	const before, after = "Default=0x7fff,ipoib:ALL=full;\nold=0x10:ALL_CAS=full;\n", "Default=0x7fff,ipoib:ALL=full;\nnew=0x20:ALL_CAS=limited;\n"
	for name, c := range map[string]struct {
		options string
		stays   bool
		want    dryrun.Result
		changes dryrun.Kind
	}{
		"by a handover":    {"sm_priority 15\nqos TRUE\nqos_sl2vl 0,1,3,2,4,5,6,7,0,1,2,3,4,5,6,7\n", true, dryrun.Wins, dryrun.SLToVL},
		"after it stopped": {"lmc 1\nreassign_lids TRUE\n", false, dryrun.Leads, dryrun.LID},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, rig.Shape(t, "fattree:3x4,cut=6,shuffle"))
			opensm := s.On("H5").OpenSM("-p", "3", "-R", "updn", "-P", rig.File(t, before))
			opensm.WaitLog("SUBNET UP")
			host, file := s.On(""), filepath.Join(t.TempDir(), "site.snap")
			s.look(host, "snapshot", "-F", os.DevNull, file)
			copiesExactly(t, file)
			args := []string{"-F", rig.File(t, c.options), "-P", rig.File(t, after)}
			dry := slices.Concat([]string{"run", "--dry-run", "--json", fmt.Sprint("--alone=", !c.stays)}, args)
			var live, saved dryrun.Report
			expect.NoError(t, json.Unmarshal(s.look(host, dry...), &live))
			expect.NoError(t, json.Unmarshal(s.look(host, append(dry, "--snapshot", file)...), &saved))
			if !c.stays {
				s.stop(opensm)
			}
			was := s.read()
			wasTables, err := was.ReadTables(s.port)
			expect.NoError(t, err)
			s.bringUp(host, args...)
			now := s.sound()
			nowTables, err := now.ReadTables(s.port)
			expect.NoError(t, err)
			happened := differences(was, now, wasTables, nowTables)
			if len(happened[c.changes]) == 0 || len(happened[dryrun.PKeys]) == 0 || happened["moved"][0] == "0" {
				t.Errorf("too little has changed to test anything: %v", happened)
			}
			for _, report := range []*dryrun.Report{&live, &saved} {
				predicted := map[dryrun.Kind][]string{"moved": {fmt.Sprint(report.Routes.Moved)}}
				for _, kind := range []dryrun.Kind{dryrun.LID, dryrun.PKeys, dryrun.SwitchPKeys, dryrun.SLToVL, dryrun.VLs, dryrun.MTU} {
					for _, change := range report.Changes[kind] {
						predicted[kind] = append(predicted[kind], fmt.Sprint(change.Description, ":", change.Port))
					}
					slices.Sort(predicted[kind])
				}
				if diff := cmp.Diff(happened, predicted); diff != "" || report.Election.Result != c.want || report.Outcome != dryrun.Up {
					t.Errorf("the election is %+v and the outcome %s, and what happened differs from the prediction:\n%s", report.Election, report.Outcome, diff)
				}
			}
		})
	}
}

// differences goes by two readings of the judge's, which have their nodes and tables in the same order.
func differences(was, now *judge.Fabric, wasTables, nowTables []judge.Tables) map[dryrun.Kind][]string {
	found, moved := map[dryrun.Kind][]string{}, 0
	for i, next := range nowTables {
		old, p := wasTables[i], next.Port
		isEnd, mapsDiffer := p.GUID != 0, false
		for in := range next.SLToVL {
			isUsed := p.Node.Type != ib.Switch || in != int(p.Number) && (in == 0 || p.Node.Ports[in].Peer != nil)
			mapsDiffer = mapsDiffer || isUsed && next.SLToVL[in] != old.SLToVL[in]
		}
		for kind, changed := range map[dryrun.Kind]bool{
			dryrun.LID:         isEnd && (p.Info.LID != old.Port.Info.LID || p.Info.LMC != old.Port.Info.LMC),
			dryrun.PKeys:       isEnd && !slices.Equal(next.PKeys, old.PKeys),
			dryrun.SwitchPKeys: !isEnd && !slices.Equal(next.PKeys, old.PKeys),
			dryrun.VLs:         p.Info.OperationalVLs != old.Port.Info.OperationalVLs,
			dryrun.MTU:         p.Info.NeighborMTU != old.Port.Info.NeighborMTU,
			dryrun.SLToVL:      mapsDiffer,
		} {
			if changed {
				found[kind] = append(found[kind], fmt.Sprint(p.Node.Description, ":", p.Number))
				slices.Sort(found[kind])
			}
		}
		for sw, node := range now.Nodes {
			if isEnd && node.Type == ib.Switch {
				if exit := was.Nodes[sw].Table[old.Port.Info.LID]; exit != ib.NoRoute && exit != node.Table[p.Info.LID] {
					moved++
				}
			}
		}
	}
	found["moved"] = []string{fmt.Sprint(moved)}
	return found
}

// copiesExactly fails unless the simulator, restored from a file, answers every SMP as the file has it.
func copiesExactly(t *testing.T, path string) {
	file, err := snapshot.ReadFile(path)
	expect.NoError(t, err)
	network, err := sim.Restore(file, sim.Options{}, sim.Restoring{Managers: true})
	expect.NoError(t, err)
	defer network.Close()
	port, err := network.Attach("", 0, transport.Client)
	expect.NoError(t, err)
	again, err := record.Through(t.Context(), port, config.Default().Limits, mkey.NewRing(func() mkey.Options { return mkey.Options{} }, nil, nil))
	expect.NoError(t, err)
	if len(again.Devices) != len(file.Devices) {
		t.Fatalf("the copy has %d devices of %d", len(again.Devices), len(file.Devices))
	}
	for i, d := range again.Devices {
		for q, answer := range d.Answers {
			if want, found := file.Devices[i].Answers[q]; !found || want != answer || !slices.Equal(d.Peers, file.Devices[i].Peers) {
				t.Fatalf("device %d answers %+v with\n%x, not\n%x", i, q, answer.Data, want.Data)
			}
		}
	}
}
