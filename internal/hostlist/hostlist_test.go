package hostlist

import (
	"slices"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"b,a": "b a", "gpu[08-10,7],x": "gpu08 gpu09 gpu10 gpu7 x", "r[1-2]n[9-10]-ib": "r1n9-ib r1n10-ib r2n9-ib r2n10-ib", ",a,,b,": "a b",
	} {
		if got, err := Expand(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v and %v", list, got, err)
		}
	}
}

func TestMistakesAndLimitsAreNamed(t *testing.T) {
	for list, want := range map[string]string{
		"n[1-2": "brackets", "n[]": "neither", "n[3-1]": `"3-1" is neither`, "n[0-65536]": "more than 65536 hosts",
		"r[1-999999]n[1-999999]": "more than 65536 hosts", strings.Repeat("x", MaxName+1): "longer than",
	} {
		if _, err := Expand(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", list, err, want)
		}
	}
}

func FuzzExpand(f *testing.F) {
	for _, list := range []string{"luna-[0001-0032,0040]", "r[1-2]n[9-10]-ib,,x", "a[1-99999]", "a[[1]]", "a]", "[9-1]"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		hosts, err := Expand(list)
		if err != nil {
			return
		}
		isBad := func(host string) bool { return host == "" || len(host) > MaxName || strings.ContainsAny(host, "[],") }
		if len(hosts) > MaxHosts || slices.ContainsFunc(hosts, isBad) {
			t.Fatalf("%q gives %q", list, hosts)
		}
		if again, err := Expand(strings.Join(hosts, ",")); err != nil || !slices.Equal(again, hosts) {
			t.Fatalf("%q gives %q, which give %q, %v", list, hosts, again, err)
		}
	})
}
