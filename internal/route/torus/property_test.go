package torus_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weft/internal/route/torus/torustest"
)

const rounds = 60

// trial draws a torus and its damage.
type trial struct {
	*torustest.Torus
	random *rand.Rand
	seeds  []cell
}

func newTrial(seed int, meshes bool) *trial {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	t := &torustest.Torus{Hosts: 1 + random.IntN(2), Parallel: 1 + random.IntN(4)/3, Shuffle: random.Uint64()}
	unused, most := random.IntN(5), 8
	if unused >= len(t.Radix) {
		most = 5
	}
	for dim := range t.Radix {
		if t.Radix[dim] = 1; dim != unused {
			t.Radix[dim], t.Mesh[dim] = 2+random.IntN(most-1), meshes && random.IntN(3) == 0
		}
	}
	tr := &trial{Torus: t, random: random}
	tr.seeds = []cell{tr.anyCell(), tr.anyCell()}
	return tr
}

func (t *trial) anyCell() cell {
	return cell{t.random.IntN(t.Radix[0]), t.random.IntN(t.Radix[1]), t.random.IntN(t.Radix[2])}
}

func (t *trial) lastDim() int {
	if t.Radix[2] == 1 {
		return 1
	}
	return 2
}

func (t *trial) hasFailed(c cell) bool { return slices.Contains(t.Failed, c) }

// wholeSeed lists the switches of the first seed that has them all, or is nil.
func (t *trial) wholeSeed() []cell {
	for _, from := range t.seeds {
		if seed := t.Seed(from); !slices.ContainsFunc(seed, t.hasFailed) {
			return seed
		}
	}
	return nil
}

// isSplit reports whether any ring has more than one piece.
func (t *trial) isSplit() bool {
	type ring struct {
		first cell
		dim   int
	}
	pieces := map[ring]int{}
	for _, c := range t.Cells() {
		for dim := range t.Radix {
			isCut := slices.Contains(t.Cuts, torustest.Cut{From: c, Dim: dim})
			if !t.hasFailed(c) && (isCut || !t.Cabled(c, dim) || t.hasFailed(t.Step(c, dim, 1))) {
				key := ring{t.Step(c, dim, -c[dim]), dim}
				if pieces[key]++; pieces[key] > 1 {
					return true
				}
			}
		}
	}
	return false
}

// cut pulls up to that many cables, and splits no ring.
func (t *trial) cut(count int) {
	for range count {
		t.Cuts = append(t.Cuts, torustest.Cut{From: t.anyCell(), Dim: t.random.IntN(3), Left: t.random.IntN(t.Parallel)})
		if t.isSplit() {
			t.Cuts = t.Cuts[:len(t.Cuts)-1]
		}
	}
}

// failRun fails switches that are adjacent in the last dimension.
func (t *trial) failRun(length int) {
	first := t.anyCell()
	for i := range min(length, t.Radix[t.lastDim()]-1) {
		t.Failed = append(t.Failed, t.Step(first, t.lastDim(), i))
	}
}

func (t *trial) site(tb testing.TB) *site { return newSite(tb, t.Torus, t.seeds...) }

func TestIntactRoutesAreShortestAndInOrder(t *testing.T) {
	t.Parallel()
	for seed := range rounds {
		tr := newTrial(seed, true)
		s := tr.site(t)
		r := s.mustRoute()
		for range 20 {
			from, to := tr.anyCell(), tr.anyCell()
			path, _ := s.path(r, from, to, 0)
			corner, hops := from, 0
			for dim, radix := range tr.Radix {
				steps := max(from[dim]-to[dim], to[dim]-from[dim])
				if !tr.Mesh[dim] {
					steps = min(steps, radix-steps)
				}
				corner[dim], hops = to[dim], hops+steps
				if hops >= len(path) || path[hops] != corner {
					t.Fatalf("%+v: the path %v is not at %v after %d hops", *tr.Torus, path, corner, hops)
				}
			}
		}
	}
}

func TestToleratedFailuresKeepEverySL(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*trial){
		"cables":              func(tr *trial) { tr.cut(1 + tr.random.IntN(8)) },
		"a switch":            func(tr *trial) { tr.failRun(1) },
		"adjacent switches":   func(tr *trial) { tr.failRun(2 + tr.random.IntN(3)) },
		"a switch and cables": func(tr *trial) { tr.failRun(1); tr.cut(1 + tr.random.IntN(8)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			routed := 0
			for seed := range rounds {
				tr := newTrial(seed, seed%4 == 0)
				if damage(tr); tr.isSplit() || tr.wholeSeed() == nil {
					continue
				}
				s := tr.site(t)
				r, err := s.route()
				switch {
				case err == nil:
					s.judge(r)
					routed++
				case !strings.Contains(err.Error(), "too many cables are missing to tell whether") || !s.isInDoubt(tr.wholeSeed()):
					t.Errorf("%+v: %v", *tr.Torus, err)
				}
			}
			if routed < rounds/2 {
				t.Errorf("only %d of %d fabrics were routed", routed, rounds)
			}
		})
	}
}

func TestAnyDamageIsRoutedSoundlyOrRefused(t *testing.T) {
	t.Parallel()
	routed, split := 0, 0
	for seed := range 3 * rounds {
		tr := newTrial(seed, seed%4 == 0)
		for range tr.random.IntN(4) {
			tr.Failed = append(tr.Failed, tr.anyCell())
		}
		for range tr.random.IntN(6) {
			tr.Cuts = append(tr.Cuts, torustest.Cut{From: tr.anyCell(), Dim: tr.random.IntN(3)})
		}
		s := tr.site(t)
		// Switches that are cut off have failed, as far as anyone can tell.
		tr.Failed = slices.DeleteFunc(tr.Cells(), func(c cell) bool { return slices.Contains(s.cells, c) })
		switch r, err := s.route(); {
		case err == nil && (tr.isSplit() || tr.wholeSeed() == nil):
			t.Errorf("%+v was routed", *tr.Torus)
		case err == nil:
			s.judge(r)
			routed++
		case tr.isSplit():
			split++
		}
	}
	if routed < rounds/2 || split < rounds/2 {
		t.Errorf("only %d fabrics were routed, and %d were split", routed, split)
	}
}

func TestAStrayCableIsLeftOut(t *testing.T) {
	t.Parallel()
	for seed := range rounds {
		tr := newTrial(seed, true)
		tr.Strays = [][2]cell{{tr.anyCell(), tr.anyCell()}}
		tr.site(t).mustRoute()
	}
}
