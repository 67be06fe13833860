package store

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"weft/internal/smp/mkey"
)

func TestKeyFilesArePrivateAndReadBack(t *testing.T) {
	d := Dir(t.TempDir())
	keys := mkey.Keys{1: {Key: 1<<64 - 1}, 2: {Key: 5, Next: 6}, 3: {}}
	links := mkey.Links{{GUID: 1, Port: 1}: {GUID: 2, Port: 254}, {GUID: 2, Port: 254}: {GUID: 1, Port: 1}}
	if err := d.write(keyFile, nil, public); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(d.SaveKeys(keys), d.SaveLinks(links)); err != nil {
		t.Fatal(err)
	}
	gotKeys, gotLinks, faults, err := d.LoadKeys()
	if err != nil || len(faults) > 0 || !maps.Equal(gotKeys, keys) || !maps.Equal(gotLinks, links) {
		t.Errorf("read back %v and %v, with %v and %v", gotKeys, gotLinks, faults, err)
	}
	for _, name := range []string{keyFile, linkFile} {
		if info, err := os.Stat(d.path(name)); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestDamagedKeyLineCostsOnlyItselfAndIsNotQuoted(t *testing.T) {
	d := Dir(t.TempDir())
	if err := d.write(keyFile, []byte("\ufeff0x1 0xa\r\n\r\n0x2 0x5ec2e7z\r\n0x5ec2e7\r\n0x1 0x5ec2e7\r\n0x3\t0xb # spare"), private); err != nil {
		t.Fatal(err)
	}
	keys, _, faults, err := d.LoadKeys()
	if err != nil || len(faults) != 3 || !maps.Equal(keys, mkey.Keys{1: {Key: 0xa}, 3: {Key: 0xb}}) {
		t.Fatalf("got %v, with %v and %v", keys, faults, err)
	}
	for _, f := range faults {
		if strings.Contains(f.Text, "5ec2e7") {
			t.Errorf("a key is shown: %s", f.Text)
		}
	}
}

func FuzzParseKeys(f *testing.F) {
	f.Add("0x0002c90300000001 0x00000000000000aa\n\n0x2 0x1 0x2\n")
	f.Fuzz(func(t *testing.T, text string) {
		keys, _ := parseKeys(text)
		if again, problems := parseKeys(string(formatKeys(keys))); len(problems) > 0 || !maps.Equal(keys, again) {
			t.Errorf("%v came back as %v: %v", keys, again, problems)
		}
	})
}

func FuzzParseLinks(f *testing.F) {
	f.Add("0x0002c90300000001:1 0x0002c90300000002:36\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		links, _ := parseLinks(text)
		if again, problems := parseLinks(string(FormatLinks(links))); len(problems) > 0 || !maps.Equal(links, again) {
			t.Errorf("%v came back as %v: %v", links, again, problems)
		}
	})
}
