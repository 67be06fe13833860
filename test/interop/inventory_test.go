package interop_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/inventory"
	"weft/internal/perf"
	"weft/test/rig"
)

// The link to fdr has no RS-FEC, and that to hdr has.
const nvidiaFabric = `
vendid=0x2c9
devid=0x101b
Hca 1 "hdr"
[1] "sw"[1] e=7

vendid=0x2c9
devid=0xd2f0
Switch 4 "sw"
[1] "hdr"[1] e=7
[2] "fdr"[1] e=1

vendid=0x2c9
devid=0x1003
Hca 1 "fdr"
[1] "sw"[2] e=1
`

func TestInventoryAgreesWithVendstat(t *testing.T) {
	t.Parallel()
	rig.Need(t, "vendstat", "opensm")
	s := rig.WeftSim(t, rig.File(t, nvidiaFabric))
	s.Console(`Firmware "sw" 27.2010.6102 HPE0000000042`)
	s.On("hdr").OpenSM().WaitLog("SUBNET UP")
	var all api.Inventory
	if err := json.Unmarshal([]byte(s.On("fdr").Command("inventory", "--ibsim", "-F", "/dev/null", "--json")), &all); err != nil || len(all.Devices) != 3 {
		t.Fatalf("got %+v, %v", all, err)
	}
	for _, d := range all.Devices {
		lid := regexp.MustCompile(`(?m)^(?:CA|SW) +(\d+) +\d+ .*\( '` + d.Name + `' -`).FindStringSubmatch(s.On("hdr").Run("ibnetdiscover", "-p"))[1]
		shown := s.On("hdr").Run("vendstat", "-N", lid)
		var version inventory.Version
		var uptime int64
		var psid string
		for line := range strings.Lines(shown) {
			_, _ = fmt.Sscanf(line, "fw_version: %d.%d.%d", &version[0], &version[1], &version[2])
			_, _ = fmt.Sscanf(line, "hw_uptime: 0x%x", &uptime)
			_, _ = fmt.Sscanf(line, "fw_psid: %s", &psid)
		}
		if f := d.Firmware; f == nil || f.Version != version.String() || "'"+f.PSID+"'" != psid || uptime < f.UptimeSeconds || uptime > f.UptimeSeconds+600 {
			t.Errorf("of %s weft has %+v, and vendstat:\n%s", d.Name, f, shown)
		}
	}
	if f := all.Devices[2].Firmware; f == nil || f.Version != "27.2010.6102" || f.PSID != "HPE0000000042" {
		t.Errorf("the switch has %+v", f)
	}
}

// Debian's ibsim does not know the class, whatever IDs its devices have.
func TestNothingIsBelievedOfIbsim(t *testing.T) {
	t.Parallel()
	m := countingManager(t, rig.Ibsim(t, rig.File(t, nvidiaFabric)))
	devices, err := m.Inventory(t.Context(), inventory.Scope{Cables: true})
	if err != nil || len(devices) != 3 {
		t.Fatalf("got %+v, %v", devices, err)
	}
	for _, d := range devices {
		if t.Log(d.Unknown); d.Firmware != nil || d.Unknown == nil {
			t.Errorf("got %+v", d)
		}
	}
	if err := m.ReadCounters(t.Context(), perf.Scope{}, false); err != nil || maps.Collect(m.Counters().All())[0].Kept.Has(perf.CorrectedBlocks) {
		t.Errorf("the counters are %+v, %v", m.Counters(), err)
	}
}

func TestWideAndExtendedSpeedsCountersAgreeWithPerfquery(t *testing.T) {
	t.Parallel()
	rig.Need(t, "perfquery")
	s := rig.WeftSim(t, rig.File(t, nvidiaFabric))
	m := countingManager(t, s)
	own := m.View().Port0(0)
	lid, guid := fmt.Sprint(int(m.View().Port(own).Info.LID)), m.View().NodeOf(own).Info.NodeGUID
	for _, setting := range []string{
		"[1] PortFECCorrectableBlockCtr=70001", "[1] PortFECUncorrectableBlockCtr=70002", "[1] PortFECCorrectedSymbolCtr=70003",
		"[1] SyncHeaderErrorCounter=4", "[1] UnknownBlockCounter=5",
		"[2] ErrorDetectionCounterLane0=6", "[2] ErrorDetectionCounterLane11=7", "[2] FECCorrectableBlockCtrLane0=70008", "[2] FECCorrectableBlockCtrLane11=9",
		"[2] FECUncorrectableBlockCtrLane0=10", "[2] FECUncorrectableBlockCtrLane11=70011",
	} {
		s.Console(`PerformanceSet "sw"` + strings.Replace(setting, " ", " PortExtendedSpeedsCounters.", 1))
	}
	for c := range perf.NumErrors {
		s.Console(fmt.Sprintf(`PerformanceSet "sw"[1] PortCountersExtended.%v=%d`, c, 1<<40+uint64(c)))
	}
	if err := m.ReadCounters(t.Context(), perf.Scope{Node: guid}, false); err != nil {
		t.Fatal(err)
	}
	// perfquery adds the lanes up, under weft's names.
	perfquery := func(option, port, heading string) map[string]uint64 {
		shown, sums := s.On("hdr").Run("perfquery", option, lid, port), map[string]uint64{}
		if !strings.Contains(shown, heading) {
			t.Errorf("perfquery %s does not say %q:\n%s", option, heading, shown)
		}
		for _, match := range regexp.MustCompile(`(?m)^(\w+?)(?:Lane\d+)?:\.+(\d+)$`).FindAllStringSubmatch(shown, -1) {
			value, _ := strconv.ParseUint(match[2], 10, 64)
			sums[strings.Replace(match[1], "PortFEC", "FEC", 1)] += value
		}
		return sums
	}
	agree := func(p *perf.Port, shown map[string]uint64, counters ...perf.Counter) {
		for _, c := range counters {
			if p.Totals[c] == 0 || p.Totals[c] != shown[c.String()] {
				t.Errorf("%v of port %d: weft has %d, and perfquery %d", c, p.Port, p.Totals[c], shown[c.String()])
			}
		}
	}
	hdr, fdr := m.Counters().Find(guid, 1), m.Counters().Find(guid, 2)
	agree(hdr, perfquery("-T", "1", "with RS-FEC Active"), perf.SyncHeaderErrors, perf.UnknownBlocks, perf.CorrectedBlocks, perf.UncorrectedBlocks, perf.CorrectedSymbols)
	agree(fdr, perfquery("-T", "2", "PortExtendedSpeedsCounters counters"), perf.DetectedErrors, perf.CorrectedBlocks, perf.UncorrectedBlocks)
	wide := perfquery("-x", "1", "QP1Dropped")
	// Under ibsim-run, a reply ends before VL15Dropped.
	for c := range perf.VL15Dropped {
		agree(hdr, wide, c)
	}
}
