package textfile_test

import (
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/textfile"
)

func TestPlaceCountsCharacters(t *testing.T) {
	const text = "a\né b\n"
	file := textfile.NewFile("f", text)
	for at, want := range map[int]string{0: "f:1:1", 1: "f:1:2", 2: "f:2:1", strings.Index(text, "b"): "f:2:3", len(text): "f:3:1"} {
		if got := file.Place(at); got != want {
			t.Errorf("%d: got %s, want %s", at, got, want)
		}
	}
}

func TestWarningsAreBounded(t *testing.T) {
	file := textfile.NewFile("f", "")
	for range 150 {
		file.Warn(fault.QoSOff, 0, "no")
	}
	if got := file.Warnings(fault.QoSFile); len(got) != 101 || got[100] != (fault.Fault{Code: fault.QoSFile, Text: "f: and 50 more warnings"}) {
		t.Errorf("got %d, ending with %v", len(got), got[len(got)-1])
	}
}

func TestQuote(t *testing.T) {
	if got := textfile.Quote("é\x1b\u200b"); got != `"é\x1b\u200b"` {
		t.Errorf("got %s", got)
	}
	if got := textfile.Quote(strings.Repeat("é", 61)); got != `"`+strings.Repeat("é", 60)+`"...` {
		t.Errorf("got %s", got)
	}
}

func TestNumber(t *testing.T) {
	for text, want := range map[string]uint64{"0": 0, "10": 10, "010": 8, "0x1F": 31, "0XffffFFFFffffFFFF": 1<<64 - 1} {
		if got, ok := textfile.Number(text); !ok || got != want {
			t.Errorf("%s: got %d, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "0x", "08", "-1", "1_0", "0b1", "ff", " 1", "0x10000000000000000"} {
		if _, ok := textfile.Number(text); ok {
			t.Errorf("%q is taken", text)
		}
	}
}
