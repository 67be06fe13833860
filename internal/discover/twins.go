package discover

import (
	"fmt"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
)

// holders are the devices that keep their GUIDs.
type holders struct {
	byNode, byPort map[ib.GUID]*device
	byNumber       map[intent.Place]*device
}

func newHolders() *holders {
	return &holders{map[ib.GUID]*device{}, map[ib.GUID]*device{}, map[intent.Place]*device{}}
}

func (h *holders) add(d *device) {
	h.byNode[d.node.Info.NodeGUID], h.byPort[d.node.Info.PortGUID], h.byNumber[d.end().place()] = d, d, d
}

// rival is the holder whose identity a device repeats, or nil.
func (h *holders) rival(d *device) (ib.GUID, *device) {
	info := &d.node.Info
	if sibling := h.byNode[info.NodeGUID]; sibling != nil && (sibling.node.Info.Type != info.Type || sibling.node.Info.NumPorts != info.NumPorts) {
		return info.NodeGUID, sibling
	}
	if other := h.byNumber[d.end().place()]; other != nil {
		return info.NodeGUID, other
	}
	return info.PortGUID, h.byPort[info.PortGUID]
}

// dropTwins leaves out each adapter port that repeats the identity of another device, and
// names the known copies. Switches with one node GUID are told apart by their links, not here.
func (s *survey) dropTwins() {
	h := newHolders()
	dropped := map[*device]bool{}
	for _, d := range s.bySeniority() {
		guid, other := h.rival(d)
		if other == nil {
			h.add(d)
			continue
		}
		// What is cached may be out of date: the cable may have been moved.
		proved := !s.isCached(d) && !s.isCached(other)
		if proved {
			s.addCopy(s.via[d], guid)
		}
		if port := d.node.Info.PortGUID; port != guid && h.byPort[port] != nil && proved && !s.isCached(h.byPort[port]) {
			s.addCopy(s.via[d], port)
		}
		s.addTwin(guid, other, s.via[d], proved)
		dropped[d] = true
	}
	for _, known := range s.known {
		if guid, other := h.rival(known.claim); other != nil {
			s.addTwin(guid, other, known.behind, true)
			continue
		}
		s.leftOut[known.behind.place()] = true
		s.faults.Add(fault.DuplicateGUID, "the device behind %s, with port GUID %v, is left out, as it was seen to copy another's GUID%s",
			known.behind.name(), known.claim.node.Info.PortGUID, wayBackIn(known.behind))
	}
	s.drop(dropped)
}

func (s *survey) isCached(d *device) bool {
	via := s.via[d]
	return d.cached || via != nil && (via.cached || via.device.cached)
}

func (s *survey) addCopy(behind *port, guid ib.GUID) {
	// In a list of copies, zero stands for every GUID.
	if guid != intent.AnyGUID {
		s.copies = append(s.copies, intent.Copy{At: behind.place(), GUID: guid})
	}
}

func (s *survey) addTwin(guid ib.GUID, stays *device, twinBehind *port, remembered bool) {
	place, way := "on route "+stays.route.String(), ""
	if via, kept := s.via[stays]; kept && via == nil {
		place = "which is the manager's own"
	} else if kept {
		place = "behind " + via.name()
	}
	if s.leftOut[twinBehind.place()] = true; remembered && !s.options.Observes {
		way = wayBackIn(twinBehind)
	}
	s.faults.Add(fault.DuplicateGUID, "two devices have GUID %v: %s %s, and one behind %s, which is left out%s",
		guid, stays.node.Name(), place, twinBehind.name(), way)
}

func wayBackIn(behind *port) string {
	return fmt.Sprintf("; it stays out until its GUID changes, or until: weft accept %v:%d", behind.place().Node, behind.num)
}

// bySeniority orders the devices by their claim to a GUID, and the nearer before the farther.
func (s *survey) bySeniority() []*device {
	rank := make(map[*device]int, len(s.kept))
	for _, d := range s.kept {
		for _, claim := range s.claims(d) {
			if rank[d] *= 2; !claim {
				rank[d]++
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(s.kept), func(a, b *device) int { return rank[a] - rank[b] })
}

// claims are the reasons to let a device keep its GUIDs, the strongest first.
func (s *survey) claims(d *device) [7]bool {
	info, via, memory := &d.node.Info, s.via[d], s.options.Identities
	if via == nil {
		return [...]bool{true, true, true, true, true, true, true}
	}
	here := home{node: info.NodeGUID}
	if !d.isSwitch() {
		here.at = via.place()
	}
	atHome, inService := memory.homes[info.PortGUID] == here, d.inService()
	// A host can change its GUID without leaving Active.
	if was, stayed := peerIn(s.options.Previous, via); stayed && (was.PortGUID != info.PortGUID || was.NodeGUID != info.NodeGUID) {
		inService = false
	}
	lid := memory.LIDs[info.PortGUID].Base
	// If a GUID seemed to have moved, and is now at its old place too, it was taken while its owner was away.
	returns := !d.isSwitch() && memory.vacated[here.at] == info.PortGUID
	return [...]bool{false, d.isSwitch() && (atHome || inService), returns, inService, atHome, lid != 0 && lid == d.end().info.LID, d.isSwitch()}
}
