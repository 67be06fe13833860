package sim

import (
	"maps"
	"math/bits"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	portsPerPosition = 16
	maxMulticastCap  = int(ib.PermissiveLID - ib.MinMulticastLID)
)

// tile names what one SMP carries of an MFT: 16 ports of 32 MLIDs.
type tile struct{ block, position int }

type multicastTable struct {
	// tiles keeps no empty one, since a manager clears thousands of them.
	tiles map[tile]*mad.MulticastBlock
	// known is indexed by block, and has a bit for each position that holds no garbage.
	known []uint16
}

func (t *multicastTable) isKnown(at tile) bool {
	return at.block < len(t.known) && t.known[at.block]>>at.position&1 != 0
}

func (t *multicastTable) store(at tile, masks mad.MulticastBlock) {
	if missing := at.block + 1 - len(t.known); missing > 0 {
		t.known = append(t.known, make([]uint16, missing)...)
	}
	t.known[at.block] |= 1 << at.position
	switch {
	case masks == mad.MulticastBlock{}:
		delete(t.tiles, at)
	case t.tiles == nil:
		t.tiles = map[tile]*mad.MulticastBlock{at: &masks}
	default:
		t.tiles[at] = &masks
	}
}

// writtenMLIDs lists those for which some port was written, in order.
func (t *multicastTable) writtenMLIDs() []ib.LID {
	found := map[ib.LID]bool{}
	for at, masks := range t.tiles {
		for i, mask := range masks {
			if mask != 0 {
				found[at.mlid(i)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func (at tile) mlid(i int) ib.LID {
	return ib.MinMulticastLID + ib.LID(at.block*mad.MulticastBlockSize+i)
}

func tileOf(mlid ib.LID, position int) (at tile, index int) {
	offset := int(mlid - ib.MinMulticastLID)
	return tile{offset / mad.MulticastBlockSize, position}, offset % mad.MulticastBlockSize
}

func (nd *node) hasMulticastTop() bool { return nd.CapMask.Has(mad.CapMulticastFDBTop) }

func (nd *node) positions() int { return int(blocksFor(len(nd.ports), portsPerPosition)) }

func (nd *node) multicastCap() int { return min(int(nd.MulticastFDBCap), maxMulticastCap) }

// lastMLID is the highest that is forwarded by the table.
func (nd *node) lastMLID() ib.LID {
	if top := nd.switchInfo.MulticastFDBTop; top != 0 {
		return top
	}
	return ib.MaxUnicastLID + ib.LID(nd.multicastCap())
}

// existing has the bits of the ports that a position has.
func (nd *node) existing(position int) mad.PortMask {
	return 1<<min(len(nd.ports)-position*portsPerPosition, portsPerPosition) - 1
}

// view says whether what was never written counts.
type view bool

const (
	withGarbage view = true
	writtenOnly view = false
)

// isGarbage is never true before MulticastFDBTop is set: a switch that is used without it must start empty.
func (nd *node) isGarbage(at tile) bool {
	return nd.switchInfo.MulticastFDBTop != 0 && !nd.multicast.isKnown(at)
}

func (nd *node) multicastMask(at tile, index int, v view) mad.PortMask {
	if masks := nd.multicast.tiles[at]; masks != nil {
		return masks[index]
	}
	if v == withGarbage && nd.isGarbage(at) {
		return mad.PortMask(scramble(nd.salt^uint64(at.mlid(index))<<4^uint64(at.position))) & nd.existing(at.position)
	}
	return 0
}

func (nd *node) multicastPorts(mlid ib.LID, v view) (ports []*port) {
	if mlid > nd.lastMLID() {
		return nil
	}
	for position := range nd.positions() {
		at, index := tileOf(mlid, position)
		ports = nd.appendPorts(ports, position, nd.multicastMask(at, index, v))
	}
	return ports
}

func (nd *node) appendPorts(ports []*port, position int, mask mad.PortMask) []*port {
	for ; mask != 0; mask &= mask - 1 {
		ports = append(ports, &nd.ports[position*portsPerPosition+bits.TrailingZeros16(uint16(mask))])
	}
	return ports
}

// multicastExits is where a switch copies a packet, and whether it has anything
// to go by. An MLID that has no port in the table takes a default port.
func (nd *node) multicastExits(in *port, mlid ib.LID, v view) (exits []*port, found bool) {
	if exits = nd.multicastPorts(mlid, v); len(exits) == 0 {
		number := nd.switchInfo.DefaultMulticastPrimaryPort
		if in.number == number {
			number = nd.switchInfo.DefaultMulticastNotPrimaryPort
		}
		out := nd.port(uint32(number))
		if out == nil {
			return nil, false
		}
		exits = []*port{out}
	}
	return slices.DeleteFunc(exits, func(out *port) bool { return out == in }), true
}

// exposedGarbage finds the first tile within MulticastFDBTop that was never written.
func (nd *node) exposedGarbage() (block, position int, found bool) {
	for block := range int(blocksFor(int(nd.lastMLID()-ib.MaxUnicastLID), mad.MulticastBlockSize)) {
		for position := range nd.positions() {
			if nd.isGarbage(tile{block, position}) {
				return block, position, true
			}
		}
	}
	return 0, 0, false
}

func (nd *node) multicastEntries() map[ib.LID][]ib.PortNum {
	entries, mlids := map[ib.LID][]ib.PortNum{}, nd.multicast.writtenMLIDs()
	if _, _, found := nd.exposedGarbage(); found {
		mlids = nil
		for mlid := ib.MinMulticastLID; mlid <= nd.lastMLID(); mlid++ {
			mlids = append(mlids, mlid)
		}
	}
	for _, mlid := range mlids {
		for _, p := range nd.multicastPorts(mlid, withGarbage) {
			entries[mlid] = append(entries[mlid], p.number)
		}
	}
	return entries
}
