package simwire

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"weft/internal/mad"
)

func FuzzParseControl(f *testing.F) {
	f.Add((&Control{Op: OpConnect, Payload: Connect{ID: 7, QP: 1, IsSM: true, Node: "H1"}.Payload()}).Marshal())
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, b []byte) {
		c, err := ParseControl(b)
		if err != nil {
			if !errors.Is(err, ErrGarbled) {
				t.Fatal(err)
			}
			return
		}
		if again, err := ParseControl(c.Marshal()); err != nil || again != c {
			t.Errorf("%+v came back as %+v, %v", c, again, err)
		}
		request := c.Payload.Connect()
		if payload := request.Payload(); payload.Connect() != request {
			t.Errorf("%+v came back as %+v", request, payload.Connect())
		}
	})
}

func FuzzParseData(f *testing.F) {
	var b [DataSize]byte
	(&Data{DLID: 1, SLID: 2, DQP: 1, Undelivered: true, MAD: make([]byte, 120)}).Encode(&b)
	f.Add(b[:])
	f.Add(append(b[:], bytes.Repeat([]byte{7}, globalSize)...))
	f.Add(bytes.Repeat([]byte{0xff}, DataSize))
	f.Fuzz(func(t *testing.T, b []byte) {
		d, err := ParseData(b)
		if err != nil {
			if !errors.Is(err, ErrGarbled) {
				t.Fatal(err)
			}
			return
		}
		var out [DataSize]byte
		d.Encode(&out)
		encoded := out[:]
		if d.HasGlobal {
			encoded = appendGlobal(encoded, &d.Global)
		}
		again, err := ParseData(encoded)
		if diff := cmp.Diff(d, again); err != nil || diff != "" {
			t.Error(err, diff)
		}
	})
}

func TestTableKeepsTheWholeRecordsThatFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.IntRange(1, 40).Draw(t, "words")
		records := rapid.IntRange(0, 50).Draw(t, "records")
		header := mad.SAHeader{
			Header: mad.Header{Class: mad.ClassSA}, RMPP: mad.RMPP{Flags: mad.RMPPActive}, RecordWords: uint16(words),
		}
		packet := fit(append(mad.Marshal(&header), make([]byte, 8*words*records)...))
		markWhole(packet)

		size := 8 * words * min(records, 21/words)
		if words > 21 && words <= 25 {
			size = 8 * words * min(records, 1)
		}
		if len(packet) != mad.SAHeaderSize+size {
			t.Fatalf("%d bytes, want the headers and %d", len(packet), size)
		}
		if err := mad.Decode(&header, packet); err != nil {
			t.Fatal(err)
		}
		want := mad.RMPP{
			Version: 1, Type: 1, Flags: mad.RMPPActive | mad.RMPPFirst | mad.RMPPLast, Segment: 1, PayloadLength: uint32(20 + size),
		}
		if header.RMPP != want {
			t.Fatalf("got %+v, want %+v", header.RMPP, want)
		}
	})
}

func TestLongestNameFitsASocketAddress(t *testing.T) {
	const sunPathSize = 108
	name, err := ParseName(strings.Repeat("n", maxNameLength))
	if err != nil {
		t.Fatal(err)
	}
	if got := len(name.ClientControl(1<<31 - 1).Name); got >= sunPathSize {
		t.Errorf("the longest address has %d bytes", got)
	}
	for _, bad := range []string{string(name) + "n", "a\x00b"} {
		if _, err := ParseName(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
