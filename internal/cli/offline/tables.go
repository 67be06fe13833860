package offline

import (
	"errors"
	"math/bits"

	"weft/internal/dump/lft"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/route/graph"
)

// dumped stands for a dump's tables where an engine's name would be.
const dumped = "tables"

// takeLIDs gives ports the LIDs that the dump names. If it names none they keep the
// topology's, and if that has none either, each gets those that its switch sends it.
func (r *run) takeLIDs(f *fabric.InForce, tables *lft.Tables) error {
	if err := r.checkSwitches(f, tables); err != nil {
		return err
	}
	delivered, given := lidMapOf(lastHops(f, tables)), plan.LIDMap{}
	agreeing := 0
	for id, p := range f.AllPorts() {
		if !p.IsEnd || !p.Info.LID.IsUnicast() {
			continue
		}
		lids := ib.LIDRange{Base: p.Info.LID, LMC: p.Info.LMC}
		if !f.OnSwitch(id) {
			// The output of ibnetdiscover -p has no LMC.
			lids.LMC = max(lids.LMC, r.Config.Policy.LMC)
		}
		if lids.Base != tables.Omitted {
			given[p.GUID] = lids
		}
		if delivered[p.GUID].Base == lids.Base {
			agreeing++
		}
	}
	switch {
	case len(tables.Owners) > 0:
		setLIDs(f, lidMapOf(tables.Owners))
	case len(given) > 0:
		setLIDs(f, given)
		if agreeing < len(given)/2 {
			r.warn(fault.DumpMismatch, "the dump names no ports, and its tables agree with only %d of the topology's %s; were both made at the same time?", agreeing, Count(len(given), "LID"))
		}
	default:
		setLIDs(f, delivered)
		r.warn(fault.DumpMismatch, "neither file says who has which LID, so each port is taken to have those that its switch sends it")
	}
	return nil
}

func (r *run) checkSwitches(f *fabric.InForce, tables *lft.Tables) error {
	var missing []string
	for _, sw := range f.Switches {
		if node := f.Node(sw.Node); tables.Switches[node.Info.NodeGUID] == nil {
			missing = append(missing, node.Name())
		}
	}
	if len(missing) == len(f.Switches) {
		return errors.New("no switch of the topology has a table in the dump; are they of the same fabric?")
	}
	if len(missing) > 0 {
		r.warn(fault.DumpMismatch, "the dump has no table for %s: %s", Count(len(missing), "switch"), list(missing, r.All))
	}
	if extra := len(tables.Switches) - len(f.Switches) + len(missing); extra > 0 {
		r.warn(fault.DumpMismatch, "the dump has tables for %s that the topology lacks", Count(extra, "switch"))
	}
	return nil
}

// lastHops has, for each LID, a port that some switch delivers it to.
func lastHops(f *fabric.InForce, tables *lft.Tables) map[ib.LID]ib.GUID {
	owners := map[ib.LID]ib.GUID{}
	for _, sw := range f.Switches {
		node := f.Node(sw.Node)
		var behind [256]ib.GUID
		for id, p := range f.PortsOf(sw.Node) {
			if behind[p.Num] = p.GUID; f.FacesHost(id) {
				behind[p.Num] = f.Port(p.Peer).GUID
			}
		}
		for lid, out := range tables.Switches[node.Info.NodeGUID] {
			if behind[out] != 0 {
				owners[ib.LID(lid)] = behind[out]
			}
		}
	}
	return owners
}

// lidMapOf gives each port the least aligned range that holds its first run of LIDs.
func lidMapOf(owners map[ib.LID]ib.GUID) plan.LIDMap {
	lidMap := plan.LIDMap{}
	for first := ib.LID(1); first <= ib.MaxUnicastLID; first++ {
		guid := owners[first]
		if _, seen := lidMap[guid]; seen || guid == 0 {
			continue
		}
		last := first
		for owners[last+1] == guid {
			last++
		}
		lmc := min(ib.LMC(bits.Len16(uint16(first^last))), ib.MaxLMC)
		lidMap[guid] = ib.LIDRange{Base: first >> lmc << lmc, LMC: lmc}
	}
	return lidMap
}

// excuseOmitted does not hold against the tables the one host that the dumping tool left out.
func (r *run) excuseOmitted(omitted ib.LID) {
	if omitted == 0 {
		return
	}
	r.warn(fault.DumpMismatch, "LID %d is not audited: dump_fts and ibroute leave out the top LID if it is a multiple of 64", omitted)
	if leftOut := &r.report.Topology.LeftOut; len(leftOut.Hosts) == 1 && len(leftOut.Switches) == 0 {
		leftOut.Hosts = leftOut.Hosts[:0]
	}
}

func routingOf(g *graph.Graph, tables *lft.Tables) graph.Routing {
	rows := make(graph.Tables, len(g.Switches))
	for i, sw := range g.Switches {
		rows[i] = tables.Switches[sw.GUID]
	}
	return graph.Routing{Tables: rows}
}
