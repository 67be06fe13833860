//go:build vm

// Package vm_test runs weft on a real Linux RDMA stack, in the guest that ./run
// boots. `make vm` runs it.
package vm_test

import (
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"weft/test/expect"
	"weft/test/rig"
)

var (
	stress = flag.Bool("stress", false, "run osmtest's stress flows too, which take about 20 minutes")
	rounds = flag.Int("rounds", 0, "measure weft acm beside ibacm, in this many rounds")
	deb    = flag.String("deb", "", "install this package under systemd, and test its units")
)

// boot returns what the script printed, and its status.
func boot(t *testing.T, topology, script string, hosts ...string) (string, int) {
	t.Helper()
	rig.Need(t, "apt-get", "dpkg-deb", "flock", "gcc", "make", "xz")
	if runtime.GOARCH != "amd64" && os.Getenv("CI") != "true" {
		t.Skip("the guest needs an x86-64 machine")
	}
	cmd := exec.CommandContext(t.Context(), "./run", append([]string{topology, rig.File(t, script)}, hosts...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cmd.Env = append(os.Environ(), "WEFT_VM_DEB="+*deb)
	if *rounds > 0 {
		cmd.Env = append(cmd.Env, "WEFT_VM_REAL_TIME=1")
	}
	if *stress {
		cmd.Env = append(cmd.Env, "WEFT_VM_TIMEOUT=3600")
	}
	output, err := cmd.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

// scenario runs the named scripts in testdata as one, and then checks the kernel's log. It returns what they printed.
func scenario(t *testing.T, names, settings, topology string, hosts ...string) string {
	t.Helper()
	t.Parallel()
	var script strings.Builder
	for _, part := range strings.Fields("common " + names) {
		text, err := os.ReadFile(filepath.Join("testdata", part+".sh"))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&script, "%s\n%s", settings, text)
	}
	output, status := boot(t, topology, script.String()+"finish\n", hosts...)
	if t.Log(captureLine.ReplaceAllString(output, "")); status != 0 || !strings.Contains(output, "the kernel log is clean") {
		t.Errorf("the script ended with status %d", status)
	}
	return output
}

// In these fat trees, hosts on different leaves have three switches between them.

func TestOsmtest(t *testing.T) {
	t.Parallel()
	flows := "c,a,v,s,q,m -M1,m -M2"
	if *stress {
		flows += ",m -M3,m -M4,f -s1,f -s2,f -s3,f -s4"
	}
	// OpenSM is the control: a failure under both is the rig's.
	for name, manager := range map[string]string{"weft": "weft run", "OpenSM": "opensm -d2"} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "osmtest", fmt.Sprintf("MANAGER='%s' FLOWS='%s'", manager, flows), "fattree:2x4", "H0", "H7")
		})
	}
}

func TestWholeTables(t *testing.T) { scenario(t, "records", "", "fattree:2x16", "H0", "H127") }

func TestIPoIB(t *testing.T) { scenario(t, "ipoib", "", "fattree:2x4", "H0", "H2", "H5", "H7") }

func TestConnectionsAndIbacm(t *testing.T) {
	scenario(t, "connect", "", "fattree:2x4", "H0", "H2", "H7")
}

func TestVirtualPorts(t *testing.T) { scenario(t, "vports", "", "fattree:2x4", "H0") }

func TestACM(t *testing.T) { scenario(t, "tenant acm", "", "fattree:2x4", "H0", "H2", "H7") }

func TestACMFaults(t *testing.T) {
	scenario(t, "tenant acm-faults", "", "fattree:2x4", "H0", "H2", "H7")
}

func TestACMSpeed(t *testing.T) {
	if *rounds == 0 {
		t.Skip("make bench-acm runs it")
	}
	scenario(t, "tenant acm-bench", fmt.Sprintf("ROUNDS=%d ANSWERS=4000", *rounds), "fattree:2x4", "H0", "H2", "H7")
}

func TestSystemd(t *testing.T) {
	if *deb == "" {
		t.Skip("make vm-systemd runs it")
	}
	scenario(t, "systemd", "", "fattree:2x4", "H0", "H2", "H7")
}

func TestPort(t *testing.T) { scenario(t, "port", "", "fattree:2x4", "H0", "H3", "H7") }

func TestRunPassesOnOutputAndStatus(t *testing.T) {
	t.Parallel()
	const backToBack = "Ca 2 \"a\"\n[2] \"b\"[1]\n\nCa 1 \"b\" # \"the other\"\n[1] \"a\"[2]\n"
	const script = "cd /sys/class/infiniband; cat vhca0/node_desc vhca1/ports/*/state; echo to stderr >&2; sleep 100 & exit 7"
	output, status := boot(t, rig.File(t, backToBack), script, "the other", "a")
	if want := "the other\n1: DOWN\n2: INIT\nto stderr\n"; !strings.HasSuffix(output, want) || status != 7 {
		t.Errorf("status %d, and the output %q, want 7 and %q", status, output, want)
	}
}

func TestRunReportsWhatWentWrong(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct{ script, host string }{
		`"nobody"`:                   {"true", "nobody"},
		"Kernel panic - not syncing": {"echo c >/proc/sysrq-trigger", "H0"},
	} {
		if output, status := boot(t, "fattree:2x4", c.script, c.host); status != 125 || !strings.Contains(output, want) {
			t.Errorf("status %d, and %s is not in:\n%s", status, want, output)
		}
	}
}

func TestFailoverWithOpenSM(t *testing.T) {
	scenario(t, "failover", "", "fattree:2x4", "H0", "H2", "H5", "H7")
}

func TestFailoverByTheCopy(t *testing.T) {
	scenario(t, "copy", "", "fattree:2x4", "H0", "H2", "H5", "H7")
}

func TestAllPorts(t *testing.T) {
	var topology strings.Builder
	for _, subnet := range []string{"a", "b"} {
		fmt.Fprintf(&topology, "Switch 8 %q\n[1] \"%[1]s1\"[1]\n[2] \"%[1]s2\"[1]\n[3] \"%[1]s3\"[1]\n\n", subnet)
		for i := 1; i <= 3; i++ {
			fmt.Fprintf(&topology, "Ca 1 \"%s%d\"\n[1] %[1]q[%[2]d]\n\n", subnet, i)
		}
	}
	scenario(t, "allports", "", rig.File(t, topology.String()), "a1", "a2", "b1")
}

// captureLine has a file's name, and a part of it, packed by gzip and base64.
var captureLine = regexp.MustCompile(`(?m)^capture (\w+\.pcap) (\S+)\s*\n`)

func TestLookingBesideOpenSM(t *testing.T) {
	rig.Need(t, "tshark")
	captures := map[string]string{}
	for _, line := range captureLine.FindAllStringSubmatch(scenario(t, "watch", "", "fattree:2x4", "H0", "H2", "H7"), -1) {
		captures[line[1]] += line[2]
	}
	if len(captures) != 6 {
		t.Errorf("there are %d captures", len(captures))
	}
	for _, text := range captures {
		packed, err := base64.StdEncoding.DecodeString(text)
		expect.NoError(t, err)
		// tshark unpacks it.
		rig.WantOnlyGets(t, rig.File(t, string(packed)))
	}
}
