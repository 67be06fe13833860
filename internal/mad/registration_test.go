package mad_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"weft/internal/mad"
)

// The sizes, offsets and bit numbers are those in OpenSM's ib_types.h.
func TestRegistrationRecords(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, c := range []struct {
		format    mad.Format
		size      int
		component map[int]mad.Component
	}{
		{&mad.MCMemberRecord{}, 52, map[int]mad.Component{3: {288, 16}, 7: {320, 16}, 9: {338, 6}, 13: {356, 20}, 16: {388, 4}, 17: {392, 1}}},
		{&mad.ServiceRecord{}, 176, map[int]mad.Component{4: {224, 32}, 6: {384, 512}, 22: {1016, 8}, 23: {1024, 16}, 31: {1152, 32}, 36: {1344, 64}}},
		{&mad.InformInfo{}, 36, map[int]mad.Component{5: {184, 8}}},
		{&mad.InformInfoRecord{}, 60, map[int]mad.Component{3: {192, 128}, 10: {400, 16}, 11: {416, 24}, 13: {443, 5}, 15: {456, 24}}},
		{&mad.GUIDInfoRecord{}, 72, map[int]mad.Component{1: {16, 8}, 4: {64, 64}, 11: {512, 64}}},
		{&mad.SANotice{}, 80, map[int]mad.Component{8: {512, 128}}},
		{&mad.GIDEvent{}, 22, map[int]mad.Component{1: {48, 128}}},
	} {
		for bit, want := range c.component {
			if got := mad.Components(c.format)[bit]; got != want {
				t.Errorf("%T component %d is %v, want %v", c.format, bit, got, want)
			}
		}
		wire := make([]byte, c.size)
		for range 50 {
			_, _ = random.Read(wire) // It never fails.
			if err := mad.Decode(c.format, wire); err != nil || !bytes.Equal(mad.Marshal(c.format), wire) {
				t.Fatalf("%T: %v\nread  %x\nwrote %x", c.format, err, wire, mad.Marshal(c.format))
			}
		}
		if err := mad.Decode(c.format, wire[1:]); !errors.Is(err, mad.ErrShort) {
			t.Errorf("%T from too few bytes: %v", c.format, err)
		}
	}
}
