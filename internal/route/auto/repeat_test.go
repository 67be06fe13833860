package auto

import (
	"fmt"
	"hash/crc32"
	"runtime"
	"testing"

	"weft/internal/route/graph"
)

func digest(r graph.Routing) uint32 {
	sum := crc32.NewIEEE()
	_, _ = fmt.Fprint(sum, r.Order, r.HostOrder)
	for _, row := range r.Tables {
		for _, port := range row {
			_, _ = sum.Write([]byte{byte(port)})
		}
	}
	return sum.Sum32()
}

func grid(size int) *blueprint {
	s := &blueprint{}
	switches := s.add(size*size, 2)
	for at := range switches {
		s.mesh([]int{at}, []int{(at + size) % len(switches), at/size*size + (at+1)%size}, 1)
	}
	return s
}

// A standby manager on another machine must find the same routes. The digests
// hold on every processor, and change only when the engine is meant to.
func TestRoutesAreTheSameOnAnyMachine(t *testing.T) {
	tree := func() *blueprint { return fatTreeOf(3, stage{3, 3, 1}, stage{5, 3, 1}) }
	intact, _ := tree().graph(1, 1)
	damaged, _ := tree().cut(10).graph(1, 1)
	torus, _ := grid(5).graph(1, 0)
	tried, _ := fatTreeOf(6, stage{4, 5, 1}, stage{5, 2, 1}).cut(10).cabledInOrder(1, nil)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, threads := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(threads)
		got := [...]uint32{
			digest(Route(intact)), digest(Route(damaged)), digest(Route(torus)),
			digest(balancedWithin(damaged, Order(damaged), effort{balancers: 2, refinements: 1})), digest(Route(tried)),
		}
		if want := [...]uint32{0x83b3d736, 0xbec53a54, 0x568eb680, 0x8dc33701, 0x35c8332e}; got != want {
			t.Errorf("with %d threads the digests are %#x, want %#x", threads, got, want)
		}
	}
}
