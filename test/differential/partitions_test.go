package differential_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weft/test/expect"
	"weft/test/rig"
)

const everyKind = `
Default=0x7fff, ipoib: ALL, ALL_SWITCHES=full, SELF=full;
cas=0x10: ALL_CAS=full;
routers=0x11: ALL_ROUTERS=full, 0x201;
switches=0x12: ALL_SWITCHES, SELF=full;
mixed=0x8013: 0x201=full, 0x301=limited, 0x502=full, 0x2000=limi;
`

const bothKeys = `
Default=0x7fff: ALL=full, 0x301=both, SELF=both;
one=0x1: 0x201=both, 0x301=full, 0x401;
two=0x2, defmember=both: 0x201, 0x401=limited, 0x701, 0x1000;
`

// manyKeys puts one port in that many partitions besides the default one.
func manyKeys(guid string, count int) string {
	text := "Default=0x7fff: ALL=full;\n"
	for key := 1; key <= count; key++ {
		text += fmt.Sprintf("p%d=%#x: %s=full;\n", key, key, guid)
	}
	return text
}

func TestPartitionTables(t *testing.T) {
	t.Parallel()
	runTableCases(t, onBoth([]tableCase{
		{name: "no file"},
		{name: "every kind of member", setup: setup{partitions: everyKind}},
		{name: "no default partition", setup: setup{partitions: "only=0x5: 0x201=full, 0x401;\n"}},
		{name: "default for some", setup: setup{partitions: "Default=0x7fff: 0x201=full;\n"}},
		{name: "defmember", setup: setup{partitions: `
			Default=0x7fff, defmember=full: ALL, 0x301=limited;
			a=0x1, defmember=full: 0x201, 0x301=limited, ALL_ROUTERS;
			b=0x2, defmember=limited: 0x201, 0x301=full;
			a=0x1: 0x401;
`}},
		{name: "indx0", setup: setup{partitions: `
			Default=0x7fff: ALL=full;
			a=0x1: ALL_CAS=full;
			b=0x2, indx0: 0x201=full, 0x301, 0x2000;
			c=0x3, indx0: 0x301=full, 0x401=full;
			c=0x3: 0x401=full, 0x501;
`}},
		{name: "both without -W", setup: setup{partitions: bothKeys}},
		{name: "both with -W", setup: setup{partitions: bothKeys, flags: []string{"-W"}}},
		{name: "indx0 with -W", setup: setup{flags: []string{"-W"}, partitions: `
			Default=0x7fff: ALL=full;
			a=0x1, indx0: 0x201=both, 0x301=full, 0x401=limited;
`}},
		{name: "split definitions", setup: setup{partitions: `
			Default=0x7fff: ALL=full;
			a=0x1: 0x201=full, 0x301=full;
			b = 0x2 :
				0x201 = full ,  # a comment
				0x301
				0x401=full;
			a=0x8001: 0x301=limited, 0x401; b: 0x501=full;
			other=0x1: ALL_ROUTERS;
			c=0x3: 0x201=full, ALL=limited, 0x301=full;
`}},
		{name: "generated keys", setup: setup{partitions: `
			Default=0x7fff: ALL=full;
			given=0x2: 0x201=full;
			first: 0x201=full, 0x301;
			second: 0x301=full;
			first: 0x401;
			0x44: 0x401=full;
			=0x45: 0x501;
`}},
		{name: "keys over 0xff", setup: setup{partitions: `
			Default=0xffff: ALL=full;
			a=0x100: ALL_CAS=full;
			b=0x1: ALL_CAS;
			c=0x7ffe: ALL=full;
			d=0x8201: ALL;
			e=0x12ff: ALL_CAS=full;
			f=0xff: ALL_CAS=full;
			g=4660: ALL_CAS=full;
`}},
		{name: "31 keys", setup: setup{partitions: manyKeys("0x201", 30)}},
	}))
}

func TestPartitionDifferences(t *testing.T) {
	t.Parallel()
	runTableCases(t, []tableCase{
		{name: "a semicolon on its own line", setup: setup{partitions: "Default=0x7fff: ALL=full;\na=0x1:\n0x201=full\n;\n"}, differs: []tableDifference{
			{loneSemicolon, "A[1] P_Keys", "ffff", "ffff 8001"},
			{loneSemicolon, "S1[2] P_Keys", "ffff", "ffff 8001"},
		}},
		{name: "an empty membership", setup: setup{partitions: "Default=0x7fff: ALL=full;\na=0x1: 0x201=;\n"}, differs: []tableDifference{
			{emptyMembership, "A[1] P_Keys", "ffff 8001", "ffff 0001"},
			{emptyMembership, "S1[2] P_Keys", "ffff 8001", "ffff 0001"},
		}},
		{name: "a limited manager", setup: setup{partitions: "Default=0x7fff: ALL=full, SELF=limited;\n"}, differs: []tableDifference{
			{limitedManager, "M[1] P_Keys", "7fff", "ffff"},
			{limitedManager, "S1[1] P_Keys", "7fff", "ffff"},
		}},
		{name: "a limited member with -W", setup: setup{partitions: "Default=0x7fff: ALL=full, 0x201=limited;\n", flags: []string{"-W"}}, differs: []tableDifference{
			{emptyIndex0, "A[1] P_Keys", "0000 7fff", "7fff"},
		}},
	})
}

// OpenSM answers a syntax error by making every port a full member.
func TestSyntaxError(t *testing.T) {
	t.Parallel()
	s := setup{partitions: "Default=0x7fff: ALL=limited, SELF=full;\nsecret=0x1 0x201;\n"}
	opensm, weft := s.newSite(t, (*rig.Host).OpenSM, s.args(t)), s.newSite(t, (*rig.Host).Weft, s.args(t))
	opensm.manager.WaitLog("SUBNET UP")
	if keys := opensm.tables()["A[1] P_Keys"]; keys != "ffff" {
		t.Errorf("%s: OpenSM gave %s", syntaxError, keys)
	}
	if weft.manager.Wait() == nil || !strings.Contains(weft.manager.Tail(), "file:2:") {
		t.Errorf("%s: weft did not refuse the file:\n%s", syntaxError, weft.manager.Tail())
	}
}

func TestFullPartitionTables(t *testing.T) {
	t.Parallel()
	stillEnforced := []tableDifference{{fullSwitchPort, "S1[2] settings", "in=false out=false vls=8 high=0", "in=true out=true vls=8 high=0"}}
	runTableCases(t, []tableCase{
		{name: "32 keys behind a port with 32", setup: setup{partitions: manyKeys("0x201", 31), hardware: plainHardware}, differs: stillEnforced},
		{name: "41 keys on ibsim", setup: setup{partitions: manyKeys("0x201", 40)}},
		{name: "41 keys behind a port with 32", setup: setup{partitions: manyKeys("0x201", 40), hardware: plainHardware}, differs: stillEnforced},
		{name: "11 keys in a table of 8", setup: setup{partitions: manyKeys("0x2000", 10), hardware: plainHardware}},
	})
}

func TestEnforcement(t *testing.T) {
	t.Parallel()
	var cases []tableCase
	for _, which := range []string{"both", "in", "out", "off"} {
		cases = append(cases, tableCase{name: which, setup: setup{partitions: everyKind, flags: []string{"-Z", which}, hardware: plainHardware}})
	}
	runTableCases(t, append(cases,
		tableCase{name: "-N", setup: setup{partitions: everyKind, flags: []string{"-N"}, hardware: plainHardware}},
		tableCase{name: "option", setup: setup{partitions: everyKind, options: "part_enforce out\n", hardware: plainHardware}},
	))
}

// randomPartitions is a file with few enough keys to fit every port.
// Its last line steers clear of limitedManager and emptyIndex0.
func randomPartitions(r *rand.Rand, allowBoth bool) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var text strings.Builder
	for range 2 + r.IntN(8) {
		text.WriteString(pick("Default=0x7fff", "a=0x1", "b=0x8102", "c=0x201"))
		text.WriteString(pick("", "", ", indx0") + pick("", "", ", defmember=full", ", defmember=both") + ":")
		var members []string
		for range 1 + r.IntN(5) {
			guid := ends[r.IntN(len(ends))].guid.String()
			members = append(members, pick(guid, guid, guid, pick("ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF"))+pick("", "=full", "=limited", "=both"))
		}
		text.WriteString(strings.Join(members, ", ") + ";\n")
	}
	if allowBoth {
		return text.String() + "Default=0x7fff: ALL=" + pick("full", "both") + ";\n"
	}
	return text.String() + "Default=0x7fff: SELF=full;\n"
}

func TestRandomPartitionFiles(t *testing.T) {
	t.Parallel()
	var cases []tableCase
	for seed := range uint64(12) {
		c := tableCase{name: fmt.Sprint("seed ", seed), setup: setup{partitions: randomPartitions(rand.New(rand.NewPCG(seed, 0)), seed%2 == 1)}}
		if seed%2 == 1 {
			c.flags = []string{"-W"}
		}
		cases = append(cases, c)
	}
	runTableCases(t, cases)
}

func TestSampleFiles(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(rig.Samples(t), "config", name))
		expect.NoError(t, err)
		return string(text)
	}
	runTableCases(t, onBoth([]tableCase{
		{name: "five partitions", setup: setup{partitions: read("partitions-five.conf")}},
		{name: "spaces", setup: setup{partitions: read("partitions-spaces.conf")}},
		{name: "arbitration", setup: setup{options: read("opensm-vlarb.conf"), flags: []string{"-Q"}}},
	}))
}
