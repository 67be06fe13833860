package mad_test

import (
	"bytes"
	"testing"

	"weft/internal/mad"
)

// The manager and the simulator share these layouts, so they are held against plain offsets.

func decoded[T any, P interface {
	*T
	mad.Format
}](t *testing.T, at map[int]byte) P {
	t.Helper()
	wire, value := make([]byte, mad.SMPDataSize), P(new(T))
	for offset, b := range at {
		wire[offset] = b
	}
	if err := mad.Decode(value, wire); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestTurnOffClearsSixBitsAndNoOther(t *testing.T) {
	want := bytes.Repeat([]byte{0xff}, 64)
	var info mad.ARInfo
	if err := mad.Decode(&info, want); err != nil {
		t.Fatal(err)
	}
	info.TurnOff()
	want[3], want[22] = 0xff&^0x31, 0xff&^0xd0
	if got := mad.Marshal(&info); !bytes.Equal(got, want) {
		t.Errorf("got  %x\nwant %x", got, want)
	}
}

func TestVendorFieldsLieAtTheirOffsets(t *testing.T) {
	caps := decoded[mad.VendorCaps](t, map[int]byte{2: 0x20, 3: 0x04})
	entry := decoded[mad.ARBlock](t, map[int]byte{4: 0x80, 5: 7, 6: 1, 7: 2})[1]
	mask := &decoded[mad.ARGroupBlock](t, map[int]byte{62: 0x02})[1]
	node := decoded[mad.ExtNodeInfo](t, map[int]byte{15: 2, 19: 4})
	for name, holds := range map[string]bool{
		"capabilities":  caps.Has(mad.VendorAR) && caps.Has(mad.VendorExtNodeInfo) && !caps.Has(mad.VendorPrivateLFT),
		"AR":            decoded[mad.ARInfo](t, map[int]byte{3: 0x01}).On,
		"fast recovery": decoded[mad.ARInfo](t, map[int]byte{3: 0x10}).UsesARTable(),
		"support alone": !decoded[mad.ARInfo](t, map[int]byte{3: 0xee}).UsesARTable(),
		"subgroups":     decoded[mad.ARInfo](t, map[int]byte{2: 0xf2}).Subgroups == 2,
		"private LFTs":  decoded[mad.PrivateLFTInfo](t, map[int]byte{3: 1}).Mode == 1,
		"entry":         entry == mad.AREntry{State: mad.ARStatic, Port: 7, Group: 0x102},
		"mask":          mask.Has(9) && !mask.Has(1),
		"planes":        node.Kind == mad.MultiPlaneAdapter && node.MaxPlanes == 4,
		"FNM":           decoded[mad.ExtPortInfo](t, map[int]byte{44: 0x80}).FNM,
	} {
		if !holds {
			t.Errorf("%s is misread", name)
		}
	}
}
