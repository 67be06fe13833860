package discover

import (
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// readBlocks reads a table whose modifier is the block's number.
func readBlocks[B any, P interface {
	*B
	mad.Attribute
}](r *unicastReader, numbers []int, then func(map[int]*B, error)) {
	blocks := make(map[int]*B, len(numbers))
	var failed error
	smp.Each(numbers, func(number int, done func(error)) {
		if failed != nil {
			done(nil)
			return
		}
		block := new(B)
		askVendor(r.client, r.route, uint32(number), P(block), func(err error) {
			if blocks[number] = block; err != nil {
				failed = err
			}
			done(err)
		})
	}, func(err error) { then(blocks, err) })
}

// blocksToTop numbers the blocks that hold the LIDs up to the switch's top.
func (r *unicastReader) blocksToTop(blockSize int) []int {
	numbers := make([]int, int(r.Info.TopLID())/blockSize+1)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// readFromARTable takes the static ports as the switch's routes, if they pass the check.
func (r *unicastReader) readFromARTable(subgroups uint8) {
	readBlocks(r, r.blocksToTop(mad.ARBlockSize), func(blocks map[int]*mad.ARBlock, err error) {
		if IsSilence(err) {
			r.giveUp(err)
			return
		}
		entries, ports := make([]mad.AREntry, r.Info.TopLID()+1), make([]ib.PortNum, r.Info.TopLID()+1)
		for lid := 0; err == nil && lid < len(entries); lid++ {
			entries[lid] = blocks[lid/mad.ARBlockSize][lid%mad.ARBlockSize]
			ports[lid] = entries[lid].Port
		}
		if r.Adaptive.Checked = err == nil && r.isPlausible(ports); !r.Adaptive.Checked {
			r.readFromLFT()
			return
		}
		r.readGroups(entries, int(subgroups), func(groups map[uint16]mad.ARMask) {
			for lid, entry := range entries {
				// Groups may be all that carries this LID, as when fast recovery has gone round a lost link.
				if entry.State != mad.ARStatic && entry.Port != 0 && !r.isActive(entry.Port) {
					ports[lid] = r.firstActive(groups[entry.Group], entry.Port)
				}
			}
			r.take(ports)
			r.Adaptive.Groups = newGroups(entries, groups)
		})
	})
}

// maxGroups is the most that a switch has.
const maxGroups = 4096

// groupOf is an entry's part of fabric.ARGroups.Of.
func groupOf(entry mad.AREntry) uint16 {
	if entry.State == mad.ARStatic || entry.Port == 0 || entry.Group >= maxGroups {
		return 0
	}
	return entry.Group + 1
}

func newGroups(entries []mad.AREntry, masks map[uint16]mad.ARMask) *fabric.ARGroups {
	if masks == nil {
		return nil
	}
	g := &fabric.ARGroups{Of: make([]uint16, len(entries))}
	for lid, entry := range entries {
		g.Of[lid] = groupOf(entry)
	}
	for number := range slices.Max(g.Of) {
		g.Masks = append(g.Masks, masks[number])
	}
	return g
}

// readFromLFT is the second choice: the LFT may be out of date, or garbage. Then the routes stay unknown.
func (r *unicastReader) readFromLFT() {
	readBlocks(r, r.blocksToTop(mad.LinearBlockSize), func(blocks map[int]*mad.LinearBlock, err error) {
		if IsSilence(err) {
			r.giveUp(err)
			return
		}
		ports := make([]ib.PortNum, r.Info.TopLID()+1)
		for number, block := range blocks {
			copy(ports[number*mad.LinearBlockSize:], block[:])
		}
		if err == nil && r.isPlausible(ports) {
			r.take(ports)
		} else if !r.fabric.InUse(r.fabric.Port0(r.id)) {
			r.take(slices.Repeat([]ib.PortNum{ib.NoRoute}, len(ports)))
		}
	})
}

// isPlausible is the check of an inferred layout: the switch's own LID leads to
// port 0, and that of each host in service on it to the host's port.
func (r *unicastReader) isPlausible(ports []ib.PortNum) bool {
	f := r.fabric
	own := f.Port(f.Port0(r.id)).Info.LID
	// A table of zeros would pass that alone.
	if own == 0 || int(own) >= len(ports) || ports[own] != 0 || slices.Max(ports) == 0 {
		return false
	}
	for id, p := range f.PortsOf(r.Node) {
		if !f.FacesHost(id) || f.LinkState(id) != ib.StateActive {
			continue
		}
		if lid := f.Port(p.Peer).Info.LID; lid != 0 && int(lid) < len(ports) && ports[lid] != p.Num {
			return false
		}
	}
	return true
}

func (r *unicastReader) take(ports []ib.PortNum) {
	for lid, port := range ports {
		if port > r.fabric.Node(r.Node).Info.NumPorts {
			ports[lid] = ib.NoRoute
		}
	}
	r.LFT = fabric.LFT{Entries: ports}
	for b := range r.LFT.Blocks() {
		r.LFT.Confirm(b)
	}
}

// readGroups reads the groups that the entries name. Whether ARInfo counts subgroups from 0 or from 1 is
// not known, so it takes the reading in which each static port is in its own group. With none, there are no groups.
func (r *unicastReader) readGroups(entries []mad.AREntry, subgroups int, then func(map[uint16]mad.ARMask)) {
	groups := map[uint16]mad.ARMask{}
	for _, entry := range entries {
		if entry.State != mad.ARStatic && entry.Port != 0 {
			groups[entry.Group] = mad.ARMask{}
		}
	}
	var try func(size int)
	try = func(size int) {
		if size < max(subgroups, 1) {
			then(nil)
			return
		}
		needed := map[int]bool{}
		for group := range groups {
			for i := range size {
				needed[(int(group)*size+i)/mad.ARGroupBlockSize] = true
			}
		}
		readBlocks(r, slices.Sorted(maps.Keys(needed)), func(blocks map[int]*mad.ARGroupBlock, err error) {
			if err == nil {
				for group := range groups {
					groups[group] = joinSubgroups(blocks, int(group)*size, size)
				}
			}
			if err != nil || !r.holdStaticPorts(groups, entries) {
				try(size - 1)
				return
			}
			then(groups)
		})
	}
	try(subgroups + 1)
}

func joinSubgroups(blocks map[int]*mad.ARGroupBlock, first, size int) (group mad.ARMask) {
	for mask := first; mask < first+size; mask++ {
		for i, bits := range blocks[mask/mad.ARGroupBlockSize][mask%mad.ARGroupBlockSize] {
			group[i] |= bits
		}
	}
	return group
}

func (r *unicastReader) holdStaticPorts(groups map[uint16]mad.ARMask, entries []mad.AREntry) bool {
	return !slices.ContainsFunc(entries, func(entry mad.AREntry) bool {
		group := groups[entry.Group]
		return entry.State != mad.ARStatic && entry.Port != 0 && entry.Port != ib.NoRoute && !group.Has(entry.Port)
	})
}

func (r *unicastReader) isActive(port ib.PortNum) bool {
	node := r.fabric.Node(r.Node)
	return port <= node.Info.NumPorts && r.fabric.Port(node.Port0+fabric.PortID(port)).Info.State == ib.StateActive
}

func (r *unicastReader) firstActive(group mad.ARMask, otherwise ib.PortNum) ib.PortNum {
	for _, p := range r.fabric.PortsOf(r.Node) {
		if p.Num != 0 && group.Has(p.Num) && r.isActive(p.Num) {
			return p.Num
		}
	}
	return otherwise
}
