package interop_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"weft/test/rig"
)

// congestionOptions gives each field a value of its own. The table's entry i is i%4:100+i.
func congestionOptions() string {
	var table []string
	for i := range 70 {
		table = append(table, fmt.Sprintf("%d:%d", i%4, 100+i))
	}
	return `cc_sw_cong_setting_control_map 0x1f
cc_sw_cong_setting_victim_mask 0x1000000000000000000000000000000000000000000000000000000000000006
cc_sw_cong_setting_credit_mask 0x118
cc_sw_cong_setting_threshold 0x0d
cc_sw_cong_setting_packet_size 200
cc_sw_cong_setting_credit_starvation_threshold 0x07
cc_sw_cong_setting_credit_starvation_return_delay 2:300
cc_sw_cong_setting_marking_rate 1000
cc_ca_cong_setting_port_control 0x0001
cc_ca_cong_setting_control_map 0x8002
cc_ca_cong_setting_ccti_timer 1 1500
cc_ca_cong_setting_ccti_increase 1 2
cc_ca_cong_setting_trigger_threshold 1 3
cc_ca_cong_setting_ccti_min 1 4
cc_ca_cong_setting_ccti_timer 15 5
cc_ca_cong_setting_ccti_increase 15 6
cc_ca_cong_setting_trigger_threshold 15 7
cc_ca_cong_setting_ccti_min 15 8
cc_cct ` + strings.Join(table, ",") + "\ncc_key 0x1122334455667788\n"
}

// The LIDs are in the file, so that both managers keep them.
const congestedFabric = `
Ca 1 "a"
[1] "sw"[1] # lid 1 lmc 0

Switch 4 "sw" # base port 0 lid 2 lmc 0
[1] "a"[1]
[2] "b"[1]

Ca 1 "b"
[1] "sw"[2] # lid 3 lmc 0
`

var dotsAndBreaks = regexp.MustCompile(`:\.+|\n+`)

// congestionLeftBy locks b's agent, runs a manager once, and returns what ibccquery then reads.
func congestionLeftBy(t *testing.T, manager func(*rig.Host, ...string) *rig.Process) string {
	const key = "0x1122334455667788"
	host := rig.WeftSim(t, rig.File(t, congestedFabric)).On("a")
	once := func(p *rig.Process) {
		if err := p.Wait(); err != nil || strings.Contains(p.Log(), "level=WARN") || strings.Contains(p.Log(), "ERR C1") {
			t.Fatalf("%v\n%s", err, p.Tail())
		}
	}
	once(host.Weft("-o"))
	host.Run("ibccconfig", "CongestionKeyInfo", "3", key, "1", "0", "0")
	once(manager(host, "-o", "--congestion_control", "-F", rig.File(t, congestionOptions())))
	var read strings.Builder
	for _, query := range [][]string{{"SS", "2"}, {"CS", "3"}, {"CT", "3"}, {"CK", "3"}, {"CI", "3"}} {
		read.WriteString(host.Run("ibccquery", append([]string{"-c", key}, query...)...))
	}
	_, lines, _ := strings.Cut(read.String(), "# Switch")
	return dotsAndBreaks.ReplaceAllString(regexp.MustCompile(`(?m)^ibwarn.*$`).ReplaceAllString(lines, ""), " ")
}

func TestIbccqueryReadsWhatEitherManagerWrote(t *testing.T) {
	t.Parallel()
	rig.Need(t, "opensm", "ibccquery", "ibccconfig")
	ours := congestionLeftBy(t, (*rig.Host).Weft)
	wants := []string{
		"Control_Map 0x0000001f Victim_Mask 1" + strings.Repeat("0", 62) + "6 Credit_Mask " + strings.Repeat("0", 61) + "118 ",
		"Threshold 0x0d Packet_Size 200 CS_Threshold 0x07 CS_ReturnDelay 0x812c Marking_Rate 1000 ",
		"Port_Control 0x0001 Control_Map 0x8002 ",
		"SL 1 CCTI_Timer 1500 CCTI_Increase 2 Trigger_Threshold 3 CCTI_Min 4 ",
		"SL 15 CCTI_Timer 5 CCTI_Increase 6 Trigger_Threshold 7 CCTI_Min 8 ",
		"CCTI_Limit 69 ",
		"CC_Key 0x1122334455667788 CC_KeyProtectBit 1 CC_KeyLeasePeriod 0 CC_KeyViolations 0 ",
		"ControlTableCap 2 ",
	}
	for i := range 70 {
		wants = append(wants, fmt.Sprintf("Entry %d CCT_Shift %d CCT_Multiplier %d ", i, i%4, 100+i))
	}
	for _, want := range wants {
		if !strings.Contains(ours, want) {
			t.Fatalf("%q is not in:\n%s", want, ours)
		}
	}
	if theirs := congestionLeftBy(t, (*rig.Host).OpenSM); theirs != ours {
		t.Errorf("OpenSM left\n%s\nand weft\n%s", theirs, ours)
	}
}

// ibsim would take the Sets for those of GUIDs, P_Keys and SL-to-VL tables.
func TestCongestionControlLeavesIbsimsTablesAlone(t *testing.T) {
	t.Parallel()
	rig.Need(t, "smpquery")
	host := rig.Ibsim(t, rig.File(t, congestedFabric)).On("a")
	var tables [2]string
	var log string
	for i, on := range []string{"FALSE", "TRUE"} {
		p := host.Weft("-o", "-t", "50", "--retries", "1", "-F", rig.File(t, congestionOptions()+"congestion_control "+on))
		if err := p.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, p.Tail())
		}
		for _, table := range []string{"pkeys", "sl2vl"} {
			output := host.Run("smpquery", table, "3")
			tables[i] += regexp.MustCompile(`(?m)^ibwarn.*$`).ReplaceAllString(output, "")
		}
		log = p.Log()
	}
	if tables[0] != tables[1] || strings.Count(log, "congestion-not-set") != 1 || !strings.Contains(log, "and 2 more: no answer") {
		t.Errorf("before:\n%s\nafter:\n%s\n%s", tables[0], tables[1], log)
	}
}
