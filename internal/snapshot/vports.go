package snapshot

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// IndexPlace is the half of a modifier that holds a vport's index. The other holds the block.
type IndexPlace uint8

// The inferred place, and the other.
const (
	HighIndex IndexPlace = iota
	LowIndex
)

// Modifier addresses a block of a vport.
func (p IndexPlace) Modifier(index ib.VPortIndex, block int) uint32 {
	if p == LowIndex {
		return uint32(block)<<16 | uint32(index)
	}
	return uint32(index)<<16 | uint32(block)
}

// MaxVPorts bounds those of one port that are read. No adapter is known to have more.
const MaxVPorts = 2048

// ListedVPort is one that VPortState shows as not Down.
type ListedVPort struct {
	Index ib.VPortIndex
	State ib.PortState
}

// VPorts lists a port's, in order.
func (d *Device) VPorts(port ib.PortNum) (listed []ListedVPort) {
	var info mad.VirtualizationInfo
	var states mad.VPortStates
	if !d.Get(port, 0, &info) {
		return nil
	}
	for first := 0; first <= int(info.Top) && d.Get(port, uint32(first/len(states)), &states); first += len(states) {
		for i, state := range states {
			if state > ib.StateDown && first+i <= int(info.Top) && len(listed) < MaxVPorts {
				listed = append(listed, ListedVPort{ib.VPortIndex(first + i), state})
			}
		}
	}
	return listed
}

// IndexPlace is the one by which some function of a port has shown a GUID of its own. With no function, it is the inferred one.
func (d *Device) IndexPlace(port ib.PortNum) (place IndexPlace, found bool) {
	node, _ := d.NodeInfo(port)
	listed := d.VPorts(port)
	for _, place := range [...]IndexPlace{HighIndex, LowIndex} {
		for _, vport := range listed {
			var info mad.VPortInfo
			if vport.Index != 0 && d.Get(port, place.Modifier(vport.Index, 0), &info) && info.GUID != node.PortGUID {
				return place, true
			}
		}
	}
	return HighIndex, len(listed) == 0 || listed[len(listed)-1].Index == 0
}
