// Package inputs reads the files and options with which a site steers OpenSM's
// routing engines. It does no I/O.
package inputs

import (
	"weft/internal/ib"
)

// Hints are what a site has said. Any file may be nil, and the zero value is the default.
type Hints struct {
	// Roots, Compute, IO and Order list GUIDs.
	Roots, Compute, IO, Order *File
	// IDs gives switches a number that breaks ties between equal ranks, in place of their GUID.
	IDs *File
	// Weights gives switch ports the cost of a hop, and Ignored lists those whose load is not counted.
	Weights, Ignored *File
	// Search gives the order in which a switch's ports are tried.
	Search *File

	// MaxReverseHops is how often a route of an I/O node may climb after it has descended.
	MaxReverseHops int
	// ConnectRoots lets any hosts that the ranks keep apart be joined in that way.
	ConnectRoots bool
	// FirstVL is the lowest VL that lash may use.
	FirstVL int
	// NueVLs is the most that nue may use. 0 is one.
	NueVLs int
	// FindMesh has lash work out the dimensions of a grid, and not trust the numbers of its ports.
	FindMesh bool
	Spread   Spread
}

// Spread tunes the engines in which each switch deals its ports to LIDs in turn.
type Spread struct {
	// Shift starts each round one port further on.
	Shift bool
	// Seed, unless it is 0, chooses among equal ports at random. With SpareListed, not for the ports of Hints.Order.
	Seed        uint32
	SpareListed bool
	// CountSwitches balances the routes to switches like those to hosts.
	CountSwitches bool
}

// File is a list of GUIDs, each with the numbers that its Format asks for.
type File struct {
	Name    string
	Format  Format
	Entries []Entry
}

// Entry is one line of a File.
type Entry struct {
	Line   int
	GUID   ib.GUID
	Values []uint64
}

// All is the entries, of which a nil File has none.
func (f *File) All() []Entry {
	if f == nil {
		return nil
	}
	return f.Entries
}

// Positions gives each GUID's first index in the entries.
func (f *File) Positions() map[ib.GUID]int {
	positions := map[ib.GUID]int{}
	for i, entry := range f.All() {
		if _, seen := positions[entry.GUID]; !seen {
			positions[entry.GUID] = i
		}
	}
	return positions
}
