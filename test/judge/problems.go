package judge

import (
	"fmt"
	"slices"

	"weft/internal/ib"
)

// maxExamples is how many findings of one kind are spelt out.
const maxExamples = 5

// findings collects lines that each start with their kind.
type findings struct {
	lines  []string
	kinds  []string
	counts map[string]int
}

func (f *findings) add(kind, format string, a ...any) {
	if f.counts == nil {
		f.counts = map[string]int{}
	}
	if f.counts[kind]++; f.counts[kind] <= maxExamples {
		f.lines = append(f.lines, kind+": "+fmt.Sprintf(format, a...))
	} else if f.counts[kind] == maxExamples+1 {
		f.kinds = append(f.kinds, kind)
	}
}

func (f *findings) all() []string {
	lines := slices.Clone(f.lines)
	for _, kind := range f.kinds {
		lines = append(lines, fmt.Sprintf("%s: %d more", kind, f.counts[kind]-maxExamples))
	}
	return lines
}

// Problems is empty for a fabric that is up and sound on one VL. Each line
// starts with "not Active", "VLs", "bad LID", "LID twice", "manager",
// "unreachable" or "credit loop".
func (f *Fabric) Problems() []string {
	var found findings
	f.checkLinks(&found)
	owners := f.checkLIDs(&found)
	f.checkRoutes(&found, f.findManager(&found, owners))
	return found.all()
}

func (f *Fabric) checkLinks(found *findings) {
	for _, port := range f.ports(func(*Port) bool { return true }) {
		info := &port.Info
		// A switch's port 0 has no link, and unless it is enhanced, no state that a manager sets.
		if port.Number != 0 && info.State != ib.StateActive && (port.Peer != nil || info.PhysState == ib.PhysLinkUp) {
			found.add("not Active", "%s is %s", port, info.State)
		}
		if port.Peer != nil && (info.OperationalVLs != port.Peer.Info.OperationalVLs || info.OperationalVLs > max(info.VLCap, ib.VLs1)) {
			found.add("lanes", "%s uses %d of its %d, and %s uses %d", port,
				info.OperationalVLs.Count(), info.VLCap.Count(), port.Peer, port.Peer.Info.OperationalVLs.Count())
		}
	}
}

func (f *Fabric) checkLIDs(found *findings) map[ib.LID]*Port {
	owners := map[ib.LID]*Port{}
	for _, port := range f.Endpoints() {
		lids := port.lids()
		if lids == nil {
			found.add("bad LID", "%s has LID %d with LMC %d", port, port.Info.LID, port.Info.LMC)
		}
		for _, lid := range lids {
			if other := owners[lid]; other != nil {
				found.add("LID twice", "%s and %s have LID %d", other, port, lid)
			}
			owners[lid] = port
		}
	}
	return owners
}

// findManager goes by MasterSMLID, which stays when a manager has done its work and left.
func (f *Fabric) findManager(found *findings, owners map[ib.LID]*Port) *Port {
	endpoints := f.Endpoints()
	first := endpoints[0]
	for _, port := range endpoints {
		if port.Info.MasterSMLID != first.Info.MasterSMLID {
			found.add("manager", "%s has it at LID %d, and %s at %d", port, port.Info.MasterSMLID, first, first.Info.MasterSMLID)
		}
	}
	manager := owners[first.Info.MasterSMLID]
	if manager == nil {
		found.add("manager", "no port has its LID, %d", first.Info.MasterSMLID)
	}
	return manager
}
