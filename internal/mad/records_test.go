package mad_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"weft/internal/mad"
)

// The sizes, offsets and bit numbers are those in OpenSM's ib_types.h.
func TestRecordLayouts(t *testing.T) {
	wire := make([]byte, mad.SADataSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(wire) // It never fails.
	wire[15], wire[16] = 2, 3                     // A MultiPathRecord's counts.
	for _, c := range []struct {
		format    mad.Format
		size      int
		component map[int]mad.Component
	}{
		{&mad.SwitchInfoRecord{}, 24, map[int]mad.Component{2: {32, 16}}},
		{&mad.SMInfoRecord{}, 25, map[int]mad.Component{2: {32, 64}, 5: {192, 4}, 6: {196, 4}}},
		{&mad.LinkRecord{}, 6, map[int]mad.Component{1: {16, 8}, 2: {24, 8}, 3: {32, 16}}},
		{&mad.SLToVLRecord{}, 16, map[int]mad.Component{1: {16, 8}, 2: {24, 8}, 4: {64, 64}}},
		{&mad.LinearTableRecord{}, 72, map[int]mad.Component{1: {16, 16}, 3: {64, 512}}},
		{&mad.MulticastTableRecord{}, 72, map[int]mad.Component{1: {16, 4}, 3: {23, 9}, 5: {64, 512}}},
		{&mad.PKeyTableRecord{}, 72, map[int]mad.Component{1: {16, 16}, 2: {32, 8}, 4: {64, 512}}},
		{&mad.VLArbRecord{}, 72, map[int]mad.Component{1: {16, 8}, 2: {24, 8}, 4: {64, 512}}},
		{&mad.MultiPathRecord{}, 24 + 5*16, map[int]mad.Component{
			6: {41, 7}, 7: {48, 16}, 15: {98, 6}, 16: {104, 8}, 19: {120, 8}, 20: {128, 8}, 21: {136, 56},
		}},
	} {
		if err := mad.Decode(c.format, wire); err != nil || !bytes.Equal(mad.Marshal(c.format), wire[:c.size]) {
			t.Errorf("%T: %v, and %x is written back as %x", c.format, err, wire[:c.size], mad.Marshal(c.format))
		}
		for bit, want := range c.component {
			if got := mad.Components(c.format)[bit]; got != want {
				t.Errorf("%T: component %d is %v, want %v", c.format, bit, got, want)
			}
		}
	}
}

func TestPathMask(t *testing.T) {
	const raw, pKey, lifetime = 1 << 0, 1 << 7, 1 << 15
	got := (raw | pKey | lifetime | mad.MultiPathServiceIDHigh | mad.MultiPathServiceIDLow | mad.MultiPathSGIDCount).PathMask()
	if want := mad.PathRawTraffic | mad.PathPKey | mad.PathLifetime | mad.PathServiceID; got != want {
		t.Errorf("got %b, want %b", got, want)
	}
}
