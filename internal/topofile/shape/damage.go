package shape

import (
	"fmt"
	"math"
	"slices"
)

func share(percent float64, total int) int {
	return int(math.RoundToEven(percent * float64(total) / 100))
}

// cutCables cuts cables in random order, and passes over any whose loss would
// split the switches. Those are the spanning tree that the reverse order builds.
func (f *fabric) cutCables(percent float64) error {
	want := share(percent, len(f.cables))
	if spare := len(f.cables) - (len(f.switches) - 1); want > spare {
		return fmt.Errorf("cutting %d of %d cables would split the fabric: it can spare %d", want, len(f.cables), spare)
	}
	parts := newPartition(len(f.switches))
	var spare []int
	for _, i := range slices.Backward(f.rng.Perm(len(f.cables))) {
		if !parts.join(f.cables[i].a, f.cables[i].b) {
			spare = append(spare, i)
		}
	}
	for _, i := range spare[len(spare)-want:] {
		f.cables[i].cut = true
	}
	return nil
}

// removeHosts spares H0, where clients attach by default.
func (f *fabric) removeHosts(percent float64) {
	others := f.hosts[1:]
	for _, i := range f.rng.Perm(len(others))[:min(share(percent, len(f.hosts)), len(others))] {
		others[i].absent = true
	}
}

// partition is a union-find forest: the parent of each element.
type partition []int

func newPartition(size int) partition {
	p := make(partition, size)
	for i := range p {
		p[i] = i
	}
	return p
}

func (p partition) root(i int) int {
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

// join reports whether a and b were apart.
func (p partition) join(a, b int) bool {
	a, b = p.root(a), p.root(b)
	p[a] = b
	return a != b
}
