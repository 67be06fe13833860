package interop_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/test/rig"
)

// fdrSwitch is a SwitchX with two ConnectX-3.
const fdrSwitch = `
vendid=0x2c9
devid=0x1003
Ca 1 "H0"
[1] "S"[1] # "peer" lid 0 4xFDR

vendid=0x2c9
devid=0x1003
Ca 1 "H1"
[1] "S"[2] # "peer" lid 0 4xFDR

vendid=0x2c9
devid=0xc738
Switch 4 "S"
[1] "H0"[1] # "peer" lid 0 4xFDR
[2] "H1"[1] # "peer" lid 0 4xFDR
`

var forcedField = regexp.MustCompile(`(?m)^(Link(Width|Speed|SpeedExt)Enabled|OptSLtoVLMapping|MulticastFDBTop|ports: in).*$`)

func TestLinkOptionsLeaveWhatOpenSMLeaves(t *testing.T) {
	t.Parallel()
	options := rig.File(t, `force_link_speed 3
force_link_speed_ext 30
force_link_width 1
fdr10 2
use_mfttop FALSE
qos TRUE
qos_sl2vl 0,3,2,1,0,1,2,3,0,1,2,3,0,1,2,3
use_optimized_slvl TRUE`)
	var found [2][]string
	for i, manager := range []func(*rig.Host, ...string) *rig.Process{(*rig.Host).OpenSM, (*rig.Host).Weft} {
		host := rig.WeftSim(t, rig.File(t, fdrSwitch)).On("H0")
		if err := manager(host, "-o", "-F", options).Wait(); err != nil {
			t.Fatal(err)
		}
		for _, query := range []string{"portinfo 0,1 2", "mepi 0,1 2", "portinfo 0,1,2 1", "mepi 0,1,2 1", "switchinfo 0,1", "sl2vl 0,1 2"} {
			for _, line := range forcedField.FindAllString(host.Run("smpquery", strings.Fields("-D "+query)...), -1) {
				// OpenSM's wildcard leaves out the map for what a base port 0 sends.
				if !strings.HasPrefix(line, "ports: in  0") {
					found[i] = append(found[i], query+" "+line)
				}
			}
		}
	}
	if diff := cmp.Diff(found[0], found[1]); diff != "" {
		t.Errorf("-OpenSM +weft:\n%s", diff)
	}
	all := strings.Join(found[1], "\n")
	for _, want := range []string{
		`portinfo 0,1 2 LinkSpeedEnabled:\.+2.5 Gbps or 5.0 Gbps\n`, `mepi 0,1,2 1 LinkSpeedEnabled:\.+0x00`,
		`LinkWidthEnabled:\.+1X\n`, `OptSLtoVLMapping:\.+1`, `in  4, out  2: \| 0\| 3\| 2\| 1\|`,
	} {
		if !regexp.MustCompile(want).MatchString(all) {
			t.Errorf("no %s in:\n%s", want, all)
		}
	}
}
