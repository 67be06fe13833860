package interop_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"weft/internal/api"
	"weft/test/expect"
	"weft/test/rig"
)

func TestLookingBesideOpenSMSendsOnlyGetsAndLeavesNoLine(t *testing.T) {
	t.Parallel()
	rig.Need(t, "tshark", "ibnetdiscover")
	topology, folder := rig.Shape(t, "fattree:2x6"), t.TempDir()
	s := rig.Ibsim(t, topology)
	opensm := s.On("H0").OpenSM()
	opensm.WaitLog("SUBNET UP")
	opensm.WaitIdle()
	before := opensm.Log()
	host, captured := s.On("H4"), func(name string) string { return filepath.Join(folder, name+".pcap") }
	for _, args := range [][]string{
		{"doctor"}, {"verify", topology}, {"inventory"}, {"snapshot", filepath.Join(folder, "fabric")}, {"run", "--dry-run"},
	} {
		host.Command(append(args, "--ibsim", "-F", os.DevNull, "--capture", captured(args[0]))...)
		rig.WantOnlyGets(t, captured(args[0]))
	}
	watcher := host.Watch("--capture", captured("watch"))
	watcher.WaitLog("the subnet is up")
	for args, want := range map[string]string{
		"status": "no path is lost, no credit loop", "path H1 H17": "as the master's SA gives it", "groups": "ff12:401b:ffff::ffff:ffff",
		"partitions": "0x7fff", "counters H1 --read": "H1:1", "sweep": "0 Sets",
	} {
		if got := host.Command(strings.Fields(args)...); !strings.Contains(got, want) {
			t.Errorf("weft %s lacks %q:\n%s", args, want, got)
		}
	}
	if after := opensm.Log(); after != before {
		t.Errorf("OpenSM has logged:\n%s", strings.TrimPrefix(after, before))
	}

	// ibtracert is the judge of the route after OpenSM has gone round a lost cable.
	s.Console(`Unlink "L0"[4]`)
	watcher.WaitUntil("the cable is down, and no path is lost", func() bool {
		return strings.Count(opensm.Log(), "SUBNET UP") > 1 && strings.Contains(host.Command("links", "--down"), "L0:4") && strings.Contains(host.Command("events"), "is down")
	})
	for _, to := range []string{"H9", "H10", "H11"} {
		var path api.Path
		expect.NoError(t, json.Unmarshal([]byte(host.Command("path", "H1", to, "--json")), &path))
		trace := host.Run("ibtracert", fmt.Sprint(path.SLID), fmt.Sprint(path.DLID))
		if hop := path.Hops[1]; !regexp.MustCompile(fmt.Sprintf(`\[%d\] -> switch port .*"%s"`, hop.A.Port, hop.B.Name)).MatchString(trace) {
			t.Errorf("weft has %+v, and ibtracert:\n%s", path.Hops, trace)
		}
	}
	expect.NoError(t, watcher.Stop())
	rig.WantOnlyGets(t, captured("watch"))
}
