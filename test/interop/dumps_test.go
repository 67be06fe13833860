package interop_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/cli/offline"
	"weft/internal/dump"
	"weft/internal/dump/lft"
	"weft/internal/ib"
	"weft/internal/topofile/shape"
	"weft/test/rig"
)

// routeOffline runs weft route, and returns its report and exit status.
func routeOffline(t *testing.T, args ...string) (report offline.Report, status offline.Status) {
	t.Helper()
	cmd := exec.Command(rig.Weft(t), append([]string{"route", "--json"}, args...)...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if json.Unmarshal(output, &report) != nil {
		t.Fatalf("weft route %v: %v\n%s", args, err, &complaint)
	}
	return report, offline.Status(cmd.ProcessState.ExitCode())
}

// ibdmchk judges all routes in a folder of dumps. It crashes at its end whatever it has found.
func ibdmchk(t *testing.T, dir string, args ...string) string {
	t.Helper()
	rig.Need(t, "ibdmchk")
	cmd := exec.Command("ibdmchk", append([]string{"-s", string(dump.Links), "-f", string(dump.FDBs), "-m", string(dump.Multicast)}, args...)...)
	cmd.Dir = dir
	output, _ := cmd.CombinedOutput()
	return string(output)
}

var ibdmchkComplaint = regexp.MustCompile(`(?m)^-E-.*|^-W- Wrong syntax.*`)

func wantIbdmchkContent(t *testing.T, dir string, args ...string) {
	t.Helper()
	output := ibdmchk(t, dir, args...)
	if complaints := ibdmchkComplaint.FindAllString(output, 5); complaints != nil || !strings.Contains(output, "no credit loops found") {
		t.Errorf("ibdmchk %v: %q\n%s", args, complaints, output[max(0, len(output)-2000):])
	}
}

func dumpText(t *testing.T, dir string, file dump.File) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, string(file)))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parseTables(t *testing.T, text string) *lft.Tables {
	t.Helper()
	tables, err := lft.Parse("dump", text)
	if err != nil {
		t.Fatal(err)
	}
	return tables
}

func TestIbdmchkFindsAutoSound(t *testing.T) {
	check := func(t *testing.T, args ...string) {
		dir := t.TempDir()
		if _, status := routeOffline(t, append(args, "--dump", dir)...); status != offline.Sound {
			t.Errorf("exit status %d", status)
		}
		wantIbdmchkContent(t, dir, "-a")
	}
	for _, args := range []string{
		"fattree:3x6,cut=10,absent=10,shuffle", "dragonfly+:4x3", "hyperx:4x3", "torus:5x5x1", "random:20x4", "fattree:3x4 --lose P0S0 --lose P1L0:3",
	} {
		t.Run(args, func(t *testing.T) { check(t, strings.Fields(args)...) })
	}
	for _, sample := range []string{"avakas.ports", "loginoff.topo", "psmn-x5.topo", "ufm-small.topo"} {
		t.Run(sample, func(t *testing.T) { check(t, filepath.Join(rig.Samples(t), "topologies", sample)) })
	}
}

func TestIbdmchkAgreesOnACreditLoop(t *testing.T) {
	dir := t.TempDir()
	_, status := routeOffline(t, "torus:5x5x1", "-R", "minhop", "--dump", dir)
	if output := ibdmchk(t, dir); status != offline.HostRoutesUnsound || !strings.Contains(output, "credit loops in routing") {
		t.Errorf("exit status %d, and ibdmchk says:\n%s", status, output)
	}
}

// records are a file's tables or cables, sorted, as OpenSM has them in order of byte-swapped GUID. A topology has no revisions.
func records(text string) []string {
	text = regexp.MustCompile(`Rev:\w{8}`).ReplaceAllString(text, "")
	return slices.Sorted(slices.Values(regexp.MustCompile(`(?m)^(Unicast|dump_ucast|\{)`).Split(text, -1)))
}

// torusSeed is the torus-2QoS.conf of torus:5x5x1, in which T1 is beside T0 and T5 above it.
func torusSeed(t *testing.T) string {
	t.Helper()
	topology, err := shape.Load("torus:5x5x1")
	if err != nil {
		t.Fatal(err)
	}
	guids := map[string]ib.GUID{}
	for _, node := range topology.Nodes {
		guids[node.ID] = node.GUID
	}
	return rig.File(t, fmt.Sprintf("torus 5 5 1\nxp_link %v %v\nyp_link %[1]v %[3]v\n", guids["T0"], guids["T1"], guids["T5"]))
}

func TestIbdmchkAcceptsRoutingsOnSeveralLanes(t *testing.T) {
	check := func(t *testing.T, dir string) {
		wantIbdmchkContent(t, dir, "-a", "-c", string(dump.PathSLs), "-d", string(dump.SLToVL))
		if output := ibdmchk(t, dir, "-a"); !strings.Contains(output, "credit loops in routing") {
			t.Errorf("the routes need no VLs, so this proves nothing:\n%s", output)
		}
	}
	for _, engine := range []string{"dfsssp", "lash", "torus-2QoS"} {
		args := []string{"-R", engine + ",no_fallback", "--torus_config", torusSeed(t)}
		t.Run(engine+" offline", func(t *testing.T) {
			dir := t.TempDir()
			if report, status := routeOffline(t, append(args, "torus:5x5x1", "--dump", dir)...); status != offline.Sound {
				t.Fatalf("exit status %d with %+v", status, report.Routings)
			}
			check(t, dir)
		})
		t.Run(engine+" in the daemon", func(t *testing.T) {
			host := rig.Ibsim(t, rig.Shape(t, "torus:5x5x1")).On("")
			if manager := host.Weft(append(args, "--once", "-Q", "-D", "0x40")...); manager.Wait() != nil {
				t.Fatal(manager.Tail())
			}
			check(t, host.CacheDir)
		})
	}
}

func TestOpenSMsDumpsAreAuditedAndWrittenAlike(t *testing.T) {
	// The second has 64 LIDs, the last of which dump_fts leaves out.
	for spec, want := range map[string]offline.Status{"torus:5x5x1 1": offline.HostRoutesUnsound, "hyperx:2x1,hosts=31 0": offline.Sound} {
		t.Run(spec, func(t *testing.T) {
			spec, lmc, _ := strings.Cut(spec, " ")
			host := rig.Ibsim(t, rig.Shape(t, spec)).On("")
			if err := host.OpenSM("--once", "-D", "0x43", "-l", lmc).Wait(); err != nil {
				t.Fatal(err)
			}
			topology, ours := rig.File(t, host.Run("ibnetdiscover")), t.TempDir()
			for form, text := range map[string]string{
				"lfts": dumpText(t, host.CacheDir, dump.LFTs), "fdbs": dumpText(t, host.CacheDir, dump.FDBs),
				"dump_fts": host.Run("dump_fts"), "dump_fts -n": host.Run("dump_fts", "-n"), "dump_fts -a": host.Run("dump_fts", "-a"),
			} {
				report, status := routeOffline(t, topology, "--tables", rig.File(t, text))
				omits := want == offline.Sound && strings.HasPrefix(form, "dump_fts")
				if status != want || report.Routings[0].LostPaths != 0 || omits != (len(report.Warnings) > 0) {
					t.Errorf("%s: exit status %d with %+v and %v", form, status, report.Routings[0].Verdict, report.Warnings)
				}
			}
			one := parseTables(t, host.Run("ibroute", "-D", "0,1"))
			for guid, row := range one.Switches {
				if whole := parseTables(t, host.Run("dump_fts")).Switches[guid]; !slices.Equal(row, whole) {
					t.Errorf("ibroute has %v, and dump_fts %v", row, whole)
				}
			}
			manager := regexp.MustCompile(`CA-SM .*? PortGUID:(\w+)`).FindStringSubmatch(dumpText(t, host.CacheDir, dump.Links))[1]
			routeOffline(t, topology, "-g", manager, "--tables", filepath.Join(host.CacheDir, string(dump.LFTs)), "--dump", ours)
			for _, file := range []dump.File{dump.LFTs, dump.FDBs, dump.Links} {
				if diff := cmp.Diff(records(dumpText(t, host.CacheDir, file)), records(dumpText(t, ours, file))); diff != "" {
					t.Errorf("%s, OpenSM's and ours:\n%s", file, diff)
				}
			}
		})
	}
}

func TestOpenSMLoadsOurTables(t *testing.T) {
	path, dir := rig.Shape(t, "random:12x4,shuffle"), t.TempDir()
	host := rig.Ibsim(t, path).On("")
	routeOffline(t, path, "--dump", dir)
	manager := host.OpenSM("--once", "-R", "file,no_fallback", "-U", filepath.Join(dir, string(dump.LFTs)))
	if err := manager.Wait(); err != nil || !strings.Contains(manager.Log(), "file tables configured") {
		t.Fatal(err, manager.Tail())
	}
	// OpenSM gives out other LIDs, and finds each entry's port by its GUID.
	byGUID := func(tables *lft.Tables) map[[2]uint64]uint8 {
		exits := map[[2]uint64]uint8{}
		for sw, row := range tables.Switches {
			for lid, owner := range tables.Owners {
				exits[[2]uint64{uint64(sw), uint64(owner)}] = uint8(row[lid])
			}
		}
		return exits
	}
	ours, held := byGUID(parseTables(t, dumpText(t, dir, dump.LFTs))), byGUID(parseTables(t, host.Run("dump_fts")))
	if diff := cmp.Diff(ours, held); diff != "" || len(held) != 12*36 {
		t.Errorf("%d entries:\n%s", len(held), diff)
	}
}

func TestIbdmchkReadsTheDaemonsDumps(t *testing.T) {
	host := rig.Ibsim(t, rig.Shape(t, "torus:4x3x1,cut=10,shuffle")).On("")
	if manager := host.Weft("--once", "-D", "0x43", "-Q"); manager.Wait() != nil {
		t.Fatal(manager.Tail())
	}
	wantIbdmchkContent(t, host.CacheDir, "-a", "-M", "-d", string(dump.SLToVL))
	if diff := cmp.Diff(parseTables(t, host.Run("dump_fts")), parseTables(t, dumpText(t, host.CacheDir, dump.LFTs))); diff != "" {
		t.Error(diff)
	}
}
