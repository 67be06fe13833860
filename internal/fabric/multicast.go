package fabric

import (
	"cmp"
	"iter"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// PortsPerPosition is how many ports one mask of an MFT covers.
const PortsPerPosition = 16

// MulticastCell addresses what one SMP carries of an MFT: 16 ports of 32 MLIDs.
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

// MFT is what a switch is known to hold in its multicast forwarding table.
// Copies share their cells: Edit gives a table that may be changed.
type MFT struct {
	positions int
	// cells is indexed by block and position.
	cells []heldCell
}

type heldCell struct {
	// most has every port that the switch may have set. It is nil if that could be any.
	most *mad.MulticastBlock
	// exact says that it has set just those.
	exact bool
}

// emptyCell stands for every cell with no port set, which is most of them.
var emptyCell mad.MulticastBlock

// Edit is a copy of t for a switch with that many positions.
func (t MFT) Edit(positions uint8) MFT {
	return MFT{positions: int(positions), cells: slices.Clone(t.cells)}
}

// Blocks is the number of blocks up to the last that anything was ever known of.
func (t MFT) Blocks() uint16 { return uint16(len(t.cells) / max(t.positions, 1)) }

// AtMost has the ports that the switch may have set in a cell, or is nil if
// nothing is known. It must not be changed.
func (t MFT) AtMost(c MulticastCell) (most *mad.MulticastBlock, exact bool) {
	if c.Block >= t.Blocks() || int(c.Position) >= t.positions {
		return nil, false
	}
	held := t.cells[int(c.Block)*t.positions+int(c.Position)]
	return held.most, held.exact
}

// Cell is what the switch holds, or nil if that is not certain. It must not be changed.
func (t MFT) Cell(c MulticastCell) *mad.MulticastBlock {
	if most, exact := t.AtMost(c); exact {
		return most
	}
	return nil
}

// CellOrEmpty is Cell, with an empty cell for one that is not certain.
func (t MFT) CellOrEmpty(c MulticastCell) *mad.MulticastBlock {
	return cmp.Or(t.Cell(c), &emptyCell)
}

// SeemsEmpty reports whether no cell is known to have, or to have been given, a port.
func (t MFT) SeemsEmpty() bool {
	return !slices.ContainsFunc(t.cells, func(cell heldCell) bool { return cell.most != nil && *cell.most != emptyCell })
}

// Positions is the number of cells in each block.
func (t MFT) Positions() uint8 { return uint8(t.positions) }

// Cells yields every cell of the first blocks.
func (t MFT) Cells(blocks uint16) iter.Seq[MulticastCell] {
	return func(yield func(MulticastCell) bool) {
		for i := range int(blocks) * t.positions {
			if !yield(MulticastCell{Block: uint16(i / t.positions), Position: uint8(i % t.positions)}) {
				return
			}
		}
	}
}

// Extend makes the table span that many blocks. Nothing is known of the new ones.
func (t *MFT) Extend(blocks uint16) {
	if missing := int(blocks)*t.positions - len(t.cells); missing > 0 {
		t.cells = append(t.cells, make([]heldCell, missing)...)
	}
}

func (t *MFT) at(c MulticastCell) *heldCell {
	t.Extend(c.Block + 1)
	return &t.cells[int(c.Block)*t.positions+int(c.Position)]
}

// Record keeps what the switch has confirmed.
func (t *MFT) Record(c MulticastCell, held *mad.MulticastBlock) {
	if *held == emptyCell {
		held = &emptyCell
	}
	*t.at(c) = heldCell{most: held, exact: true}
}

// Forget records a write that may or may not have taken effect.
func (t *MFT) Forget(c MulticastCell, written *mad.MulticastBlock) {
	cell := t.at(c)
	if cell.most != nil {
		either := *cell.most
		for i := range either {
			either[i] |= written[i]
		}
		*cell = heldCell{most: &either}
	}
}

const allMLIDs = int(ib.PermissiveLID - ib.MinMulticastLID)

// MulticastRoom is how many MLIDs a switch can forward.
func (s *Switch) MulticastRoom() int {
	if s.RefusesMFT {
		return 0
	}
	return min(int(s.Info.MulticastFDBCap), allMLIDs)
}

// MulticastBlocks is the size of a switch's MFT.
func (s *Switch) MulticastBlocks() uint16 { return blocksFor(s.MulticastRoom()) }

func blocksFor(mlids int) uint16 {
	return uint16((mlids + mad.MulticastBlockSize - 1) / mad.MulticastBlockSize)
}

// HasMulticastTop reports whether a switch ignores the entries above its MulticastFDBTop.
func (f *Fabric) HasMulticastTop(id SwitchID) bool {
	// A top that an earlier manager has set still counts, and would cut off the groups above it.
	unused := f.WithoutMulticastTop && f.Switches[id].Info.MulticastFDBTop == 0
	return !unused && !f.Switches[id].RefusesMulticastTop && f.Port(f.Port0(id)).Info.CapMask.Has(mad.CapMulticastFDBTop)
}

// DropMulticastTop treats a switch as having none. Whatever its MFT holds then counts.
func (f *Fabric) DropMulticastTop(id SwitchID) {
	sw := &f.Switches[id]
	sw.RefusesMulticastTop, sw.Multicast = true, sw.Multicast.Edit(f.Node(sw.Node).Positions())
	sw.Multicast.Extend(sw.MulticastBlocks())
}

// ForwardingBlocks is how many blocks of a switch's MFT may be forwarding packets.
func (f *Fabric) ForwardingBlocks(id SwitchID) uint16 {
	sw := &f.Switches[id]
	if !f.HasMulticastTop(id) {
		return sw.Multicast.Blocks()
	}
	if !sw.Info.MulticastFDBTop.IsMulticast() {
		return 0
	}
	return min(blocksFor(int(sw.Info.MulticastFDBTop-ib.MinMulticastLID)+1), sw.MulticastBlocks())
}

// MaxMLIDs is how many groups every switch has room for. A switch with no MFT sets no limit.
func (f *Fabric) MaxMLIDs() int {
	most := allMLIDs
	for i := range f.Switches {
		if room := f.Switches[i].MulticastRoom(); room > 0 {
			most = min(most, room)
		}
	}
	return most
}
