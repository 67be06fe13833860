package differential_test

import (
	"fmt"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

const generalVLs = `qos TRUE
qos_high_limit 7
qos_vlarb_high 0:10,1:20,2:30,3:40,9:50
qos_vlarb_low 14:1,13:2,7:3,6:4,5:5,4:6,3:7,2:8,1:9,0:10
qos_sl2vl 14,13,12,11,10,9,8,7,6,5,4,3,2,1,0,15
`

const vlsByType = generalVLs + `
qos_ca_high_limit 1
qos_ca_vlarb_high 1:11,5:12
qos_ca_sl2vl 0,1,2,3,4,5,6,7,15,15,8,9,10,11,12,13
qos_rtr_high_limit 2
qos_rtr_vlarb_low 2:21,6:22
qos_rtr_vlarb_high 1:23
qos_rtr_sl2vl 7,7,6,6,5,5,4,4,3,3,2,2,1,1,0,0
qos_sw0_high_limit 3
qos_sw0_vlarb_high 3:31
qos_sw0_vlarb_low 7:32,0:33
qos_sw0_sl2vl 0,3,0,3,0,3,0,3,0,3,0,3,0,3,0,3
qos_swe_high_limit 255
qos_swe_vlarb_high 4:41,0:0,12:255
qos_swe_sl2vl 0,1,1,2,2,2,3,3,3,3,4,5,6,7,14,15
`

// longArbitration fills both blocks of each table.
func longArbitration() string {
	var turns []string
	for i := range 2 * mad.VLArbBlockSize {
		turns = append(turns, fmt.Sprintf("%d:%d", i%15, i+1))
	}
	return fmt.Sprintf("qos TRUE\nqos_vlarb_low %[1]s\nqos_vlarb_high %[1]s\n", strings.Join(turns, ","))
}

func TestLaneTables(t *testing.T) {
	t.Parallel()
	runTableCases(t, onBoth([]tableCase{
		{name: "defaults", setup: setup{flags: []string{"-Q"}}},
		{name: "QoS off", setup: setup{options: vlsByType + "qos FALSE\n"}},
		{name: "general", setup: setup{options: generalVLs}},
		{name: "by type", setup: setup{options: vlsByType}},
		{name: "one VL", setup: setup{options: vlsByType + "max_op_vls 1\n"}, differs: []tableDifference{
			{port0Map, "S1[0] SL2VL from 0", "[0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 15]", "[0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0]"},
		}},
		{name: "two VLs", setup: setup{options: vlsByType + "max_op_vls 2\n"}},
		{name: "four VLs", setup: setup{options: vlsByType + "max_op_vls 3\n"}},
		{name: "max_vls", setup: setup{options: generalVLs + "qos_max_vls 2\nqos_ca_max_vls 4\n"}},
		{name: "short map", setup: setup{options: "qos TRUE\nqos_sl2vl 0,1,2\n"}},
		{name: "long arbitration", setup: setup{options: longArbitration()}},
	}))
}

func TestLanesOfOddDevices(t *testing.T) {
	t.Parallel()
	whole, half := strings.Repeat("1:9,", 63)+"1:9", strings.Repeat("1:9,", 32)+strings.Repeat("0:0,", 31)+"0:0"
	var staleMaps []tableDifference
	for in := range 9 {
		staleMaps = append(staleMaps, tableDifference{
			firstSweep, fmt.Sprint("S1[2] SL2VL from ", in), "[0 1 2 3 4 5 6 7 0 1 2 3 4 5 6 7]", "[0 1 2 3 0 1 2 3 0 1 2 3 0 1 2 3]",
		})
	}
	runTableCases(t, []tableCase{
		{name: "no SL mapping", setup: setup{options: vlsByType, hardware: func(p *sim.Profile) {
			if p.ID == "A" || p.ID == "S1" {
				p.CapMask &^= mad.CapSLMapping
			}
		}}},
		{name: "after one sweep", differs: staleMaps, setup: setup{options: "qos TRUE\nqos_vlarb_low 0:1\nqos_vlarb_high 0:1\n", oneSweep: true, hardware: func(p *sim.Profile) {
			if p.ID == "A" {
				p.Ports[1].VLCap = ib.VLs4
			}
		}}},
		{name: "64 turns", differs: []tableDifference{{longTable, "A[1] VLArb low", half, whole}}, setup: setup{options: "qos TRUE\nqos_vlarb_low " + whole + "\n", hardware: func(p *sim.Profile) {
			if p.ID == "A" {
				p.Ports[1].VLArbCap = 64
			}
		}}},
	})
}
