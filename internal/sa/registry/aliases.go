package registry

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"

	"weft/internal/ib"
)

// assignedOUI is the OpenFabrics Alliance's, which starts the GUIDs that OpenSM assigns too.
const assignedOUI = 0x001405

// Aliases is the further GUIDs of ports.
type Aliases struct {
	versioned
	// tables are replaced, never changed.
	tables map[ib.GUID][]ib.GUID
	owners map[ib.GUID]ib.GUID
}

// NewAliases has none.
func NewAliases() *Aliases {
	return &Aliases{tables: map[ib.GUID][]ib.GUID{}, owners: map[ib.GUID]ib.GUID{}}
}

// Owner is the port that has an alias.
func (a *Aliases) Owner(alias ib.GUID) (ib.GUID, bool) {
	port, ok := a.owners[alias]
	return port, ok
}

// Table is a port's GUIDs from its own to its last alias, with zero for an
// empty entry. It is nil for a port with no alias, and must not be changed.
func (a *Aliases) Table(port ib.GUID) []ib.GUID { return a.tables[port] }

// Tables has the Table of every port with an alias. Later changes do not touch it.
func (a *Aliases) Tables() map[ib.GUID][]ib.GUID { return maps.Clone(a.tables) }

// At is one entry of a port's table.
func (a *Aliases) At(port ib.GUID, index int) ib.GUID {
	switch table := a.tables[port]; {
	case index == 0:
		return port
	case index < len(table):
		return table[index]
	default:
		return 0
	}
}

// Set puts an alias that nobody has at an index above 0, or with zero, empties that entry.
func (a *Aliases) Set(port ib.GUID, index int, alias ib.GUID) {
	old := a.At(port, index)
	if old == alias {
		return
	}
	a.version++
	delete(a.owners, old)
	if alias != 0 {
		a.owners[alias] = port
	}
	table := make([]ib.GUID, max(len(a.tables[port]), index+1))
	copy(table, a.tables[port])
	table[0], table[index] = port, alias
	for len(table) > 1 && table[len(table)-1] == 0 {
		table = table[:len(table)-1]
	}
	if a.tables[port] = slices.Clip(table); len(table) == 1 {
		delete(a.tables, port)
	}
}

// Invent makes up an alias that is free. It follows from the port and the
// index, so a host gets the same one again, from another manager too.
func Invent(port ib.GUID, index int, siteByte uint8, free func(ib.GUID) bool) ib.GUID {
	hash := fnv.New32a()
	hash.Write(append(binary.BigEndian.AppendUint64(nil, uint64(port)), byte(index)))
	for serial := hash.Sum32(); ; serial++ {
		if alias := assignedOUI<<40 | ib.GUID(siteByte)<<32 | ib.GUID(serial); free(alias) {
			return alias
		}
	}
}
