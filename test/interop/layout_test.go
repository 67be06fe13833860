package interop_test

// weft's manager and simulator share their wire formats, so a field in the
// wrong place would go unseen between them. Here the stock tools read each
// attribute, with a different value in every field.

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/mad"
)

var dottedLine = regexp.MustCompile(`(?m)^([\w ]+):\.+(.*)$`)

// dottedFields reads the "Name:.....value" lines of the stock tools.
func dottedFields(output string) map[string]string {
	fields := map[string]string{}
	for _, match := range dottedLine.FindAllStringSubmatch(output, -1) {
		fields[match[1]] = match[2]
	}
	return fields
}

// checkLayout compares every field that smpquery prints: once with no flag set, and once for each flag alone.
func checkLayout(t *testing.T, op string, attribute mad.Attribute, want map[string]string, flags map[string]*bool) {
	t.Helper()
	want = maps.Clone(want)
	compare := func() {
		for name, flag := range flags {
			want[name] = map[bool]string{false: "0", true: "1"}[*flag]
		}
		got := dottedFields(script{0: {attribute}}.run(t, "smpquery", "--show_keys", "-D", op, "0"))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("smpquery %s (-want +got):\n%s", op, diff)
		}
	}
	compare()
	for _, flag := range flags {
		*flag = true
		compare()
		*flag = false
	}
}

func wantLines(t *testing.T, output string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(output, line) {
			t.Errorf("no %q in:\n%s", line, output)
		}
	}
}

func TestLayoutOfNodeInfo(t *testing.T) {
	checkLayout(t, "nodeinfo", &mad.NodeInfo{
		BaseVersion: 129, ClassVersion: 130, Type: ib.Router, NumPorts: 132,
		SystemImageGUID: 0x8101020304050607, NodeGUID: 0x9111121314151617, PortGUID: 0xa121222324252627,
		PartitionCap: 40001, DeviceID: 0xc739, Revision: 0xb1b2b3b5, LocalPort: 133, VendorID: 0xd1d2d3,
	}, map[string]string{
		"BaseVers": "129", "ClassVers": "130", "NodeType": "Router", "NumPorts": "132",
		"SystemGuid": "0x8101020304050607", "Guid": "0x9111121314151617", "PortGuid": "0xa121222324252627",
		"PartCap": "40001", "DevId": "0xc739", "Revision": "0xb1b2b3b5", "LocalPort": "133", "VendorId": "0xd1d2d3",
	}, nil)
}

func TestLayoutOfNodeDescription(t *testing.T) {
	text := strings.Repeat("0123456789", 6) + "abc"
	description := mad.Describe(text)
	wantLines(t, script{0: {&description, &mad.NodeInfo{}}}.run(t, "smpquery", "-D", "nodedesc", "0"), text+"\n")
}

func TestLayoutOfSwitchInfo(t *testing.T) {
	s := &mad.SwitchInfo{
		LinearFDBCap: 49151, RandomFDBCap: 40003, MulticastFDBCap: 40005, LinearFDBTop: 40007,
		DefaultPort: 129, DefaultMulticastPrimaryPort: 131, DefaultMulticastNotPrimaryPort: 133,
		LifeTime: 19, OptimizedSLToVL: 2, LIDsPerPort: 40009, PartitionEnforcementCap: 40011, MulticastFDBTop: 0xc123,
	}
	checkLayout(t, "switchinfo", s, map[string]string{
		"LinearFdbCap": "49151", "RandomFdbCap": "40003", "McastFdbCap": "40005", "LinearFdbTop": "40007",
		"DefPort": "129", "DefMcastPrimPort": "131", "DefMcastNotPrimPort": "133",
		"LifeTime": "19", "OptSLtoVLMapping": "2", "LidsPerPort": "40009", "PartEnforceCap": "40011", "MulticastFDBTop": "0xc123",
	}, map[string]*bool{
		"StateChange": &s.PortStateChange, "EnhancedPort0": &s.EnhancedPort0,
		"InboundPartEnf": &s.InboundEnforcementCap, "OutboundPartEnf": &s.OutboundEnforcementCap,
		"FilterRawInbound": &s.FilterRawInboundCap, "FilterRawOutbound": &s.FilterRawOutboundCap,
	})
}

// Debian 12's smpquery does not know the three XDR fields. They are set, to show that they overlap no other.
func TestLayoutOfPortInfo(t *testing.T) {
	p := &mad.PortInfo{
		MKey: 0x8101020304050607, Prefix: 0xfe80111213141517, LID: 40001, MasterSMLID: 40003, CapMask: 0x8251c84b,
		DiagCode: 0x9a9b, MKeyLeasePeriod: 40005, LocalPort: 129, WidthEnabled: 3, WidthSupported: 11, WidthActive: 8,
		SpeedSupported: 7, State: ib.StateArmed, PhysState: ib.PhysErrorRecovery, DownDefault: ib.PhysSleep,
		MKeyProtection: 2, LMC: 5, SpeedActive: mad.SpeedQDR, SpeedEnabled: 3, NeighborMTU: ib.MTU1024, MasterSMSL: 9,
		VLCap: 5, InitType: 11, VLHighLimit: 131, VLArbHighCap: 133, VLArbLowCap: 135, InitTypeReply: 13, MTUCap: ib.MTU4096,
		VLStallCount: 6, HOQLife: 17, OperationalVLs: 2, MKeyViolations: 40007, PKeyViolations: 40009, QKeyViolations: 40011,
		GUIDCap: 137, PKeyTrapSuppressed: 1, SubnetTimeout: 19, ResponseTime: 21, PhyErrorLimit: 10, OverrunErrorLimit: 12,
		MaxCreditHint: 40013, Ext2SpeedActive: 3, Ext2SpeedSupported: 3, Ext2SpeedEnabled: 7, RoundTripLatency: 9000001,
		CapMask2: 0x8431, ExtSpeedActive: mad.SpeedEDR, ExtSpeedSupported: 7, ExtSpeedEnabled: 5,
	}
	checkLayout(t, "portinfo", p, map[string]string{
		"Mkey": "0x8101020304050607", "GidPrefix": "0xfe80111213141517", "Lid": "40001", "SMLid": "40003", "CapMask": "0x8251c84b",
		"DiagCode": "0x9a9b", "MkeyLeasePeriod": "40005", "LocalPort": "129",
		"LinkWidthEnabled": "1X or 4X", "LinkWidthSupported": "1X or 4X or 12X", "LinkWidthActive": "12X",
		"LinkSpeedSupported": "2.5 Gbps or 5.0 Gbps or 10.0 Gbps", "LinkSpeedActive": "10.0 Gbps", "LinkSpeedEnabled": "2.5 Gbps or 5.0 Gbps",
		"LinkState": "Armed", "PhysLinkState": "LinkErrorRecovery", "LinkDownDefState": "Sleep", "ProtectBits": "2", "LMC": "5",
		"NeighborMTU": "1024", "SMSL": "9", "VLCap": "VL0-14", "InitType": "0x0b", "VLHighLimit": "131",
		"VLArbHighCap": "133", "VLArbLowCap": "135", "InitReply": "0x0d", "MtuCap": "4096", "VLStallCount": "6", "HoqLife": "17",
		"OperVLs": "VL0-1", "MkeyViolations": "40007", "PkeyViolations": "40009", "QkeyViolations": "40011", "GuidCap": "137",
		"McastPkeyTrapSuppressionEnabled": "1", "SubnetTimeout": "19", "RespTimeVal": "21", "LocalPhysErr": "10", "OverrunErr": "12",
		"MaxCreditHint": "40013", "RoundTrip": "9000001", "CapabilityMask2": "0x8431", "LinkSpeedExtActive": "25.78125 Gbps",
		"LinkSpeedExtSupported": "14.0625 Gbps or 25.78125 Gbps or 53.125 Gbps", "LinkSpeedExtEnabled": "14.0625 Gbps or 53.125 Gbps",
	}, map[string]*bool{
		"PartEnforceInb": &p.EnforceInbound, "PartEnforceOutb": &p.EnforceOutbound,
		"FilterRawInb": &p.FilterRawInbound, "FilterRawOutb": &p.FilterRawOutbound, "ClientReregister": &p.ClientReregister,
	})
}

func TestLayoutOfCapabilities(t *testing.T) {
	for name, info := range map[string]mad.PortInfo{
		"IsSM": {CapMask: mad.CapIsSM}, "IsNoticeSupported": {CapMask: mad.CapNotice}, "IsTrapSupported": {CapMask: mad.CapTrap},
		"IsSLMappingSupported": {CapMask: mad.CapSLMapping}, "IsSMdisabled": {CapMask: mad.CapSMDisabled},
		"IsSystemImageGUIDsupported": {CapMask: mad.CapSystemImageGUID}, "IsExtendedSpeedsSupported": {CapMask: mad.CapExtendedSpeeds},
		"IsCapabilityMask2Supported": {CapMask: mad.CapHasMask2}, "IsCapabilityMaskNoticeSupported": {CapMask: mad.CapMaskNotice},
		"IsClientRegistrationSupported": {CapMask: mad.CapClientReregister}, "IsMulticastFDBTopSupported": {CapMask: mad.CapMulticastFDBTop},
		"IsLinkWidth2xSupported": {CapMask2: mad.Cap2Width2x}, "IsLinkSpeedHDRSupported": {CapMask2: mad.Cap2HDR},
		"IsLinkSpeedNDRSupported": {CapMask2: mad.Cap2NDR},
	} {
		wantLines(t, script{0: {&info}}.run(t, "smpquery", "-D", "portinfo", "0"), "\t"+name+"\n")
	}
}

func TestLayoutOfPKeys(t *testing.T) {
	var first, second mad.PKeyBlock
	for i := range first {
		first[i], second[i] = ib.PKey(0x8100+i), ib.PKey(0x0200+i)
	}
	output := script{
		0:                      {&mad.NodeInfo{Type: ib.Switch, NumPorts: 8}, &mad.SwitchInfo{PartitionEnforcementCap: 64}},
		mad.PKeyModifier(5, 0): {&first},
		mad.PKeyModifier(5, 1): {&second},
	}.run(t, "smpquery", "-D", "pkeys", "0", "5")
	wantLines(t, output, " 0: 0x8100 0x8101 0x8102 0x8103 0x8104 0x8105 0x8106 0x8107", "56: 0x0218 0x0219 0x021a 0x021b 0x021c 0x021d 0x021e 0x021f")
}

func TestLayoutOfSLToVL(t *testing.T) {
	output := script{
		0:      {&mad.NodeInfo{Type: ib.Switch, NumPorts: 1}},
		0x0001: {&mad.SLToVL{}},
		0x0101: {&mad.SLToVL{15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}},
	}.run(t, "smpquery", "-D", "sl2vl", "0", "1")
	wantLines(t, output, "in  1, out  1: |15|14|13|12|11|10| 9| 8| 7| 6| 5| 4| 3| 2| 1| 0|")
}

func TestLayoutOfVLArbitration(t *testing.T) {
	var low mad.VLArbBlock
	lanes, weights := "VL    : |", "WEIGHT: |"
	for i := range low {
		low[i].VL, low[i].Weight = ib.VL(i%15), uint8(0xff-i)
		lanes += fmt.Sprintf("0x%-2X|", i%15)
		weights += fmt.Sprintf("0x%-2X|", 0xff-i)
	}
	output := script{
		2:         {&mad.PortInfo{VLArbLowCap: 32, VLArbHighCap: 1}},
		1<<16 | 2: {&low},
		3<<16 | 2: {&mad.VLArbBlock{{VL: 9, Weight: 0x77}}},
	}.run(t, "smpquery", "-D", "vlarb", "0", "2")
	wantLines(t, output, "Low priority VL Arbitration Table:\n"+lanes+"\n"+weights, "High priority VL Arbitration Table:\nVL    : |0x9 |\nWEIGHT: |0x77|")
}

func TestLayoutOfGUIDs(t *testing.T) {
	var block mad.GUIDBlock
	for i := range block {
		block[i] = 0x8102030405060700 + ib.GUID(i)
	}
	output := script{0: {&mad.PortInfo{GUIDCap: 16}, &mad.GUIDBlock{}}, 1: {&block}}.run(t, "smpquery", "-D", "guidinfo", "0")
	wantLines(t, output, " 8: 0x8102030405060700 0x8102030405060701", "14: 0x8102030405060706 0x8102030405060707")
}

func scriptedSwitch() []mad.Attribute {
	return []mad.Attribute{
		&mad.NodeInfo{Type: ib.Switch, NumPorts: 20}, &mad.NodeDescription{},
		&mad.SwitchInfo{LinearFDBTop: 1000, MulticastFDBCap: 1024},
	}
}

func TestLayoutOfLinearTable(t *testing.T) {
	var block mad.LinearBlock
	for i := range block {
		block[i] = ib.PortNum(1 + i%19)
	}
	output := script{0: scriptedSwitch(), 3: {&block}}.run(t, "ibroute", "-n", "-D", "0", "192", "255")
	for i, port := range block {
		wantLines(t, output, fmt.Sprintf("0x%04x %03d", 192+i, port))
	}
}

func TestLayoutOfMulticastTable(t *testing.T) {
	output := script{
		0:         scriptedSwitch(),
		2:         {&mad.MulticastBlock{1: 1<<0 | 1<<9, 31: 1 << 15}},
		1<<28 | 2: {&mad.MulticastBlock{1: 1 << 3}},
	}.run(t, "ibroute", "-M", "-D", "0", "0xc040", "0xc05f")
	row := func(mlid string, ports ...int) string {
		cells := []byte(strings.Repeat("  ", 21))
		for _, port := range ports {
			cells[2*port] = 'x'
		}
		return mlid + "      " + string(cells) + "\n"
	}
	wantLines(t, output, row("0xc041", 0, 9, 19), row("0xc05f", 15), "2 valid mlids")
}
