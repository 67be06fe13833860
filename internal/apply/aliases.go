package apply

import (
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

const aliasField = "GUIDInfo"

// Aliases writes the blocks of ports' GUID tables that differ from the wanted
// ones, which are by physical port. Blocks that never held an alias are left alone.
func (r *Round) Aliases(ctx context.Context, wanted map[ib.GUID][]ib.GUID) error {
	for id, p := range r.ports() {
		if !r.fabric.IsReadyEnd(id) {
			continue
		}
		if size := r.aliased[r.fabric.NameOf(id)]; size > 0 && p.GUIDs() == nil {
			p.SetGUIDs(unknownGUIDs(p.GUID, size))
		}
		if want := wanted[p.GUID]; len(want)+len(p.GUIDs()) > 0 && !r.hasDeclined(id, aliasField, 0) {
			r.writeAliases(id, want)
		}
	}
	return r.client.Wait(ctx)
}

func (r *Round) writeAliases(id fabric.PortID, want []ib.GUID) {
	p := r.fabric.Port(id)
	size := max(len(want), len(p.GUIDs()))
	var writes []write
	for first := 0; first < size; first += mad.GUIDBlockSize {
		if block := guidBlock(p.GUID, want, first); block != guidBlock(p.GUID, p.GUIDs(), first) {
			writes = append(writes, write{modifier: uint32(first / mad.GUIDBlockSize), attr: func() mad.Attribute { return new(block) }})
		}
	}
	r.writeInTurn(r.fabric.Route(id), writes, attempts, func(err error) {
		switch {
		case err == nil:
			p.SetGUIDs(want)
			r.aliased[r.fabric.NameOf(id)] = len(want)
		case smp.Refused(err):
			r.giveUp(id, aliasField, 0)
			r.faults.Add(fault.AliasNotWritten, "%s refuses alias GUIDs, so only the SA knows them: %v", r.fabric.PortName(id), err)
		default:
			p.SetGUIDs(unknownGUIDs(p.GUID, size))
			r.aliased[r.fabric.NameOf(id)] = size
			r.faults.Add(fault.SetFailed, "cannot set the alias GUIDs of %s: %v", r.fabric.PortName(id), err)
		}
	})
}

// unknownGUIDs stands for a table that may hold anything: it differs in every block from any real one.
func unknownGUIDs(own ib.GUID, size int) []ib.GUID { return slices.Repeat([]ib.GUID{own}, size) }

// guidBlock is the block of a table that starts at first. Entry 0 of a table is the port's own GUID.
func guidBlock(own ib.GUID, table []ib.GUID, first int) mad.GUIDBlock {
	var block mad.GUIDBlock
	copy(block[:], table[min(first, len(table)):])
	if first == 0 {
		block[0] = own
	}
	return block
}
