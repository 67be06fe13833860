package mad_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

// The offsets and masks are those in the headers of NVIDIA's manager.
func TestVirtualPortsAttributesHaveTheirFieldsWherePublished(t *testing.T) {
	for want, format := range map[string]mad.Format{
		"0010 0008 a0 00 01 02": &mad.VirtualizationInfo{Capacity: 16, Top: 8, Enabled: true, StateChange: true, Revision: 1, Capabilities: 2},
		"0000 0000 40 00 00 00": &mad.VirtualizationInfo{ClientReregister: true},
		"44 01 0021 0002 0003 00b9 0007 fa163e000062a357 0000000000000000": &mad.VPortInfo{
			State: ib.StateActive, NeedsLID: true, GUIDCap: 1, Caps: 0x21, PKeyViolations: 2, QKeyViolations: 3, LID: 185, LIDIndex: 7, GUID: 0xfa163e000062a357,
		},
		"08" + strings.Repeat("00", 27):   &mad.VPortInfo{ClientReregister: true},
		"0080 01 02 fa163e000062a357":     &mad.VNodeInfo{PartitionCap: 128, LocalPort: 1, NumPorts: 2, GUID: 0xfa163e000062a357},
		"4120" + strings.Repeat("00", 62): &mad.VPortStates{ib.StateActive, ib.StateDown, ib.StateInit},
	} {
		if got := hex.EncodeToString(mad.Marshal(format)); got != strings.ReplaceAll(want, " ", "") {
			t.Errorf("%T is %s, want %s", format, got, want)
		}
	}
}

func TestATrapAboutVPortsHasItsNumberInEitherPlace(t *testing.T) {
	for _, c := range []struct {
		notice mad.Notice
		want   mad.TrapNumber
	}{
		{mad.Notice{Trap: 0x1017, Details: [54]byte{52: 0x04, 0x7a}}, 1146},
		{mad.Notice{Generic: true, Trap: 1144}, 1144},
		{mad.Notice{Trap: 1146}, 0},
		{mad.Notice{Generic: true, Trap: 128, Details: [54]byte{52: 0x04, 0x7a}}, 0},
	} {
		if got := c.notice.VPortTrap(); got != c.want {
			t.Errorf("%+v is trap %d, want %d", c.notice, got, c.want)
		}
	}
}
