package sim

import (
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// inheritMulticast loads the profile's table. Its other entries within the top are empty.
func (nd *node) inheritMulticast() error {
	top, last := nd.MulticastFDBTop, nd.lastMLID()
	if top != 0 && (!nd.hasMulticastTop() || top < ib.MaxUnicastLID || top > last) {
		return fmt.Errorf("MulticastFDBTop cannot be %#x", uint16(top))
	}
	for mlid := int(ib.MinMulticastLID); mlid <= int(top); mlid += mad.MulticastBlockSize {
		nd.inheritBlock(ib.LID(mlid))
	}
	for mlid, ports := range nd.MFT {
		if !mlid.IsMulticast() || mlid > last || len(ports) > 0 && int(slices.Max(ports)) >= len(nd.ports) {
			return fmt.Errorf("the multicast table cannot send MLID %#x to ports %d", uint16(mlid), ports)
		}
		nd.inheritBlock(mlid)
	}
	nd.switchInfo.MulticastFDBTop = top
	return nil
}

func (nd *node) inheritBlock(mlid ib.LID) {
	for position := range nd.positions() {
		var masks mad.MulticastBlock
		at, _ := tileOf(mlid, position)
		for i := range masks {
			for _, number := range nd.MFT[at.mlid(i)] {
				if int(number)/portsPerPosition == position {
					masks[i] |= 1 << (number % portsPerPosition)
				}
			}
		}
		nd.multicast.store(at, masks)
	}
}
