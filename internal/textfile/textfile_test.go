package textfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"weft/internal/textfile"
)

func TestSavedFormsReadAlike(t *testing.T) {
	const want = "a é\nb\n"
	for name, saved := range map[string]string{
		"clean":             want,
		"mark":              "\xef\xbb\xbf" + want,
		"joined with marks": "\xef\xbb\xbfa é\n\xef\xbb\xbfb\n",
		"CRLF":              "a é\r\nb\r\n",
		"CR":                "a é\rb\r",
		"captured CRLF":     "a é\r\r\nb\r\r\n",
		"UTF-16LE":          "\xff\xfea\x00 \x00\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE":          "\xfe\xff\x00a\x00 \x00\xe9\x00\n\x00b\x00\n",
	} {
		if got, err := textfile.Decode("f", strings.NewReader(saved), 100); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for saved, want := range map[string]string{
		"12345678901":                   "f: larger than the limit of 10 bytes",
		"abc\nd\x00":                    "f:2: not a text file",
		"\xff\xfea\x00b":                "f: not a text file, or UTF-16 that is cut short",
		"a\x00\n\x00":                   "f:1: not a text file: it holds a NUL byte (is it compressed, or UTF-16 without a byte-order mark?)",
		"\x00a\x00\n":                   "f:1: not a text file: it holds a NUL byte (is it compressed, or UTF-16 without a byte-order mark?)",
		"\xff\xfe\x00\x00a\x00\x00\x00": "f:1: not a text file",
	} {
		if _, err := textfile.Decode("f", strings.NewReader(saved), 10); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", saved, err, want)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	if _, err := textfile.Read(path, 3); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	if _, err := textfile.Read(dir, 3); err == nil || err.Error() != dir+": is a directory" {
		t.Errorf("directory: %v", err)
	}
	if err := os.WriteFile(path, []byte("a\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := textfile.Read(path, 3); got != "a\n" || err != nil {
		t.Errorf("file at the limit: got %q, %v", got, err)
	}
}

func TestOtherEncodingsAreNotGuessed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for saved, want := range map[string]string{
		"a é # c\xe2ble\n": "", "a \ufffd": "", "# \xe9\nc\xe2ble # a\n": ":2: this line is not UTF-8", "a\xa0b": ":1: this line is not UTF-8",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := textfile.Read(path, 100); got != saved || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
		got, err := textfile.ReadUTF8(path, 100)
		if want == "" && (got != saved || err != nil) || want != "" && (err == nil || !strings.HasPrefix(err.Error(), path+want)) {
			t.Errorf("%q as UTF-8: got %q, %v", saved, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("a\r\n\xe9")
	f.Add("\xff\xfea\x00\r\x00")
	f.Fuzz(func(t *testing.T, saved string) {
		text, err := textfile.Decode("f", strings.NewReader(saved), 1<<10)
		if err == nil && (utf8.ValidString(saved) && !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Errorf("got %q", text)
		}
	})
}
