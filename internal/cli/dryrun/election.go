package dryrun

import (
	"fmt"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sm/election"
	"weft/internal/snapshot"
)

// elect lists the other managers, and ends the one on weft's own port. Unless the rehearsal stands by, weft is then master at once.
func (r *run) elect() {
	e, own := &r.report.Election, r.localGUID()
	e.Priority, e.Result, e.Reason, e.Managers = r.Config.Priority, Leads, "no other manager runs", []Manager{}
	r.eachAgent(func(d *snapshot.Device, port ib.PortNum, info *mad.PortInfo) {
		node, description := d.Identity()
		here, _ := d.NodeInfo(port)
		answer := d.Answers[snapshot.SMP(port, mad.AttrSMInfo, 0)]
		if !info.CapMask.Has(mad.CapIsSM) || answer.Status != mad.StatusOK {
			return
		}
		m := Manager{Port: r.portOf(&node, description.String(), port), State: "silent", SamePort: here.PortGUID == own}
		if said, found := d.Manager(port); found {
			m.State, m.Priority = said.State.String(), said.Priority
		}
		e.Managers = append(e.Managers, m)
	})
	r.copy.DismissManagers(own)
	switch {
	case len(e.Managers) == 0:
	case r.Alone:
		e.Reason = "the other managers are taken to have been stopped"
	case slices.ContainsFunc(e.Managers, func(m Manager) bool { return m.SamePort }):
		e.Result, e.Reason = AfterStop, "a port has room for one manager, so the one on this port has to be stopped first"
	default:
		e.Reason = "no other manager is master or outranks it"
	}
	if r.Config.Inactive {
		e.Result, e.Reason = StandsBy, "it is to start inactive, until a manager tells it otherwise"
	}
}

// stoodBy says whether the manager that weft has just deferred to would hand over.
func (t *takeover) stoodBy() {
	e, rules, managers := &t.report.Election, &t.Config.Election, t.manager.Status().Managers
	if t.Config.ReassignLIDs {
		t.log.add(fault.List{{Code: fault.IgnoredOptions, Text: "reassign_lids has no effect once weft has stood by; --alone shows what it does if the other managers are stopped first"}})
	}
	if t.Snapshot != nil && rules.Key != 0 {
		t.unseen("the other managers' sm_key, which is taken to be weft's")
	}
	t.unseen("whether the master is a weft too: its groups, partitions and drains would then be copied, and hosts need not join again")
	if t.Config.Inactive || len(managers) < 2 {
		return
	}
	first := ""
	if e.Result == AfterStop {
		first = e.Reason + "; then "
	}
	e.Result, e.Reason = Wins, first+"it outranks the other managers, so their master would hand over"
	for _, other := range managers[1:] {
		peer := election.Peer{Info: other.Info, Silent: other.Silent}
		why, isMaster := rules.Distrust(&peer), other.Info.State == ib.SMMaster
		switch {
		case isMaster && why != "":
			why = "is master, and is not asked to hand over: " + why
		case isMaster && other.Silent:
			why = "is silent, and not known to be dead"
		case why != "" || other.Silent || other.Info.State == ib.SMNotActive || !election.Outranks(&other.Info, &managers[0].Info):
			continue
		case other.Info.Priority == e.Priority:
			why = "has the same priority and a lower GUID"
		default:
			why = "has the higher priority"
		}
		e.Result, e.Reason = StandsBy, fmt.Sprintf("%sthe manager on %s port %d %s", first, other.Node.Name(), other.Port, why)
		return
	}
}
