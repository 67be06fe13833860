package lft

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"weft/internal/ib"
)

const (
	lfts = `Unicast lids [0-4] of switch Lid 4 guid 0x0000000000000010 ('a guid 0x99 '):
0x0002 001 # Channel Adapter portguid 0x0000000000000071: 'portguid 0x5'
0x0003 010 # Channel Adapter portguid 0x0000000000000071: 'portguid 0x5'
0x0004 000 # Switch portguid 0x0000000000000010: 'a guid 0x99 '
4 lids dumped
Unicast lids [0-4] of switch Lid 0 guid 0x0000000000000020 (''):
0x0002 003 # unknown node and type
4 lids dumped
`
	fdbs = `dump_ucast_routes: Switch 0x0000000000000010
LID    : Port : Hops : Optimal
0x0001 : UNREACHABLE
0x0002 : 001  : 01   : yes
0x0003 : 010  : 03   : No 1 hop path possible via port 1!
0x0004 : 000  : 00   : yes
dump_ucast_routes: Switch 0x0000000000000020
LID    : Port : Hops : Optimal
0x0002 : 003  : HOPS UNKNOWN
`
	fts = `$ dump_lfts -a; dump_fts -M
Unicast lids [0x0-0x4] of switch DR path slid 0; dlid 0; 0,1 guid 0x0000000000000010 (a):
  Lid  Out   Destination
       Port     Info 
0x0000 255 : (path #0 - illegal port)
0x0001 255 : (illegal port)
0x0002 001 : (Channel Adapter portguid 0x0000000000000071: 'H0')
0x0003 010 : (path #2 out of 2: portguid 0x0000000000000071)
0x0004 000 : (Switch portguid 0x0000000000000010: 'a')
5 lids dumped 
Unicast lids [0x0-0x4] of switch Lid 5 guid 0x0000000000000020 (b):
0x0002 003 
1 valid lids dumped 

*** WARNING ***: this command has been replaced by dump_fts
Multicast mlids [0xc000-0xc3ff] of switch Lid 5 guid 0x0000000000000020 (b):
     Ports: 0 1 2 3 4 
 MLid
0xc000        x x
1 valid mlids dumped 
`
)

func TestEveryFormReadsAlikeHoweverItWasSaved(t *testing.T) {
	utf16 := func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return encoded
	}
	ends := func(end string) func(string) string {
		return func(s string) string { return strings.ReplaceAll(s, "\n", end) }
	}
	savings := map[string]func(string) string{
		"LF": ends("\n"), "CRLF": ends("\r\n"), "CR": ends("\r"), "capture": ends("\r\r\n"), "indented": ends(" \n\t"),
		"colours": ends("\x1b[0m\n\x1b[1;32m"), "pasted": strings.NewReplacer(" ", "\u00a0").Replace,
		"UTF-16": utf16, "no last newline": strings.TrimSpace,
		"mark": func(s string) string { return "\ufeff" + s },
		"tabs": func(s string) string { return strings.ReplaceAll(s, " ", "\t") },
	}
	for form, text := range map[string]string{"lfts": lfts, "fdbs": fdbs, "fts": fts} {
		want := &Tables{
			Switches: map[ib.GUID][]ib.PortNum{0x10: {255, 255, 1, 10, 0}, 0x20: {255, 255, 3}},
			Owners:   map[ib.LID]ib.GUID{2: 0x71, 3: 0x71, 4: 0x10},
		}
		if form == "fdbs" {
			clear(want.Owners)
		}
		for saving, save := range savings {
			got, err := Read("f", iotest.OneByteReader(strings.NewReader(save(text))))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, %s: %v\n%s", form, saving, err, diff)
			}
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	const heading = "Unicast lids [0-9] of switch Lid 1 guid 0x10 ('a'):\r\n"
	for text, want := range map[string]string{
		"":                                      "f: no unicast forwarding table",
		"\x1f\x8b\x00":                          "f:1: not a text file",
		"Switch: guid 0x10\n0x0004: 00 ff":      "f:2: an entry comes before",
		"Unicast lids [0-9] of switch":          "f:1: a table's heading needs",
		heading + "0xc000 001":                  "f:2: expected a unicast LID",
		heading + "0x0001 256":                  "f:2: expected a port",
		heading + "0x0001 001\r\n0x0001 002":    "f:3: switch 0x0000000000000010 sends LID 0x0001 to port 2",
		heading + "0x0001 001 # portguid 0xz":   "f:2: expected a GUID",
		heading + "SubnGet(LFT) failed on":      "f:2: the tool could not read",
		lfts + "0x0004 001 # portguid 0x11":     "f:9: LID 0x0004 belongs to port 0x0000000000000011",
		lfts[:len(lfts)-len("4 lids dumped\n")]: "f: cut short",
		fdbs + "0x0003 : 01":                    "f:10: expected a port",
		strings.Repeat("x", maxLine):            "f: a line is longer",
	} {
		if _, err := Parse("f", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

type endless struct{ next func() string }

func (e endless) Read(buffer []byte) (int, error) { return copy(buffer, e.next()), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	guid := 0
	for want, r := range map[string]io.Reader{
		"no forwarding table in": endless{func() string { return strings.Repeat("y", 999) + "\n" }},
		"limit of 16384":         endless{func() string { guid++; return fmt.Sprintf("dump_ucast_routes: Switch %#x\n", guid) }},
	} {
		if _, err := Read("f", r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{lfts, fdbs, fts} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tables, err := Parse("f", text)
		if err != nil {
			return
		}
		for guid, row := range tables.Switches {
			if len(row) > int(ib.MaxUnicastLID)+1 || len(row) > 0 && row[0] != ib.NoRoute {
				t.Errorf("switch %v routes a LID that is not unicast", guid)
			}
		}
		for lid, guid := range tables.Owners {
			if !lid.IsUnicast() || guid == 0 {
				t.Errorf("LID %d belongs to %v", lid, guid)
			}
		}
	})
}
