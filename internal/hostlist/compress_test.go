package hostlist_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"weft/internal/hostlist"
)

func TestACompressedListExpandsToItsHosts(t *testing.T) {
	if got := hostlist.Compress([]string{"n08", "n09", "n10", "n12", "login", "g9", "g10", "7", "8"}); got != "n[08-10,12],login,g[9-10],7,8" {
		t.Errorf("got %s", got)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var hosts []string
		for number := random.IntN(110); len(hosts) < 8; number += random.IntN(3) {
			hosts = append(hosts, fmt.Sprintf([]string{"n%d", "n%d", "n%02d", "n%03d", "r1n%d", "n%d-ib", "n9999999999%d"}[random.IntN(7)], number))
		}
		if got, err := hostlist.Expand(hostlist.Compress(hosts)); err != nil || !slices.Equal(got, hosts) {
			t.Fatalf("%v became %s, and then %v, %v", hosts, hostlist.Compress(hosts), got, err)
		}
	}
}
