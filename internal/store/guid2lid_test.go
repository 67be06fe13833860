package store

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weft/internal/ib"
)

const clean = "0x0002c90300000011 0x0001 0x0001\n\n0x0002c90300000021 0x0004 0x0007\n\n"

var cleanLIDs = map[ib.GUID]ib.LIDRange{0x0002c90300000011: {Base: 1}, 0x0002c90300000021: {Base: 4, LMC: 2}}

func dirWith(t *testing.T, text string) Dir {
	t.Helper()
	dir := Dir(t.TempDir())
	if err := os.WriteFile(dir.path(lidFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestSaveMakesTheFolderAndOpenSMsFormat(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "new", "folder"))
	if lids, faults, err := dir.LoadLIDs(); len(lids) != 0 || faults != nil || err != nil {
		t.Fatal(lids, faults, err)
	}
	if err := dir.SaveLIDs(cleanLIDs); err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(dir.path(lidFile)); err != nil || string(text) != clean {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestLoadsFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		clean,
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"# ours\n  0x0002C90300000011\t1 1 # login\n0002c90300000021 4 7",
	} {
		if lids, faults, err := dirWith(t, text).LoadLIDs(); !maps.Equal(lids, cleanLIDs) || faults != nil || err != nil {
			t.Errorf("%q: %v %v %v", text, lids, faults, err)
		}
	}
}

func TestABadLineCostsOnlyItselfAndIsKept(t *testing.T) {
	for line, cause := range map[string]string{
		"0x99 0x0009":                "expected a port GUID",
		"node7 9 9":                  "is not a GUID",
		"0x99 0 0":                   "not an aligned range",
		"0x99 9 10":                  "not an aligned range",
		"0x99 8 10":                  "not an aligned range",
		"0x99 9 8":                   "not an aligned range",
		"0x99 0xc000 0xc000":         "not an aligned range",
		"0x0002c90300000011 0x9 0x9": "earlier line",
	} {
		dir := dirWith(t, clean+line)
		lids, faults, err := dir.LoadLIDs()
		if err != nil || !maps.Equal(lids, cleanLIDs) || len(faults) != 1 {
			t.Fatalf("%q: %v %v %v", line, lids, faults, err)
		}
		if text := faults[0].Text; !strings.Contains(text, "guid2lid:5: ") || !strings.Contains(text, cause) {
			t.Errorf("%q: %s", line, text)
		}
		if kept, err := os.ReadFile(dir.path(lidFile + ".damaged")); err != nil || string(kept) != clean+line {
			t.Errorf("the copy holds %q: %v", kept, err)
		}
	}
}

func TestABinaryFileIsRefused(t *testing.T) {
	if _, _, err := dirWith(t, "\x7fELF\x02\x01\x01\x00\x00\x00\x00").LoadLIDs(); err == nil || !strings.Contains(err.Error(), "move it away") {
		t.Error(err)
	}
}

func FuzzParseLIDs(f *testing.F) {
	f.Add(clean)
	f.Add("1 0xbf80 0xbfff\n2 5 4")
	f.Fuzz(func(t *testing.T, text string) {
		lids, _ := parseLIDs(text)
		if again, problems := parseLIDs(string(FormatLIDs(lids))); problems != nil || !maps.Equal(lids, again) {
			t.Errorf("%v became %v: %v", lids, again, problems)
		}
	})
}
