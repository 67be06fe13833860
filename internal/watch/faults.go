package watch

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// patience is how long a master may take over a link that has come up.
const patience = 30 * time.Second

func (s *session) masters() (ports []fabric.PortID) {
	for _, m := range s.managers {
		if !m.Silent && m.Info.State == ib.SMMaster {
			ports = append(ports, m.Port)
		}
	}
	return ports
}

func (s *session) hasOneMaster() bool { return len(s.masters()) == 1 }

// judge adds what is wrong with the view, and reports whether the subnet is up.
func (s *session) judge(faults *fault.List) bool {
	s.judgeManagers(faults)
	allActive := s.judgeLinks(faults)
	clashes := s.judgeLIDs(faults)
	s.judgeVPorts(faults)
	audit := s.audits.latest
	if audit == nil {
		return allActive && s.hasOneMaster() && s.tables.wereRead && len(s.view.Switches) == 0
	}
	if len(audit.Losses) > 0 {
		text := audit.Losses[0].Describe(subnet.End.String)
		if more := len(audit.Losses) - 1; more > 0 {
			text += fmt.Sprintf("; %d more paths are lost at %d other places", audit.LostPaths-audit.Losses[0].Paths, more)
		}
		faults.AddAbout(audit.Losses[0].At.String(), fault.Unreachable, "%s", text)
	}
	if audit.Loop != nil && !audit.LoopInDoubt {
		var hops []string
		for _, hop := range audit.Loop {
			hops = append(hops, hop.String())
		}
		faults.AddAbout("held", fault.CreditLoop, "the master's routes between hosts have a credit loop, and can deadlock under load: %s", strings.Join(hops, ", "))
	}
	return allActive && !clashes && s.hasOneMaster() && !audit.LosesHosts()
}

func (s *session) judgeManagers(faults *fault.List) {
	var names []string
	for _, id := range s.masters() {
		names = append(names, s.view.PortName(id))
	}
	switch silent := s.view.Observed.SilentManagers; {
	case len(names) > 1:
		faults.Add(fault.SeveralMasters, "%d managers are master at once, on %s; stop all but one, or give them the same sm_key", len(names), strings.Join(names, " and "))
	// A standby's own election deals with that.
	case len(names) == 1 || s.o.IsManager:
	case len(silent) > 0:
		faults.Add(fault.NoMaster, "no manager says that it is master, and the one on %s does not answer", s.view.PortName(silent[0]))
	case len(s.view.Unanswered) > 0:
		faults.Add(fault.NoMaster, "no master can be seen, but it may be behind a device that does not answer")
	default:
		faults.Add(fault.NoMaster, "the subnet has no master, so no link that comes up will work; start one")
	}
}

// judgeLinks reports whether all are Active.
func (s *session) judgeLinks(faults *fault.List) bool {
	v, waiting, first, overdue := s.view, map[ib.NodePort]time.Time{}, fabric.NoPort, 0
	for id, p := range v.AllPorts() {
		if !v.IsFirstEnd(id) {
			continue
		}
		if runs, best, throttled := v.Throttled(id); throttled {
			faults.AddAt(v.NameOf(id), fault.ThrottledLink, "the link from %s to %s runs at %v, although both ends enable %v", v.PortName(id), v.PortName(p.Peer), runs, best)
		}
		if v.LinkState(id) == ib.StateActive {
			continue
		}
		since := cmp.Or(s.waiting[v.NameOf(id)], time.Now())
		if waiting[v.NameOf(id)] = since; time.Since(since) >= patience {
			if overdue++; first == fabric.NoPort {
				first = id
			}
		}
	}
	if s.waiting = waiting; overdue > 0 {
		faults.AddAbout("observed", fault.NotActive, "%d links are up and the master has not made them Active, such as from %s to %s",
			overdue, v.PortName(first), v.PortName(v.Port(first).Peer))
	}
	return len(waiting) == 0
}

// judgeLIDs reports whether ports in service share one.
func (s *session) judgeLIDs(faults *fault.List) (clashes bool) {
	v := s.view
	for id, p := range v.AllPorts() {
		if !p.IsEnd || v.Ready(id) || !v.InUse(id) || !p.Info.LID.IsUnicast() {
			continue
		}
		for offset := range p.Info.LMC.Count() {
			if other := v.ByLID(p.Info.LID + ib.LID(offset)); other != fabric.NoPort {
				clashes = true
				faults.Add(fault.DuplicateLID, "%s and %s both have LID %d, so only one of them gets its packets", v.PortName(other), v.PortName(id), p.Info.LID+ib.LID(offset))
				break
			}
		}
	}
	return clashes
}
