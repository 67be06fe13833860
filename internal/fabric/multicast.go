package fabric

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// PortsPerPosition is how many ports one mask of a multicast table covers.
const PortsPerPosition = 16

// MulticastCell addresses what one SMP carries of a multicast table: 16 ports of 32 MLIDs.
type MulticastCell struct {
	Block    uint16
	Position uint8
}

// Modifier is the cell's address on the wire.
func (c MulticastCell) Modifier() uint32 { return uint32(c.Position)<<28 | uint32(c.Block) }

// FirstMLID is the lowest MLID in the cell.
func (c MulticastCell) FirstMLID() ib.LID {
	return ib.MinMulticastLID + ib.LID(c.Block)*mad.MulticastBlockSize
}

// Positions is how many masks a node's ports need, port 0 included.
func (n *Node) Positions() uint8 { return uint8(n.Info.NumPorts/PortsPerPosition) + 1 }

// MulticastTable is what a switch is known to hold in its multicast table.
// Copies share their cells: Edit gives a table that may be changed.
type MulticastTable struct {
	positions int
	// cells is indexed by block and position. A nil cell is not known.
	cells []*mad.MulticastBlock
}

// emptyCell stands for every cell with no port set, which is most of them.
var emptyCell mad.MulticastBlock

// Edit is a copy of t for a switch with that many positions.
func (t MulticastTable) Edit(positions uint8) MulticastTable {
	return MulticastTable{positions: int(positions), cells: slices.Clone(t.cells)}
}

// Blocks is the number of blocks up to the last that anything was ever known of.
func (t MulticastTable) Blocks() uint16 { return uint16(len(t.cells) / max(t.positions, 1)) }

// Cell is what the switch holds, or nil if that is not known. It must not be changed.
func (t MulticastTable) Cell(c MulticastCell) *mad.MulticastBlock {
	if c.Block >= t.Blocks() || int(c.Position) >= t.positions {
		return nil
	}
	return t.cells[int(c.Block)*t.positions+int(c.Position)]
}

// Record keeps what the switch has confirmed. With nil, the cell becomes unknown.
func (t *MulticastTable) Record(c MulticastCell, held *mad.MulticastBlock) {
	for t.Blocks() <= c.Block {
		t.cells = append(t.cells, make([]*mad.MulticastBlock, t.positions)...)
	}
	if held != nil && *held == emptyCell {
		held = &emptyCell
	}
	t.cells[int(c.Block)*t.positions+int(c.Position)] = held
}

// MaxMLIDs is how many groups every switch has room for. A switch with no multicast table sets no limit.
func (f *Fabric) MaxMLIDs() int {
	most := int(ib.PermissiveLID - ib.MinMulticastLID)
	for i := range f.Switches {
		if room := int(f.Switches[i].Info.MulticastFDBCap); room > 0 {
			most = min(most, room)
		}
	}
	return most
}
