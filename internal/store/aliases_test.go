package store

import (
	"maps"
	"os"
	"slices"
	"testing"

	"weft/internal/ib"
)

func TestAliasesAreStoredAndABadLineCostsOnlyItself(t *testing.T) {
	dir, want := Dir(t.TempDir()), map[ib.GUID][]ib.GUID{1: {1, 0, 0xa, 0xb}, 2: {2, 0xc}}
	if err := dir.SaveAliases(want); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(dir.path(aliasFile))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir.path(aliasFile), append(text, "0xa 0x2 3\r\n0xd 0x2 256\n"...), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, faults := dir.LoadAliases(); !maps.EqualFunc(got, want, slices.Equal) || len(faults) != 2 {
		t.Errorf("got %v, with %v", got, faults)
	}
}

func FuzzParseAliases(f *testing.F) {
	f.Add("0xa 0x1 2\n0xb 0x1 255 # more\n0xa 0x2 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		tables, _ := parseAliases(text)
		for port, table := range tables {
			if table[0] != port || len(table) > 256 {
				t.Errorf("%v has %v", port, table)
			}
		}
	})
}
