package snapshot_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/mad"
	"weft/internal/snapshot"
	"weft/test/expect"
)

const small = `weft snapshot 1
taken 2025-01-31T12:00:00Z
by 1.2.3
local 1
device 0 adapter 1 # a comment
link 1 1 2
get 1 01 0010 0 - 0 4830
get 1 04 0012 0 01 silent
device 1 switch 2
link 2 0 1
get 0 01 ff17 4 - c -
end
`

func packed(t *testing.T, text string) []byte {
	s, err := snapshot.Read("small", strings.NewReader(text))
	expect.NoError(t, err)
	var file bytes.Buffer
	expect.NoError(t, s.Write(&file))
	return file.Bytes()
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	want, err := snapshot.Read("small", strings.NewReader(strings.ReplaceAll(small, "\n", "\r\n")))
	expect.NoError(t, err)
	got, err := snapshot.Read("small", bytes.NewReader(packed(t, small)))
	expect.NoError(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	var description mad.NodeDescription
	if answers, silences := got.Count(); answers != 2 || silences != 1 || !got.Devices[0].Get(1, 0, &description) || description.String() != "H0" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatMayHoldAKeyIsNotWritten(t *testing.T) {
	// These are the vendor class's KeyInfo, CongestionKeyInfo, a Notice and a PortInfoRecord.
	keys := "get 0 0a 000f 0 - 0 5ec2e7\nget 0 21 0012 0 - 0 5ec2e7\nget 0 01 0002 0 - 0 5ec2e7\nget 0 03 0012 0 - 0 5ec2e7\nend"
	if !bytes.Equal(packed(t, strings.Replace(small, "end", keys, 1)), packed(t, small)) {
		t.Error("one of them is in the file")
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range [][3]string{
		{"weft snapshot 1", "Switch 36", "not a snapshot"},
		{"snapshot 1", "snapshot 2", "small:1: its format has version 2"},
		{"12:00:00Z", "noon", "small:2: "},
		{"local 1", "local 2", "cannot have been taken on port 2"},
		{"device 1", "device 2", "small:9: expected device 1"},
		{"switch 2", "hub 2", "expected a switch"},
		{"link 2 0 1", "link 3 0 1", `"3" is no number from 0 to 2`},
		{"link 2 0 1", "link 2 7 1", "does not lead to a port that leads back"},
		{"4830", "483", "not up to 64 bytes in hexadecimal"},
		{"4830", strings.Repeat("48", 65), "not up to 64 bytes"},
		{"4830", strings.Repeat("48", 4000), "a line has over 4096 bytes"},
		{"get 0 01", "get 1 01", "a switch answers by port 0"},
		{"by 1.2.3", "get 1 01 0010 0 - silent", "small:3: "},
		{"end\n", "", "cut short"},
		{"end\n", "end\nend\n", "more after the end"},
	} {
		_, err := snapshot.Read("small", strings.NewReader(strings.Replace(small, c[0], c[1], 1)))
		expect.Error(t, err, c[2])
	}
}

func TestNoDamageGoesUnnoticed(t *testing.T) {
	file := packed(t, small)
	for size := range file {
		if _, err := snapshot.Read("small", bytes.NewReader(file[:size])); err == nil {
			t.Errorf("the first %d of %d bytes were taken", size, len(file))
		}
	}
	file[len(file)-6] ^= 1
	_, err := snapshot.Read("small", bytes.NewReader(file))
	expect.Error(t, err, "it is damaged")
}
