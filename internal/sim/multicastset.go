package sim

import (
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

func (c *call) multicastTable() mad.Status {
	nd, modifier := c.at.node, c.request.Modifier
	at := tile{block: int(modifier & (1<<28 - 1)), position: int(modifier >> 28)}
	if at.position >= nd.positions() || at.block >= int(blocksFor(nd.multicastCap(), mad.MulticastBlockSize)) {
		return c.refuse(c.at.end(), RuleTableSize, "block %d at position %d is beyond the multicast table", at.block, at.position)
	}
	var masks mad.MulticastBlock
	if c.isSet() {
		c.read(&masks)
		c.network.setMulticastTile(nd, at, masks)
	}
	for i := range masks {
		masks[i] = nd.multicastMask(at, i, withGarbage)
	}
	if !nd.isGarbage(at) {
		// What a Get has shown to be empty stays so.
		nd.multicast.store(at, masks)
	}
	return c.succeed(&masks)
}

func (n *Network) setMulticastTile(nd *node, at tile, masks mad.MulticastBlock) {
	var added mad.MulticastBlock
	for i := range masks {
		masks[i] &= nd.existing(at.position)
		added[i] = masks[i] &^ nd.multicastMask(at, i, writtenOnly)
	}
	nd.multicast.store(at, masks)
	for i, mask := range added {
		if mask != 0 && at.mlid(i) <= nd.lastMLID() {
			n.blameLoop(at.mlid(i), nd.appendPorts(nil, at.position, mask))
		}
	}
}

func (n *Network) setMulticastTop(nd *node, top ib.LID) {
	before := nd.lastMLID()
	nd.switchInfo.MulticastFDBTop = top
	for _, mlid := range nd.multicast.writtenMLIDs() {
		if mlid > before {
			n.blameLoop(mlid, nd.multicastPorts(mlid, writtenOnly))
		}
	}
}

// blameLoop records a Set that added ports to an MLID, if packets that leave by them now loop.
func (n *Network) blameLoop(mlid ib.LID, added []*port) {
	if p := n.findLoop(mlid, added); p != nil {
		n.violate(added[0].end(), RuleMulticastLoop, "MLID %#x now goes round a loop through %v", uint16(mlid), p)
	}
}

// checkMulticastLoops also finds those that were written before their links became Active.
func (r *review) checkMulticastLoops(n *Network) {
	exits := map[ib.LID][]*port{}
	for i := range n.nodes {
		for _, mlid := range n.nodes[i].multicast.writtenMLIDs() {
			exits[mlid] = append(exits[mlid], n.nodes[i].multicastPorts(mlid, writtenOnly)...)
		}
	}
	for _, mlid := range slices.Sorted(maps.Keys(exits)) {
		if p := n.findLoop(mlid, exits[mlid]); p != nil {
			r.note(p, RuleMulticastLoop, "MLID %#x goes round a loop", uint16(mlid))
		}
	}
}
