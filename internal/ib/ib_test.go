package ib_test

import (
	"testing"

	"weft/internal/ib"
)

func TestRateOf(t *testing.T) {
	for _, c := range []struct {
		width ib.Width
		speed ib.Speed
		want  ib.Rate
	}{
		{ib.Width1x, ib.SDR, 2}, {ib.Width4x, ib.SDR, 3}, {ib.Width12x, ib.SDR, 4}, {ib.Width2x, ib.SDR, 5},
		{ib.Width4x, ib.QDR, 7}, {ib.Width4x, ib.FDR10, 7}, {ib.Width2x, ib.FDR, 19}, {ib.Width4x, ib.FDR, 12},
		{ib.Width4x, ib.EDR, 16}, {ib.Width2x, ib.HDR, 16}, {ib.Width4x, ib.HDR, 17}, {ib.Width4x, ib.NDR, 21},
		{ib.Width4x, ib.XDR, 23}, {ib.Width12x, ib.XDR, 26},
		{0, ib.HDR, 2}, {ib.Width4x | ib.Width1x, ib.HDR, 2}, {ib.Width4x, 0, 2}, {ib.Width4x, 200, 2},
	} {
		if got := ib.RateOf(c.width, c.speed); got != c.want {
			t.Errorf("%v %v has code %d, want %d", c.width, c.speed, got, c.want)
		}
	}
}

func TestRatesCompareBySpeedNotByCode(t *testing.T) {
	const gb50, gb200 ib.Rate = 20, 17
	if gb200.Slower(gb50) != gb50 || gb50.Slower(gb200) != gb50 {
		t.Error("200 Gb/s counts as slower than 50")
	}
}

func TestMayTalk(t *testing.T) {
	for _, c := range []struct {
		a, b       ib.PKey
		same, talk bool
	}{
		{0x82b4, 0x82b4, true, true}, {0x82b4, 0x02b4, true, true}, {0x02b4, 0x82b4, true, true},
		{0x02b4, 0x02b4, true, false}, {0x82b4, 0x82b5, false, false}, {0x8000, 0x8000, false, false}, {0, 0x8000, false, false},
	} {
		if same, talk := c.a.SamePartition(c.b), c.a.MayTalk(c.b); same != c.same || talk != c.talk {
			t.Errorf("%v and %v: same partition %v, may talk %v", c.a, c.b, same, talk)
		}
	}
}

func TestLIDRangeIsValid(t *testing.T) {
	for r, want := range map[ib.LIDRange]bool{
		{1, 0}: true, {4, 2}: true, {0xbf80, 7}: true, {0xbfff, 0}: true,
		{0, 0}: false, {6, 2}: false, {0xc000, 0}: false, {0xffff, 0}: false, {256, 8}: false,
	} {
		if r.IsValid() != want {
			t.Errorf("%+v: valid is %v", r, !want)
		}
	}
}

func TestPrintable(t *testing.T) {
	if got, want := ib.Printable("né \x1b[2J\n\xff\u202e"), "né \ufffd[2J\ufffd\ufffd\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
