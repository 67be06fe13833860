package inputs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestListsAsPeopleWriteThem(t *testing.T) {
	const text = "# roots\n\n  0x0002c90300000010\n0X2C90300000010#x\n0002c90300000010\tspine 1\n0002:c903:0000:0010\n783964675506192 12"
	file, err := Parse("f", text, Nodes)
	if err != nil || len(file.Entries) != 5 || len(file.Positions()) != 1 || file.Entries[0].GUID != 0x2c90300000010 || file.Entries[0].Line != 3 {
		t.Errorf("%+v %v", file, err)
	}
	for format, want := range map[Format]string{PortWeights: "[16 3]", PortOrders: "[16 3]"} {
		if file, err := Parse("f", "0x1 0x10 3 # uplink", format); err != nil || fmt.Sprint(file.Entries[0].Values) != want {
			t.Errorf("%+v %v", file, err)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, c := range []struct {
		format     Format
		text, want string
	}{
		{Nodes, "0x1\nspine1", `f:2: expected a GUID such as 0x0002c90300001234, not "spine1"`},
		{Nodes, "0x1,0x2", "f:1: expected a GUID"},
		{Ports, "0x1 0x2", "one GUID on each line"},
		{Ports, "0x10002c90300000010", "expected a GUID"},
		{SwitchIDs, "0x1", "expected an ID, and the line ends"},
		{SwitchPorts, "0x1 0", "expected a port from 1 to 254"},
		{SwitchPorts, "0x1 1 2", `expected the end of the line, not "2"`},
		{PortWeights, "0x1 1 256", "expected a weight from 1 to 255"},
		{PortOrders, "0x1", "expected a port"},
		{PortOrders, "0x1 2 1 2", "port 2 is listed twice"},
	} {
		if _, err := Parse("f", c.text, c.format); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
	for text, want := range map[string]string{
		"":                                "f: has no hop counts",
		"0x0001: 00":                      "f:1: expected Switch: guid",
		"Switch: guid 0x1\n0xc000: 00":    "f:2: expected a LID",
		"Switch: guid 0x1\n0x0001: 00 1g": "f:2: expected a hop count from 00 to ff",
	} {
		if _, err := ParseMatrix("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0x1 2 3 # x\n")
	f.Add("Switch: guid 0x1\n0x0001: 00 ff 01 # portguid 0x2\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []Format{SwitchPorts, PortWeights, PortOrders} {
			file, _ := Parse("f", text, format)
			for _, entry := range file.All() {
				if len(entry.Values) == 0 || slices.Min(entry.Values) == 0 || slices.Max(entry.Values) > 255 {
					t.Errorf("accepted %+v", entry)
				}
			}
		}
		if m, err := ParseMatrix("f", text); err == nil && m.Best(1, 1).Has(255) {
			t.Error("accepted port 255")
		}
	})
}
