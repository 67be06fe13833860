package interop_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/test/expect"
	"weft/test/rig"
)

// keyRoutes lead to the manager's own port, a leaf, a spine and a far host, each with its end port.
var keyRoutes = map[string]string{"0": "1", "0,1": "0", "0,1,3": "0", "0,1,3,4,2": "1"}

// storedKeys is guid2mkey, by GUID.
func storedKeys(t *testing.T, host *rig.Host) map[string]string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(host.CacheDir, "guid2mkey"))
	expect.NoError(t, err)
	keys := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 {
			keys[words[0]] = words[1]
		}
	}
	return keys
}

// wantOwnKeys has smpquery open ports with their lines of guid2mkey, and with no other. It returns the keys by route.
func wantOwnKeys(t *testing.T, host *rig.Host, guids map[string]string, secret string) map[string]string {
	t.Helper()
	stored, keys := storedKeys(t, host), map[string]string{}
	for route, port := range keyRoutes {
		key := stored[guids[route]]
		got := dottedFields(host.Run("smpquery", "-y", key, "-K", "-D", "portinfo", route, port))
		if keys[route] = key; got["Mkey"] != key || got["ProtectBits"] != "2" || got["LinkState"] != "Active" {
			t.Errorf("%s: %v", route, got)
		}
	}
	for _, wrong := range []string{secret, keys["0,1,3,4,2"], "0"} {
		if output, err := host.Try("smpquery", "-y", wrong, "-D", "portinfo", "0,1,3", "0"); err == nil {
			t.Errorf("the spine answers to %s:\n%s", wrong, output)
		}
	}
	return keys
}

func routeGUIDs(host *rig.Host) map[string]string {
	guids := map[string]string{}
	for route := range keyRoutes {
		guids[route] = dottedFields(host.Run("smpquery", "-D", "nodeinfo", route))["PortGuid"]
	}
	return guids
}

func TestPortKeysPassBetweenOpenSMAndWeft(t *testing.T) {
	t.Parallel()
	const shared, secret, other = "0x00000000005ec2e1", "0xf0000000005ec2e2", "0xf0000000005ec2e3"
	s := newWeftSimSite(t, "fattree:2x4")
	host := s.On("H0")
	guids := routeGUIDs(host)
	underOpenSM := func(key string) {
		opensm := host.OpenSM("-F", lockedWith(t, key), "--once")
		if err := opensm.Wait(); err != nil || !strings.Contains(opensm.Log(), "SUBNET UP") {
			t.Fatalf("OpenSM: %v\n%s", err, opensm.Tail())
		}
		wantKey(t, host, key)
	}
	var keys map[string]string
	underWeft := func(key string) string {
		manager := s.bringUp(host, "-F", rig.File(t, "m_key_per_port TRUE\nm_key_lease_period 600\nm_key "+key+"\n"))
		s.stop(manager)
		if log := manager.Log(); regexp.MustCompile(`5ec2e|locked-port|silent-peer|set-failed`).MatchString(log) {
			t.Errorf("weft's log:\n%s", log)
		}
		keys = wantOwnKeys(t, host, guids, key)
		return manager.Log()
	}
	underOpenSM(shared)
	underWeft(secret)

	// Without these, the ports hold keys that weft cannot derive, as after NVIDIA's manager.
	expect.NoError(t, os.Remove(filepath.Join(host.CacheDir, "recent_mkeys")))
	if log := underWeft(other); strings.Contains(log, "secret-known") {
		t.Errorf("weft's log:\n%s", log)
	}

	// That is what an OpenSM without the option makes of the same file.
	derived := keys
	underOpenSM(other)
	if log := underWeft(other); !strings.Contains(log, "secret-known") {
		t.Errorf("weft's log:\n%s", log)
	}
	for route, key := range keys {
		if key == derived[route] {
			t.Errorf("%s has its key from a secret that every host has held", route)
		}
	}
}

func TestASecuredFabricAndItsTools(t *testing.T) {
	t.Parallel()
	s := newWeftSimSite(t, "fattree:2x4")
	host, options := s.On("H0"), filepath.Join(t.TempDir(), "opensm.conf")
	guids := routeGUIDs(host)
	host.Command("secure", options, "-F", os.DevNull, "--level", "2")
	text, err := os.ReadFile(options)
	expect.NoError(t, err)
	secret := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(string(text))[1]
	}
	manager := s.bringUp(host, "-F", options, "--priority", "5")
	var status api.Status
	expect.NoError(t, json.Unmarshal([]byte(host.Command("status", "--json")), &status))
	if nodes := len(s.topology.Nodes); status.MKeys == nil || *status.MKeys != (api.KeyProgress{PerPort: true, Done: nodes, Ports: nodes}) || len(status.Alarms) > 0 {
		t.Errorf("the status has %+v and %v", status.MKeys, status.Alarms)
	}

	// weft's own commands look by themselves, with the master's files.
	looker := s.On("H2")
	keyFile := filepath.Join(host.CacheDir, "guid2mkey")
	snapshot := filepath.Join(t.TempDir(), "fabric")
	for _, args := range [][]string{{"doctor"}, {"inventory"}, {"snapshot", snapshot}} {
		if got := looker.Command(append(args, "--ibsim", "-F", options, "--guid2mkey", keyFile)...); strings.Contains(got, "M_Key") || strings.Contains(got, "not complete") {
			t.Errorf("weft %s:\n%s", args[0], got)
		}
	}

	// The standby has nothing but the options.
	other := s.On("H7")
	standby := other.Weft("-F", options)
	manager.WaitUntil("the standby has a copy", func() bool { return strings.Contains(host.Command("status"), "has a copy") })
	standby.WaitUntil("the standby sees the fabric", func() bool {
		got, _ := other.Try(rig.Weft(t), "nodes")
		return strings.Contains(got, "H3")
	})

	keys := wantOwnKeys(t, host, guids, secret("m_key"))
	leaf := dottedFields(host.Run("smpquery", "-y", keys["0,1"], "-D", "portinfo", "0,1", "0"))["Lid"]
	host.Run("perfquery", leaf, "1")
	if got := host.Run("saquery", "--smkey", secret("sa_key"), "NR", leaf); !strings.Contains(got, guids["0,1"]) {
		t.Errorf("saquery:\n%s", got)
	}
	if got, _ := host.Try("saquery", "NR", leaf); strings.Contains(got, guids["0,1"]) {
		t.Errorf("saquery without the key:\n%s", got)
	}
	if got, _ := host.Try("ibnetdiscover", "-y", keys["0"]); strings.Contains(got, "Switch") {
		t.Errorf("ibnetdiscover has got past its own port:\n%s", got)
	}
	host.Run("ibportstate", "-y", keys["0,1"], leaf, "4", "disable")
	// A switch sends no trap for a port that a Set has disabled.
	host.Command("sweep")
	manager.WaitUntil("the link is down", func() bool { return strings.Contains(host.Command("links", "--down"), "L0:4") })

	s.stop(manager)
	standby.WaitLog("SUBNET UP")
	for _, args := range [][]string{{"--ibsim"}, {"--snapshot", snapshot}} {
		if got := host.Command(append([]string{"run", "--dry-run", "-F", options, "--priority", "9"}, args...)...); !strings.Contains(got, "M_Keys: none") {
			t.Errorf("the dry run with %s:\n%s", args[0], got)
		}
	}
	for _, key := range storedKeys(t, other) {
		if log := manager.Log() + standby.Log(); strings.Contains(log, key[4:]) || strings.Contains(log, secret("m_key")[4:]) {
			t.Fatalf("a key is in the log:\n%s", log)
		}
	}
}
