package partition_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
	"weft/test/expect"
)

// FuzzExport holds any file, with any name from the API, to what is read back from its export.
func FuzzExport(f *testing.F) {
	f.Add("Default=0x7fff,ipoib:ALL=full;", "x : ALL=full ;\n", uint8(0xff))
	f.Add("a=1,indx0:1,2;b=2,indx0:ALL_CAS;b=2:1=full;c:SELF,ALL_SWITCHES=both;empty=9,sl=2:;", "", uint8(0x15))
	f.Add("a=1,ipoib,mtu=5,rate=7,sl=3,Q_Key=7:\nmgid=ff12:601b::2,sl=1\nmgid=ff15::1,scope=5,mtu=2,TClass=4\nALL;a=1,sl=4:2;", "é", uint8(0x6a))
	f.Fuzz(func(t *testing.T, text, name string, bits uint8) {
		options := partition.Options{AllowBoth: bits&1 != 0, QoS: true}
		file, _, err := partition.Parse("", text, options)
		if err != nil {
			return
		}
		member := intent.Member{Full: bits&2 != 0, Index0: bits&4 != 0, Isolated: bits&8 != 0}
		policy := file.With(map[ib.PKey]intent.Partition{
			1: {IPoIB: bits&16 != 0, Members: map[ib.GUID]intent.Member{1: member}},
			5: {Name: name, IPoIB: bits&32 != 0, Members: map[ib.GUID]intent.Member{2: member, 4: member}},
		})
		ports := []partition.Port{{GUID: 1, Type: ib.Adapter}, {GUID: 2, Type: ib.Switch}, {GUID: 3, Type: ib.Router}, {GUID: 4, Type: ib.Adapter}}
		exported, _ := policy.Export(ports)
		again, _, err := partition.Parse("", exported, options)
		if err != nil || len(again.Partitions) != len(policy.Partitions) {
			t.Fatalf("%v:\n%s", err, exported)
		}
		for _, port := range ports {
			if want, got := policy.KeysOf(port), again.KeysOf(port); !slices.Equal(want, got) {
				t.Errorf("port %v has %v, want %v:\n%s", port.GUID, got, want, exported)
			}
		}
		for _, want := range policy.Partitions {
			if got := again.Find(want.Key); got.SL != want.SL || !reflect.DeepEqual(got.Groups, want.Groups) {
				t.Errorf("got %+v, want %+v:\n%s", got, want, exported)
			}
		}
	})
}

func TestExportSaysWhatItCannotExpress(t *testing.T) {
	file, _, err := partition.Parse("", "Default=0x7fff:ALL=full;own=0x2:SELF=full;", partition.Options{})
	expect.NoError(t, err)
	text, notes := file.With(map[ib.PKey]intent.Partition{
		2: {Members: map[ib.GUID]intent.Member{1: {}}},
		5: {Members: map[ib.GUID]intent.Member{0x99: {Full: true}}},
	}).Export([]partition.Port{{GUID: 1, Type: ib.Adapter, IsManager: true}, {GUID: 2, Type: ib.Adapter, Aliases: []ib.GUID{0x99}}})
	want := []string{"port 0x0000000000000001, while its manager is the master, gets", "ignores the alias 0x0000000000000099"}
	if !slices.EqualFunc(notes, want, strings.Contains) || !strings.Contains(text, "0x0000000000000002=full") {
		t.Errorf("the notes are %q, for:\n%s", notes, text)
	}
}
