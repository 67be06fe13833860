package partition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
)

func parse(t testing.TB, text string, o partition.Options) (*partition.Policy, fault.List) {
	t.Helper()
	policy, warnings, err := partition.Parse("f", text, o)
	if err != nil {
		t.Fatal(err)
	}
	return policy, warnings
}

func TestKeys(t *testing.T) {
	var (
		host    = partition.Port{GUID: 0x10, Type: ib.Adapter}
		manager = partition.Port{GUID: 0x10, Type: ib.Adapter, IsManager: true}
		guest   = partition.Port{GUID: 0x10, Type: ib.Adapter, Aliases: []ib.GUID{0x20}}
		spine   = partition.Port{GUID: 0x30, Type: ib.Switch}
		router  = partition.Port{GUID: 0x40, Type: ib.Router}
	)
	const types = "a=1: ALL_CAS; b=2: ALL_SWITCHES=full; c=3: ALL_ROUTERS; d=4: SELF; e=5: NONE;"
	for _, c := range []struct {
		text string
		both bool
		port partition.Port
		want string
	}{
		{types, false, host, "0x7fff 0x0001"},
		{types, false, manager, "0xffff 0x0001 0x0004"},
		{types, false, spine, "0x7fff 0x8002"},
		{types, false, router, "0x7fff 0x0003"},
		{"Default=0xffff: ALL=limited, SELF=limited;", false, manager, "0xffff"},
		{"Default: ALL=full;", false, host, "0xffff"},
		{"a=1: 0x10=full, ALL;", false, host, "0x7fff 0x0001"},
		{"a=1: ALL; b=0x8001: 16=f;", false, host, "0x7fff 0x8001"},
		{"a=1,def=full: 020; a=1: 0x11;", false, host, "0x7fff 0x8001"},
		{"a=1,defmember=full: 0x11; a=1: 0x10;", false, host, "0x7fff 0x0001"},
		{"a=1,defmember=full: 0x10=limi;", false, host, "0x7fff 0x0001"},
		{"a=1,defmember=full: 0x10=fulll;", false, host, "0x7fff 0x0001"},
		{"a=1,defmember=full: 0x10=;", false, host, "0x7fff 0x0001"},
		{"a=1,defmember=: 0x10;", false, host, "0x7fff 0x0001"},
		{"a=1: ALL_=FULL;", false, host, "0x7fff 0x0001"},
		{"a=1:; b: ALL; c=0: ALL=full; b: 0x10=full;", false, host, "0x7fff 0x8002 0x8003"},
		{"1: ALL; 0x100: ALL; 0x201: ALL; 2: ALL;", false, host, "0x7fff 0x0100 0x0001 0x0201 0x0002"},
		{"a=1: ALL=both;", false, host, "0x7fff 0x8001"},

		{"a=1: ALL; b=2,indx0: ALL=full;", false, host, "0x8002 0x0001 0x7fff"},
		{"a=1,indx0: ALL; b=2,indx0: 0x11;", false, host, "0x0001 0x7fff"},
		{"a=1,indx0: ALL; b=2,indx0: ALL;", false, host, "0x0002 0x0001 0x7fff"},
		{"a=1,indx0: ALL; b=2,indx0: ALL; b=2: 0x10;", false, host, "0x7fff 0x0001 0x0002"},

		{"a=1: ALL=both;", true, host, "0x7fff 0x0001 0x8001"},
		{"a=1: ALL=both, 0x10=full;", true, host, "0x7fff 0x8001"},
		{"Default: ALL=both; a=1: ALL;", true, host, "0xffff 0x0001 0x7fff"},
		{"a=1,indx0: ALL=both;", true, manager, "0x0001 0x8001 0xffff"},

		{"a=1: 0x20=full; b=2: 0x10=full, 0x20; c=3: 0x10, 0x20=full;", false, guest, "0x7fff 0x8001 0x8002 0x8003"},
		{"a=1: 0x20=full, ALL;", false, guest, "0x7fff 0x0001"},
		{"a=1,indx0: 0x20;", false, guest, "0x7fff 0x0001"},
		{"a=1: ALL, 0x10=full; b=2: 0x20;", true, guest, "0x7fff 0x8001 0x0002"},
	} {
		policy, _ := parse(t, c.text, partition.Options{AllowBoth: c.both})
		if got := fmt.Sprint(policy.KeysOf(c.port)); got != "["+c.want+"]" {
			t.Errorf("%s (both %v) for %+v: got %s, want %s", c.text, c.both, c.port, got, c.want)
		}
	}
}

// The model replays the file in order for one port.
func TestTheLastMentionWins(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	port := partition.Port{GUID: 7, Type: ib.Adapter}
	names := []string{"ALL", "ALL_CAS", "7", "ALL_SWITCHES", "SELF", "8"}
	for range 500 {
		var text strings.Builder
		want := map[ib.PKey]ib.PKey{0x7fff: 0x7fff}
		for range 1 + rng.IntN(12) {
			key, who := []ib.PKey{1, 2, 0x100, 0x7fff}[rng.IntN(4)], rng.IntN(len(names))
			word, held := "limited", key
			if rng.IntN(2) == 0 {
				word, held = "full", key.Full()
			}
			if fmt.Fprintf(&text, "p=%s: %s=%s;\n", key, names[who], word); who < 3 {
				want[key] = held
			}
		}
		policy, _ := parse(t, text.String(), partition.Options{})
		got := policy.KeysOf(port)
		if len(got) != len(want) || slices.ContainsFunc(got, func(k ib.PKey) bool { return want[k.Partition()] != k }) {
			t.Fatalf("%sgot %v, want %v", &text, got, want)
		}
	}
}

func TestIsOpen(t *testing.T) {
	for text, want := range map[string]bool{
		"Default: ALL=full;": true, "Default: 5, ALL=full, 6=full;": true, "Default: ALL_CAS=full, ALL_SWITCHES=full, ALL_ROUTERS=full;": true,
		"Default: ALL;": false, "Default: ALL_CAS=full;": false, "Default: ALL=full, 5;": false, "Default: ALL=full; a=1: ALL=full;": false,
	} {
		if policy, _ := parse(t, text, partition.Options{}); policy.IsOpen() != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestFindName(t *testing.T) {
	policy, _ := parse(t, "a=1: ALL; a=0x100: ALL; b=1: ALL;", partition.Options{})
	if a, b := policy.FindName("a"), policy.FindName("b"); a == nil || a.Key != 0x100 || b != nil {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestNamed(t *testing.T) {
	policy, _ := parse(t, "a=1: 9, 3, ALL; b=2: 3;", partition.Options{})
	if got := slices.Collect(policy.Named()); !slices.Equal(got, []ib.GUID{3, 9}) || !policy.Names(9) || policy.Names(4) {
		t.Errorf("got %v", got)
	}
}

// BenchmarkKeysOf is 50,000 ports, each named in one of 1,000 partitions and in 20 more through ALL.
func BenchmarkKeysOf(b *testing.B) {
	const ports, named, shared = 50_000, 1000, 20
	var text strings.Builder
	for i := range ports {
		fmt.Fprintf(&text, "%d: %d=full;\n", 1+i%named, 1+i)
	}
	for i := range shared {
		fmt.Fprintf(&text, "%d: ALL;\n", 0x4000+i)
	}
	policy, _ := parse(b, text.String(), partition.Options{})
	for b.Loop() {
		for i := range ports {
			policy.KeysOf(partition.Port{GUID: ib.GUID(1 + i), Type: ib.Adapter})
		}
	}
}
