package store

import (
	"maps"
	"os"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/test/expect"
)

func TestGuestsAreStoredInOrderAndABadLineCostsOnlyItself(t *testing.T) {
	dir, want := Dir(t.TempDir()), map[ib.GUID][]ib.GUID{1: {0xc, 0xa, 0xb}, 2: {0xd}}
	if got, faults := dir.LoadGuests(); len(got)+len(faults) > 0 {
		t.Errorf("without a file there are %v, with %v", got, faults)
	}
	expect.NoError(t, dir.SaveGuests(want))
	text, err := os.ReadFile(dir.path(guestFile))
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(dir.path(guestFile), append(text, "0xa 0x2 3\r\n0xe 0x2\n"...), 0o600))
	if got, faults := dir.LoadGuests(); !maps.EqualFunc(got, want, slices.Equal) || len(faults) != 2 {
		t.Errorf("got %v, with %v", got, faults)
	}
}

// The manager's loop waits for this each second while guests come and go.
func TestStoringGuestsAllocatesNothingForEach(t *testing.T) {
	const count = 16000
	dir, guests := Dir(t.TempDir()), map[ib.GUID][]ib.GUID{}
	for i := range ib.GUID(count) {
		guests[1+i/16] = append(guests[1+i/16], 0xfa163e0000000000+i)
	}
	if got := testing.AllocsPerRun(1, func() { expect.NoError(t, dir.SaveGuests(guests)) }); got > count/100 {
		t.Errorf("%v allocations", got)
	}
}

func FuzzParseGuests(f *testing.F) {
	f.Add("0xa 0x1 2\r\n0xb 0x1 2 # more\n0xc 0x1 0\n0xa 0x2 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		guests, _ := parseGuests(text)
		if again, problems := parseGuests(string(formatGuests(guests))); len(problems) > 0 || !maps.EqualFunc(again, guests, slices.Equal) {
			t.Errorf("%v is read back as %v, with %v", guests, again, problems)
		}
	})
}
