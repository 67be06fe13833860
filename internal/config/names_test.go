package config

import (
	"maps"
	"slices"
	"testing"

	"weft/internal/ib"
)

const someNames = "# map\n0x0002C90300000010 \"core 1 # a\"  # comment\n\t2c90300000020\tleaf 2 # b\n\n0x30\nzz \"x\"\n0x40 c\xe2ble\n# c\xe2ble\n"

func TestNameMap(t *testing.T) {
	names, bad := parseNames(someNames)
	if !maps.Equal(names, map[ib.GUID]string{0x2c90300000010: "core 1 # a", 0x2c90300000020: "leaf 2"}) || !slices.Equal(bad, []int{5, 6, 7}) {
		t.Errorf("%v, %v", names, bad)
	}
}

func FuzzNameMap(f *testing.F) {
	f.Add(someNames)
	f.Fuzz(func(t *testing.T, text string) {
		names, _ := parseNames(text)
		for _, name := range names {
			if name == "" || name != ib.Printable(name) {
				t.Fatalf("%q", name)
			}
		}
	})
}
