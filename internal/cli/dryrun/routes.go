package dryrun

import (
	"sync"

	"weft/internal/cli/offline"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sim"
)

func (r *run) compareRoutes(before, after []sim.NodeState) {
	routes := &r.report.Routes
	// pairs has each LID of a port that is in service before and after, under both of its numbers.
	var pairs [][2]int
	for i := range after {
		for number := range after[i].Ports {
			was, now := &before[i].Ports[number].Info, &after[i].Ports[number].Info
			isEnd := (number == 0) == (after[i].NodeInfo.Type == ib.Switch)
			if isEnd && was.State == ib.StateActive && was.LID.IsUnicast() && now.LID.IsUnicast() {
				for offset := range min(was.LMC, now.LMC).Count() {
					pairs = append(pairs, [2]int{int(was.LID) + offset, int(now.LID) + offset})
				}
			}
		}
	}
	for i := range after {
		moved := routes.Moved
		for _, pair := range pairs {
			if was := exit(&before[i], pair[0]); was != ib.NoRoute {
				if routes.Entries++; was != exit(&after[i], pair[1]) {
					routes.Moved++
				}
			}
		}
		if routes.Moved > moved {
			routes.Switches++
		}
	}
	var scoring sync.WaitGroup
	scoring.Go(func() { routes.Before = r.score(before) })
	routes.After = r.score(after)
	scoring.Wait()
	r.excuseVLs()
}

func exit(node *sim.NodeState, lid int) ib.PortNum {
	if lid >= len(node.LFT) {
		return ib.NoRoute
	}
	return node.LFT[lid]
}

// score is nil for a fabric without routes.
func (r *run) score(nodes []sim.NodeState) *offline.Verdict {
	if !offline.HasRoutes(nodes) {
		return nil
	}
	cfg := r.Config
	cfg.GUID, cfg.Policy.LMC = r.localGUID(), 0
	o := offline.Options{Config: &cfg}
	o.Topology, o.Tables = offline.Held(r.fabric.Topology(), nodes)
	result, err := offline.Run(o)
	if err != nil {
		return nil
	}
	return result.Routings[0].Verdict
}

// excuseVLs takes back a credit loop that the tables have on one VL, if weft has proved that its SLs part it.
func (r *run) excuseVLs() {
	after := r.report.Routes.After
	if after == nil || r.lanes == nil || r.log.has(fault.CreditLoop) {
		return
	}
	after.VLs = r.lanes.Count
	for _, soundness := range []*offline.Soundness{&after.HostRoutes, &after.AllRoutes} {
		if soundness.Problem == offline.CreditLoop {
			*soundness = offline.Soundness{Sound: true}
		}
	}
}
