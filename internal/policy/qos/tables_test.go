package qos_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"weft/internal/mad"
	"weft/internal/policy/qos"
)

func TestDefaultTablesAreThoseOfOpenSMsManual(t *testing.T) {
	high, _ := qos.ParseArbitration("0:4,1:0,2:0,3:0,4:0,5:0,6:0,7:0,8:0,9:0,10:0,11:0,12:0,13:0,14:0")
	low, _ := qos.ParseArbitration("0:0,1:4,2:4,3:4,4:4,5:4,6:4,7:4,8:4,9:4,10:4,11:4,12:4,13:4,14:4")
	lanes, _ := qos.ParseSLToVL("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7")
	want := qos.Tables{MaxVLs: 15, High: high, Low: low, SLToVL: lanes}
	if got := (qos.Tables{HighLimit: -1}).Or(qos.DefaultTables()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	own := qos.Tables{MaxVLs: 2, High: low, Low: high, SLToVL: &mad.SLToVL{}}
	if want.HighLimit = 9; !reflect.DeepEqual(own.Or(want), own) {
		t.Errorf("got %+v", own.Or(want))
	}
}

func TestShortLists(t *testing.T) {
	if got, err := qos.ParseSLToVL("1, 0xf,2,"); err != nil || *got != (mad.SLToVL{1, 15, 2}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := qos.ParseArbitration("14:255, 0 : 0x10"); err != nil || !slices.Equal(got, []mad.VLWeight{{VL: 14, Weight: 255}, {Weight: 16}}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadTables(t *testing.T) {
	for _, text := range []string{"", "15:1", "0:256", "0", "0:1,,1:1", "0:1 1:1", strings.Repeat("0:1,", 65)} {
		if _, err := qos.ParseArbitration(text); err == nil || !strings.Contains(err.Error(), "expected") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	for _, text := range []string{"", "16", "-1", "0 1", strings.Repeat("0,", 17)} {
		if _, err := qos.ParseSLToVL(text); err == nil || !strings.Contains(err.Error(), "expected") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzTables(f *testing.F) {
	f.Add("0:4,1:0x10")
	f.Add("0,1,15")
	f.Fuzz(func(t *testing.T, text string) {
		if table, _ := qos.ParseArbitration(text); len(table) > 64 || slices.ContainsFunc(table, func(w mad.VLWeight) bool { return w.VL > 14 }) {
			t.Errorf("got %v", table)
		}
		if table, err := qos.ParseSLToVL(text); err == nil && slices.Max(table[:]) > 15 {
			t.Errorf("got %v", table)
		}
	})
}
