package route

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Tree is every switch's port towards one destination.
type Tree []ib.PortNum

// Forest holds a tree for each LID: the tables, transposed so that a tree is contiguous.
type Forest struct {
	switches, lids int
	// ports is a run of squares, each with as many trees as there are switches.
	ports []ib.PortNum
}

// NewForest has no routes.
func NewForest(g *graph.Graph) *Forest {
	f := &Forest{switches: len(g.Switches), lids: int(g.TopLID()) + 1}
	f.ports = make([]ib.PortNum, f.squares()*f.switches*f.switches)
	empty := slices.Repeat(Tree{ib.NoRoute}, f.switches)
	InParallel(f.squares()*f.switches, func(from, to int) {
		for i := from; i < to; i++ {
			copy(f.line(i), empty)
		}
	})
	return f
}

func (f *Forest) squares() int { return (f.lids + f.switches - 1) / f.switches }

func (f *Forest) line(i int) []ib.PortNum { return f.ports[i*f.switches:][:f.switches] }

// Tree is one LID's, and may be changed in place.
func (f *Forest) Tree(lid ib.LID) Tree { return f.line(int(lid)) }

// Tables leaves the forest as it is.
func (f *Forest) Tables() graph.Tables {
	clone := Forest{switches: f.switches, lids: f.lids, ports: slices.Clone(f.ports)}
	return clone.IntoTables()
}

// IntoTables uses up the forest. It transposes in place, as the tables of a large fabric take hundreds of megabytes.
func (f *Forest) IntoTables() graph.Tables {
	size, squares := f.switches, f.squares()
	InParallel(squares, func(from, to int) {
		for square := from; square < to; square++ {
			transpose(f.ports[square*size*size:], size)
		}
	})
	f.gatherRows()
	tables := make(graph.Tables, size)
	for at := range tables {
		tables[at] = f.ports[at*squares*size:][:f.lids:f.lids]
	}
	f.ports = nil
	return tables
}

func transpose(square []ib.PortNum, size int) {
	// Two tiles stay in the cache.
	const tile = 64
	for top := 0; top < size; top += tile {
		for left := top; left < size; left += tile {
			for i := top; i < min(top+tile, size); i++ {
				for j := max(left, i+1); j < min(left+tile, size); j++ {
					square[i*size+j], square[j*size+i] = square[j*size+i], square[i*size+j]
				}
			}
		}
	}
}

// gatherRows puts each switch's lines, of which every square has one, side by side.
func (f *Forest) gatherRows() {
	squares, spare := f.squares(), make([]ib.PortNum, f.switches)
	source := func(i int) int { return i%squares*f.switches + i/squares }
	isPlaced := make([]bool, squares*f.switches)
	for start := range isPlaced {
		if isPlaced[start] {
			continue
		}
		copy(spare, f.line(start))
		i := start
		for ; source(i) != start; i = source(i) {
			copy(f.line(i), f.line(source(i)))
			isPlaced[i] = true
		}
		copy(f.line(i), spare)
		isPlaced[i] = true
	}
}
