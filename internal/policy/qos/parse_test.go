package qos_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/qos"
	"weft/internal/textfile"
)

const (
	byDefault = "\nqos-ulps default: 0 end-qos-ulps"
	setup     = `qos-setup vlarb-tables vlarb-scope
group: a, b
across: c
vlarb-high: 0:255, 1:127
vlarb-low: 8:1
vl-high-limit: 10
end-vlarb-scope end-vlarb-tables sl2vl-tables sl2vl-scope
across-to: a
from: *
to: 1, 3-4
sl2vl-table: 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7
end-sl2vl-scope end-sl2vl-tables end-qos-setup`
)

// Each of these puts its text on line 2.
func group(text string) string {
	return "port-groups port-group name: g\n" + text + "\nend-port-group end-port-groups" + byDefault
}

func level(text string) string {
	return "qos-levels qos-level name: l\n" + text + "\nend-qos-level end-qos-levels" + byDefault
}

func rule(text string) string {
	return "qos-match-rules qos-match-rule\n" + text + "\nend-qos-match-rule end-qos-match-rules " + level("sl: 1")
}

func ulp(text string) string { return "qos-ulps\n" + text + "\nend-qos-ulps" + byDefault }

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"qos-level":                            `f:1:1: expected "port-groups", "qos-setup", "qos-levels", "qos-match-rules" or "qos-ulps", found "qos-level"`,
		"qos-levels\n":                         `f:2:1: expected "qos-level" or "end-qos-levels", found the end of the file`,
		"qos-ulps ipoib: 1 end-qos-ulps\n":     `f:1:31: expected a qos-level with "name: default"`,
		group("name: h"):                       `f:2:1: expected only one "name:" in a port-group`,
		group("port-guid 5"):                   `f:2:11: expected ':', found "5"`,
		group("port-guid: 5 6"):                `f:2:14: expected "name:", "use:", `,
		group("port-guid: 0x2c9g"):             `f:2:12: expected a port GUID, found "0x2c9g"`,
		group("port-guid: 5,"):                 `f:3:1: expected a port GUID`,
		group("port-name: é/P1, b/1"):          `f:2:18: expected a node's description and a port`,
		group("port-name: a/P0"):               `f:2:12: expected a node's description and a port`,
		group(`port-name: "a/P1`):              `f:2:12: expected a closing '"'`,
		group("partition:"):                    `f:3:1: expected the name of a partition, found "end-port-group"`,
		group("pkey: 0x18001"):                 `f:2:7: expected a P_Key`,
		group("node-type: HCA"):                `f:2:12: expected CA, SWITCH`,
		level(""):                              `f:1:12: expected "sl:" in this qos-level`,
		level("sl: 16"):                        `f:2:5: expected an SL from 0 to 15`,
		level("mtu-limit: 2048"):               `f:2:12: expected a code from 1`,
		level("rate-limit: 259"):               `f:2:13: expected a rate's code`,
		level("packet-life: 64"):               `f:2:14: expected a time code`,
		rule("qos-level-name: m"):              `f:2:17: expected the name of a qos-level, found "m"`,
		rule("source: g\nqos-level-name: l"):   `f:2:9: expected the name of a port-group, found "g"`,
		rule("qos-class: 1"):                   `f:1:17: expected "qos-level-name:" in this qos-match-rule`,
		ulp("lustre: 1"):                       `f:2:1: expected default, sdp`,
		ulp("srp: 1"):                          `f:2:4: expected ','`,
		ulp("sdp, port-num 65536: 1"):          `f:2:15: expected a port number`,
		ulp("any, port-guid 5: 1"):             `f:2:6: expected service-id`,
		strings.Replace(setup, ",14,7", "", 1): `f:11:1: expected 16 VLs`,
	} {
		policy, warnings, err := qos.Parse("f", text, partitions(t))
		if policy != nil || warnings != nil || err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		setup + byDefault:                     `f:1:1: qos-setup has no effect`,
		level("path-bits: 2,4-8\nsl: 1"):      `f:2:1: path-bits has no effect`,
		level("sl: 1") + " " + level("sl: 2"): `f:4:61: this qos-level is ignored`,
		group("") + " " + group(""):           `f:4:63: this port-group is ignored`,
		group("partition: web, Web"):          `f:2:17: no partition is called "Web"`,
		group("pkey: 2, 0x8009"):              `f:2:10: no partition has P_Key 0x0009`,
		rule("pkey: 1-5 qos-level-name: l"):   `f:2:7: 3 of the P_Keys from 0x0001 to 0x0005 are no partition's`,
		ulp("ipoib, pkey 9: 1"):               `f:2:13: no partition has P_Key 0x0009`,
	} {
		if _, got := parse(t, text); len(got) != 1 || got[0].Code != fault.QoSFile || !strings.HasPrefix(got[0].Text, want) {
			t.Errorf("%q:\n got %v\nwant %s", text, got, want)
		}
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	want, _ := parse(t, whole)
	for name, saved := range map[string]string{
		"mark and CRLF": "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"),
		"comments":      strings.ReplaceAll(whole, "\n", " # Zürich, 計算: \"end-qos-ulps\n") + "# no line end",
		"blanks":        strings.NewReplacer("\n", " \n\t", ":", "\u00a0:\t", "-0x", " - 0x").Replace(whole),
	} {
		text, err := textfile.Decode("f", strings.NewReader(saved), 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		if got, warnings := parse(t, text); !reflect.DeepEqual(got, want) || warnings != nil {
			t.Errorf("%s: got %+v, %v", name, got, warnings)
		}
	}
}

func TestALongLineOfRanges(t *testing.T) {
	const count, space = 50_000, 400_000
	rng := rand.New(rand.NewPCG(1, 2))
	named := make([]bool, space+4)
	ranges := make([]string, count)
	for i := range ranges {
		first := rng.IntN(space)
		last := first + rng.IntN(4)
		for ranges[i] = fmt.Sprintf("%#x-%d", first, last); first <= last; first++ {
			named[first] = true
		}
	}
	policy, _ := parse(t, group("port-guid: "+strings.Join(ranges, ",")))
	for guid, want := range named {
		if policy.Groups[0].Has(&qos.Port{GUID: ib.GUID(guid)}) != want {
			t.Fatalf("GUID %d: want %v", guid, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(whole)
	f.Add(setup + byDefault)
	known, placed := partitions(f), regexp.MustCompile(`^f:\d+:\d+: expected`)
	f.Fuzz(func(t *testing.T, text string) {
		policy, _, err := qos.Parse("f", text, known)
		if err != nil && (policy != nil || !placed.MatchString(err.Error())) {
			t.Fatalf("got %v, %v", policy, err)
		}
		if policy == nil {
			return
		}
		policy.OverrideSLs(known)
		if level := policy.LevelFor(&qos.Request{Source: &qos.Port{GUID: 0x10}, PKey: 1, HasPKey: true}); level.SL > 15 {
			t.Errorf("got %+v", level)
		}
	})
}
