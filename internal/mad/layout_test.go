package mad_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

type sized struct {
	format mad.Format
	size   int
}

// formats has a fresh value of each format, with its size in the specification.
func formats() []sized {
	return []sized{
		{&mad.Header{}, 24}, {&mad.SMP{}, 256}, {&mad.SAHeader{}, 56}, {&mad.ClassPortInfo{}, 72},
		{&mad.NodeInfo{}, 40}, {&mad.NodeDescription{}, 64}, {&mad.SwitchInfo{}, 20}, {&mad.PortInfo{}, 64},
		{&mad.LinearBlock{}, 64}, {&mad.MulticastBlock{}, 64}, {&mad.PKeyBlock{}, 64}, {&mad.GUIDBlock{}, 64},
		{&mad.SLToVL{}, 8}, {&mad.VLArbBlock{}, 64}, {&mad.SMInfo{}, 21}, {&mad.Notice{}, 64},
		{&mad.LinkStateChange{}, 2}, {&mad.LocalChange{}, 14},
		{&mad.NodeRecord{}, 108}, {&mad.PortInfoRecord{}, 68}, {&mad.PathRecord{}, 64},
		{&mad.CongestionHeader{}, 32}, {&mad.CongestionInfo{}, 3}, {&mad.CongestionKeyInfo{}, 14},
		{&mad.SwitchCongestion{}, 76}, {&mad.AdapterCongestion{}, 132}, {&mad.CongestionBlock{}, 132},
		{&mad.VendorCaps{}, 16}, {&mad.ExtNodeInfo{}, 20}, {&mad.ExtPortInfo{}, 64}, {&mad.PrivateLFTInfo{}, 64},
		{&mad.PortInfoExtended{}, 6}, {&mad.GeneralInfo{}, 132}, {&mad.ModuleInfo{}, 156}, {&mad.PhyStatistics{}, 144},
		{&mad.ARInfo{}, 64}, {&mad.ARBlock{}, 64}, {&mad.ARGroupBlock{}, 64},
		{&mad.VirtualizationInfo{}, 8}, {&mad.VPortInfo{}, 28}, {&mad.VNodeInfo{}, 12}, {&mad.VPortStates{}, 64},
		{&mad.VNodeDescription{}, 64}, {&mad.VPortPKeyBlock{}, 64},
	}
}

// checkRoundTrip holds that every bit survives, the reserved ones too, and that a short buffer is refused.
func checkRoundTrip(t *testing.T, wire []byte) {
	t.Helper()
	for _, f := range formats() {
		err := mad.Decode(f.format, wire)
		if len(wire) < f.size {
			if !errors.Is(err, mad.ErrShort) {
				t.Errorf("%T from %d bytes: %v", f.format, len(wire), err)
			}
			continue
		}
		if again := mad.Marshal(f.format); err != nil || !bytes.Equal(again, wire[:f.size]) {
			t.Errorf("%T: %v\nread  %x\nwrote %x", f.format, err, wire[:f.size], again)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for size := range 2 * mad.Size {
		wire := make([]byte, size)
		_, _ = random.Read(wire) // It never fails.
		checkRoundTrip(t, wire)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte{})
	f.Add(bytes.Repeat([]byte{0xa5}, mad.Size))
	f.Fuzz(checkRoundTrip)
}

// The offsets and bit numbers are those in rdma-core's and OpenSM's headers.
func TestComponentsAreNumberedAsMasksAre(t *testing.T) {
	for _, c := range []struct {
		format    mad.Format
		count     int
		component map[int]mad.Component
	}{
		{&mad.NodeRecord{}, 15, map[int]mad.Component{8: {192, 64}, 12: {320, 8}, 14: {352, 512}}},
		{&mad.PortInfoRecord{}, 58, map[int]mad.Component{
			7: {192, 32}, 15: {292, 4}, 20: {309, 3}, 34: {376, 4}, 45: {443, 5}, 51: {480, 8}, 53: {512, 16}, 57: {539, 5},
		}},
		{&mad.PathRecord{}, 24, map[int]mad.Component{2: {64, 128}, 5: {336, 16}, 12: {393, 7}, 15: {428, 4}, 21: {450, 6}}},
	} {
		components := mad.Components(c.format)
		if len(components) != c.count {
			t.Fatalf("%T has %d components, want %d", c.format, len(components), c.count)
		}
		for bit, want := range c.component {
			if components[bit] != want {
				t.Errorf("%T component %d is %v, want %v", c.format, bit, components[bit], want)
			}
		}
	}
}

func TestComponentEqualLooksAtItsOwnBitsOnly(t *testing.T) {
	zero := make([]byte, mad.Size)
	for _, component := range mad.Components(&mad.NodeRecord{}) {
		for bit := range 8 * 108 {
			flipped := make([]byte, mad.Size)
			flipped[bit/8] = 0x80 >> (bit % 8)
			if inside := bit >= component.Offset && bit < component.Offset+component.Bits; component.Equal(zero, flipped) == inside {
				t.Fatalf("component %v and bit %d", component, bit)
			}
		}
	}
}

func TestForSetEchoesNoCommand(t *testing.T) {
	var info mad.PortInfo
	if err := mad.Decode(&info, bytes.Repeat([]byte{0xff}, 64)); err != nil {
		t.Fatal(err)
	}
	set := info.ForSet()
	want := bytes.Repeat([]byte{0xff}, 64)
	for offset, value := range map[int]byte{29: 0, 32: 0xf0, 33: 0x02, 35: 0xf0, 51: 0x7f, 56: 0xf8, 63: 0xe0} {
		want[offset] = value
	}
	if got := mad.Marshal(&set); !bytes.Equal(got, want) {
		t.Errorf("got  %x\nwant %x", got, want)
	}
}

func TestActiveSpeedNeedsItsCapability(t *testing.T) {
	wire := make([]byte, 64)
	wire[35], wire[62], wire[56] = 0x40, 0x80, 0x20 // QDR, NDR and XDR at once
	var port mad.PortInfo
	if err := mad.Decode(&port, wire); err != nil {
		t.Fatal(err)
	}
	for want, declarer := range map[ib.Speed]mad.PortInfo{
		ib.QDR: {CapMask2: 0x1800},
		ib.NDR: {CapMask: 0xc000},
		ib.XDR: {CapMask: 0xc000, CapMask2: 0x1800},
	} {
		if got := port.ActiveSpeed(&declarer); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func ExampleRoute() {
	fmt.Println(mad.Route("").Then(1).Then(200))
	// Output: 0,1,200
}
