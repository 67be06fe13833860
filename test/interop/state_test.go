package interop_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"weft/test/rig"
)

// sharer is a manager whose state is in etcd.
type sharer struct {
	*rig.Process
	t    *testing.T
	host *rig.Host
}

func share(t *testing.T, host *rig.Host, server *rig.Etcd, args ...string) sharer {
	t.Helper()
	return sharer{host.Weft(append([]string{"--store", "etcd://" + server.Address + "/site"}, args...)...), t, host}
}

func (m sharer) try(args ...string) (string, error) {
	cmd := exec.Command(rig.Weft(m.t), args...)
	cmd.Env = append(os.Environ(), "OSM_CACHE_DIR="+m.host.CacheDir)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (m sharer) must(args ...string) {
	m.t.Helper()
	if output, err := m.try(args...); err != nil {
		m.t.Fatalf("weft %v: %v\n%s%s", args, err, output, m.Tail())
	}
}

// In fattree:2x4, these lead from H0 to other hosts.
const toH1, toH2, toH3 = "0,1,2", "0,1,3,2,1", "0,1,3,2,2"

func TestPartitionsAndDrainsFollowTheMaster(t *testing.T) {
	t.Parallel()
	s, server := newWeftSimSite(t, "fattree:2x4"), rig.StartEtcd(t, "http")
	holds := func(route string) bool {
		return strings.Contains(s.On("H0").Run("smpquery", "-D", "pkeys", route), "0x8005")
	}
	wantInForce := func(when string) {
		t.Helper()
		if !holds(toH1) || !holds(toH2) || holds(toH3) {
			t.Errorf("%s, H1, H2 and H3 hold the key: %v, %v, %v", when, holds(toH1), holds(toH2), holds(toH3))
		}
		fabric := s.read()
		for _, to := range fabric.Endpoints() {
			for _, leaf := range []string{"L0", "L1", "L2", "L3"} {
				if next := fabric.Node(leaf).Exit(to.Info.LID).Peer; to.IsHost() && next.Node.Description == "S0" {
					t.Errorf("%s, %s sends to %v by the drained switch", when, leaf, to)
				}
			}
		}
	}
	first := share(t, s.On("H4"), server, "-p", "9")
	first.WaitLog("SUBNET UP")
	first.must("partitions", "add", "5", "H1", "H3")
	second := share(t, s.On("H5"), server, "-p", "5")
	second.WaitLog("other-master")
	if output, err := second.try("drain", "S0"); err == nil || !strings.Contains(output, "H4") {
		t.Errorf("the standby says: %v\n%s", err, output)
	}
	first.must("partitions", "add", "5", "H2")
	first.must("partitions", "remove", "5", "H3")
	first.must("drain", "S0")
	wantInForce("under the first master")
	first.Kill()
	second.WaitLog("SUBNET UP")
	wantInForce("after a failover")

	// The third has the second's copy, which is out of date by then.
	third := s.On("H6")
	second.must("partitions", "remove", "5", "H2")
	second.must("partitions", "add", "5", "H3")
	stale, err := os.ReadFile(filepath.Join(second.host.CacheDir, "intent.json"))
	if err != nil || os.WriteFile(filepath.Join(third.CacheDir, "intent.json"), stale, 0o600) != nil {
		t.Fatal("cannot copy intent.json: ", err)
	}
	second.must("partitions", "add", "5", "H2")
	second.must("partitions", "remove", "5", "H3")
	server.Kill()
	second.Kill()
	last := share(t, third, server)
	last.WaitLog("SUBNET UP")
	wantInForce("after a failover without etcd")
	if output, err := last.try("undrain", "S0"); err == nil || !strings.Contains(output, "does not answer") {
		t.Errorf("a change without etcd: %v\n%s", err, output)
	}
	server.Start(t)
	last.WaitUntil("taking a change", func() bool {
		_, err := last.try("partitions", "remove", "5", "--all")
		return err == nil
	})
	if holds(toH1) || holds(toH2) {
		t.Error("the partition has outlasted its deletion")
	}
}

func TestKeysFollowTheMaster(t *testing.T) {
	t.Parallel()
	const old, next = "0x00000000005ec2e1", "0x00000000005ec2e2"
	s, server := newWeftSimSite(t, "fattree:2x4"), rig.StartEtcd(t, "http")
	options := lockedWith(t, old)
	first := share(t, s.On("H4"), server, "-F", options, "-p", "9")
	first.WaitLog("SUBNET UP")
	// The standby never hears of the next key but through etcd.
	second := share(t, s.On("H5"), server, "-F", lockedWith(t, old))
	second.WaitLog("other-master")

	server.Kill()
	if err := os.Rename(lockedWith(t, next), options); err != nil {
		t.Fatal(err)
	}
	first.Signal(syscall.SIGHUP)
	first.WaitLog("cannot share the M_Keys")
	wantKey(t, s.On("H0"), old, next, "0")
	server.Start(t)
	first.WaitUntil("changing every key", func() bool {
		stored, _ := os.ReadFile(filepath.Join(first.host.CacheDir, "guid2mkey"))
		return !strings.Contains(string(stored), old)
	})
	wantKey(t, s.On("H0"), next, old, "0")

	first.Kill()
	second.WaitLog("SUBNET UP")
	// It has unlocked every port, to give it the key that it is configured with.
	wantKey(t, s.On("H0"), old, next, "0")
	if strings.Contains(first.Log()+second.Log(), "5ec2e") {
		t.Errorf("a key is in a log:\n%s%s", first.Log(), second.Log())
	}
}
