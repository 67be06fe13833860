package partition_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
	"weft/internal/textfile"
)

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a=1 ALL;":                      `f:1:8: expected a definition`,
		"a=1,\n ipoib: ALL;":            `f:1:5: expected a definition`,
		"a=1: ALL;;":                    `f:1:10: expected a definition`,
		"a=: ALL;":                      `f:1:3: expected a P_Key`,
		"é=0x18001: ALL;":               `f:1:3: expected a P_Key`,
		"a=1 ipoib: ALL;":               `f:1:3: expected a P_Key`,
		"10g: ALL;":                     `f:1:1: expected a P_Key`,
		"a=1: all;":                     `f:1:6: expected a port GUID`,
		"a=1:\n\t5, 0;":                 `f:2:5: expected a port GUID`,
		"a=1: 0002c90300001234;":        `f:1:6: expected a port GUID`,
		"a=1: 5 6;":                     `f:1:6: expected a port GUID`,
		"a=1: =full;":                   `f:1:6: expected a port GUID`,
		"a=1: 5=full 6=full;":           `f:1:13: expected ',' or ';' before "6=full"`,
		"a=1: 5\nA=2: 6;":               `f:2:1: expected a member, found "A=2: 6": does the definition before it lack its ';'?`,
		"a=1: mgid=ff12:::1\nALL;":      `f:1:11: expected a multicast GID`,
		"a=1: mgid=224.0.0.1\nALL;":     `f:1:11: expected a multicast GID`,
		"a=1: mgid=ff12::1 sl=1\n ALL;": `f:1:11: expected a multicast GID`,
	} {
		policy, warnings, err := partition.Parse("f", text, partition.Options{})
		if policy != nil || warnings != nil || err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	for _, text := range []string{"", " \n\t\n", "# a=1: ALL;\n"} {
		if policy, _, err := partition.Parse("f", text, partition.Options{}); policy != nil || !errors.Is(err, partition.ErrEmpty) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"a=1: ALL=fulll;":                             `f:1:10: expected full, limited or both, found "fulll"`,
		"a=1: ALL=both;":                              `f:1:10: both is taken as full`,
		"a=1: ALL":                                    `f:1:9: the last definition has no ';'`,
		"a=1,IPoIB: ALL;":                             `f:1:5: unknown flag "IPoIB"`,
		"a=1,mtu=2048: ALL;":                          `f:1:9: mtu is ignored: expected a code`,
		"a=1,rate=100: ALL;":                          `f:1:10: rate is ignored`,
		"a=1,sl=16: ALL;":                             `f:1:8: sl is ignored`,
		"a=1,mtu=5 rate=7: ALL;":                      `f:1:11: "rate=7" is ignored: expected ','`,
		"a=1,sl=1: 5;\na=1: 6;":                       `f:2:1: this definition changes the SL of paths in partition 0x0001 from 1 to 0`,
		"a: 5;\nb=1: 6;":                              `f:2:3: 0x0001 was already generated for partition "a"`,
		"a=1,ipoib,scope=5: ALL;":                     `f:1:11: scope applies only to mgid lines`,
		"a=1,ipoib: 5;\na=1,ipoib,mtu=5: 6;":          `f:2:1: group ff12:401b:8001::ffff:ffff is defined differently on line 1`,
		"a=1: mgid=ff12::1, ALL;":                     `f:1:20: "ALL" is ignored`,
		"a=1: mgid=ff15::1;":                          `f:1:11: the scope 5 in this mgid is replaced`,
		"a=1: mgid=ff12::1\nmgid=ff12::1,scope=5;":    `f:2:6: this mgid is ignored, as line 1 defines ff12::1`,
		"a=1: mgid=fe80::1;":                          `f:1:11: group fe80::1 is not made`,
		"a=1: mgid=ff32::1;":                          `f:1:11: group ff32::1 is not made`,
		"a=1: mgid=ff12:a01b::1;":                     `f:1:11: group ff12:a01b::1 is not made`,
		"a=1: mgid=ff12:401b::1;":                     `f:1:11: group ff12:401b:8001::1 is not made: an IP group must come after`,
		"a=1,ipoib: mgid=ff12:401b:8002::1;":          `f:1:17: group ff12:401b:8002::1 is not made: it holds P_Key 0x8002`,
		"a=1,ipoib: mgid=ff12:601b::1,mtu=5;":         `f:1:17: group ff12:601b::1 is not made: it has mtu=5`,
		"a=1,ipoib,rate=7: mgid=ff12:601b::1,rate=3;": `f:1:24: group ff12:601b::1 is not made: it has rate=3`,
	} {
		policy, got := parse(t, text, partition.Options{QoS: true})
		if len(got) != 1 || got[0].Code != fault.PartitionFile || !strings.HasPrefix(got[0].Text, want) {
			t.Errorf("%q: got %v, want %s", text, got, want)
		}
		if strings.Contains(want, "not made") && slices.ContainsFunc(policy.Find(1).Groups, func(g partition.Group) bool { return !g.Broadcast }) {
			t.Errorf("%q: the group is made", text)
		}
	}
}

func TestSLWithQoSOff(t *testing.T) {
	policy, warnings := parse(t, "a=1,ipoib,sl=2:\nmgid=ff12::1,sl=3\nALL;", partition.Options{})
	if part := policy.Find(1); part.SL != 0 || part.Groups[0].SL != 0 || part.Groups[1].SL != 3 {
		t.Errorf("got %+v", part)
	}
	if len(warnings) != 2 || warnings[0].Code != fault.QoSOff || warnings[1].Code != fault.QoSOff {
		t.Errorf("got %v", warnings)
	}
}

const clean = `Default=0x7fff,ipoib:ALL=full;
web=0x8001,ipoib,mtu=5,rate=7,sl=1,TClass=3,FlowLabel=9:
mgid=ff12:601b::16,sl=2
mgid=ff12::5,scope=2,scope=5,mtu=2,Q_Key=0xbeef
0x10=full,0x11;
`

func TestGroups(t *testing.T) {
	policy, warnings := parse(t, clean, partition.Options{QoS: true})
	var got []string
	for _, g := range policy.Find(0x8001).Groups {
		got = append(got, fmt.Sprintf("%+v", g))
	}
	want := []string{
		"{MGID:ff12:401b:8001::ffff:ffff Broadcast:true QKey:2843 MTU:5 Rate:40 Gb/s SL:1 TrafficClass:3 FlowLabel:9 HopLimit:0 Scope:2}",
		"{MGID:ff12:601b:8001::16 Broadcast:false QKey:2843 MTU:5 Rate:40 Gb/s SL:2 TrafficClass:0 FlowLabel:9 HopLimit:0 Scope:2}",
		"{MGID:ff12::5 Broadcast:false QKey:48879 MTU:2 Rate:40 Gb/s SL:1 TrafficClass:0 FlowLabel:9 HopLimit:0 Scope:2}",
		"{MGID:ff15::5 Broadcast:false QKey:48879 MTU:2 Rate:40 Gb/s SL:1 TrafficClass:0 FlowLabel:9 HopLimit:255 Scope:5}",
	}
	if !slices.Equal(got, want) || warnings != nil {
		t.Errorf("got %v\n%s", warnings, strings.Join(got, "\n"))
	}
	if byDefault := partition.Default().Partitions; !reflect.DeepEqual(byDefault, policy.Partitions[:1]) || byDefault[0].Groups[0].MTU != ib.MTU2048 {
		t.Errorf("the default is %+v", byDefault)
	}
	if lax, _ := parse(t, "a=1: mgid=ff12:401b::1;", partition.Options{AnyMGID: true}); len(lax.Find(1).Groups) != 1 {
		t.Error("AnyMGID does not make the group")
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	want, _ := parse(t, clean, partition.Options{QoS: true})
	for name, saved := range map[string]string{
		"mark and CRLF":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments":        "# Zürich: a=9; 計算\n" + strings.ReplaceAll(clean, "\n", " # é, sl=9; ALL=full\n"),
		"blanks":          strings.NewReplacer(",", " ,\t", "=", "\u00a0= ", ";", "\n\n ;").Replace(clean),
		"one line less":   strings.Replace(clean, ";\n", ";", 1),
		"trailing commas": strings.NewReplacer(";", ",;", "0x10=full,", "0x10=full,\n").Replace(clean),
	} {
		text, err := textfile.Decode("f", strings.NewReader(saved), 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		if got, warnings := parse(t, text, partition.Options{QoS: true}); !reflect.DeepEqual(got, want) || warnings != nil {
			t.Errorf("%s: got %+v, %v", name, got, warnings)
		}
	}
}

func TestALongLine(t *testing.T) {
	const count = 50_000
	var text strings.Builder
	text.WriteString("a=1:")
	for i := range count {
		fmt.Fprintf(&text, " %s=full,", ib.GUID(1+i))
	}
	policy, warnings := parse(t, text.String()+";", partition.Options{})
	keys := policy.KeysOf(partition.Port{GUID: count, Type: ib.Adapter})
	if named := slices.Collect(policy.Named()); len(named) != count || warnings != nil || !slices.Contains(keys, 0x8001) {
		t.Errorf("%d GUIDs, %v, %v", len(named), warnings, keys)
	}
}

func TestSamples(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/samples/config/partitions*")
	if len(paths) == 0 {
		t.Skip("there are no samples")
	}
	for _, path := range paths {
		text, err := textfile.Read(path, 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		if policy, warnings := parse(t, text, partition.Options{}); warnings != nil || len(policy.Partitions) != strings.Count(text, ";") {
			t.Errorf("%s: %d partitions, %v", path, len(policy.Partitions), warnings)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean, false)
	f.Add("a,indx0,def=b: A, S=l, 5=f # é\n;0x8000:", true)
	placed := regexp.MustCompile(`^f:\d+:\d+: .*expected`)
	f.Fuzz(func(t *testing.T, text string, both bool) {
		policy, _, err := partition.Parse("f", text, partition.Options{AllowBoth: both})
		if err != nil {
			if policy != nil || !errors.Is(err, partition.ErrEmpty) && !placed.MatchString(err.Error()) {
				t.Fatalf("got %v, %v", policy, err)
			}
			return
		}
		if !slices.Contains(policy.KeysOf(partition.Port{IsManager: true, Type: ib.Adapter}), ib.DefaultPKey) {
			t.Error("the manager is no full member of the default partition")
		}
		// Only a word that starts with f or b gives full membership.
		mayBeFull := regexp.MustCompile(`(?s)=.*[fb]`).MatchString(text)
		for _, key := range policy.KeysOf(partition.Port{GUID: 5, Type: ib.Adapter}) {
			if policy.Find(key) == nil || key.IsFull() && !mayBeFull {
				t.Errorf("the port holds %s", key)
			}
		}
	})
}
