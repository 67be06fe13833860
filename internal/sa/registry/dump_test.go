package registry_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"weft/internal/mad"
	"weft/internal/sa/registry"
)

const (
	groupLine = "MC Group 0xc000  (well known): mgid=0xff12401bffff0000:0x00000000ffffffff port_gid=0x0000000000000000:0x0000000000000000" +
		" qkey=0x00000b1b mlid=0xc000 mtu=0x84 tclass=0x00 pkey=0xffff rate=0x83 pkt_life=0x92 sl_flow_hop=0x00000000 scope_state=0x21 proxy_join=0x0"
	memberLine = "mcm_port: port_gid=0xfe80000000000000:0x0000000000100001 scope_state=0x21 proxy_join=0x0"
	cleanDump  = groupLine + "\n\n" + memberLine + "\n\n"
)

func TestUntidyDumpsReadLikeCleanOnes(t *testing.T) {
	for name, text := range map[string]string{
		"clean":        cleanDump,
		"no last end":  strings.TrimSpace(cleanDump),
		"tabs":         strings.ReplaceAll(cleanDump, " ", "\t"),
		"indented":     "  " + groupLine + "  \n\t" + memberLine,
		"comments":     "# é\n" + groupLine + " # mtu=0x85\n" + memberLine,
		"more fields":  groupLine + " vendor=7\n" + memberLine,
		"capital hex":  strings.ReplaceAll(cleanDump, "0xff", "0XFF"),
		"short number": strings.ReplaceAll(cleanDump, "0x00000b1b", "0xb1b"),
	} {
		d, faults, err := registry.Parse("f", text)
		if err != nil || len(faults) > 0 || string(d.Format()) != cleanDump {
			t.Errorf("%s: %v %v %+v", name, err, faults, d)
		}
	}
}

func TestDamagedDumps(t *testing.T) {
	for text, want := range map[string]string{
		memberLine:                          `f:1:1: a member of no group: expected "MC Group" first`,
		groupLine + "\n" + memberLine[:56]:  "f:2:57: expected scope_state=",
		groupLine + "\n" + memberLine[:37]:  "f:2:20: port_gid: expected two hexadecimal numbers with a colon between them",
		groupLine + "\n" + memberLine + "g": "f:2:86: proxy_join: expected 0x and a hexadecimal number of up to 8 bits",
		groupLine + memberLine:              `f:1:271: "port_gid" is given twice: expected one record on a line`,
		"Service Record: name='x":           "f:1:22: the name has no closing quote",
		"\n 0x1 0x2 0x2":                    `f:2:2: expected "MC Group", "mcm_port:", "Service Record:", "InformInfo Record:" or "GUIDInfo Record:"`,

		strings.Replace(groupLine, "mtu=0x84", "mtu=0x184", 1): "f:1:154: mtu: expected 0x and a hexadecimal number of up to 8 bits",
	} {
		if _, _, err := registry.Parse("f", text); err == nil || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
	d, faults, err := registry.Parse("f", cleanDump+"Other: 1\nOther: 2\n")
	if err != nil || len(d.Groups) != 1 || len(faults) != 1 || !strings.HasPrefix(faults[0].Text, "f:5:1: ") {
		t.Errorf("with lines of another kind: %v, %v", faults, err)
	}
}

func TestAnyServiceSurvivesADumpOnOneLine(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", " ", "#", "'", `"`, "\n", "\r", "\x00", "\xff", "\u2028", "\ufeff", "' data8=0x1", " key=0x1", "0123456789abcdef"})
	rapid.Check(t, func(t *rapid.T) {
		service := &registry.Service{Since: time.Unix(1e9, 0), Period: rapid.Uint32().Draw(t, "period")}
		wire := rapid.SliceOfN(rapid.Byte(), 176, 176).Draw(t, "record")
		clear(wire[26:28])
		clear(wire[48:112])
		copy(wire[48:112], strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "name"), ""))
		if err := mad.Decode(&service.Record, wire); err != nil {
			t.Fatal(err)
		}
		text := (&registry.Dump{Services: []*registry.Service{service}}).Format()
		// OpenSM reads lines of up to 1,022 bytes.
		if line := bytes.TrimSpace(text); len(line) > 1000 || bytes.ContainsAny(line, "\r\n\x00\ufeff") || bytes.Count(line, []byte("'")) != 2 {
			t.Fatalf("the line is %q", line)
		}
		if d, _, err := registry.Parse("f", string(text)); err != nil || *d.Services[0] != *service {
			t.Fatalf("%q reads as %+v, %v", text, d, err)
		}
	})
}
