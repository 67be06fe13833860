package doctor

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

func (x *exam) checkManagers() {
	var masters, silent []fabric.PortID
	if x.Observed == nil {
		masters = append(masters, x.Local)
	} else {
		silent = x.Observed.SilentManagers
	}
	for _, m := range x.OtherManagers {
		if m.Info.State == ib.SMMaster && !slices.Contains(masters, m.Port) {
			masters = append(masters, m.Port)
		}
	}
	switch {
	case len(masters) > 1:
		x.unmanaged = x.add(fault.SeveralMasters, critical, detail(x.ends(masters...), "%d managers are master at once", len(masters)))
		for _, id := range masters {
			x.unmanaged.follows(critical, detail(x.ends(id), "one is on %s", x.portName(id)))
		}
	case len(masters) == 0 && x.lacksKeys():
		x.skip("managers", "no master can be seen, but it may be among the devices that do not answer")
		return
	case len(masters) == 0:
		x.unmanaged = x.add(fault.NoMaster, critical, detail(nil, "the subnet has no master, so no link that comes up will work"))
		for _, m := range x.OtherManagers {
			x.unmanaged.follows(critical, detail(x.ends(m.Port), "the manager on %s is %v", x.portName(m.Port), m.Info.State))
		}
	}
	for _, id := range silent {
		if d := detail(x.ends(id), "the manager on %s does not answer", x.portName(id)); x.unmanaged != nil {
			x.unmanaged.follows(critical, d)
		} else {
			x.skip("managers", "%s", d.Text)
		}
	}
}

// rivals is the finding of several masters, or nil. Each gives out LIDs and writes routes of its own.
func (x *exam) rivals() *finding {
	if x.unmanaged != nil && x.unmanaged.code == fault.SeveralMasters {
		return x.unmanaged
	}
	return nil
}

// checkLIDs looks at the ports in service. One in Init may still hold the LID of an earlier day.
func (x *exam) checkLIDs() {
	holder := map[ib.LID]fabric.PortID{}
	var items []item
	for id, p := range x.AllPorts() {
		if !p.IsEnd || !p.Info.LID.IsUnicast() || !x.InUse(id) {
			continue
		}
		items = append(items, x.vportLIDClashes(id)...)
		isNamed := false
		for offset := range p.Info.LMC.Count() {
			lid := p.Info.LID + ib.LID(offset)
			if other, isHeld := holder[lid]; !isHeld {
				holder[lid] = id
			} else if !isNamed {
				isNamed, items = true, append(items, item{
					Detail:   detail(x.ends(other, id), "%s and %s both have LID %d, so only one of them gets its packets", x.portName(other), x.portName(id), lid),
					severity: critical, ports: []fabric.PortID{other, id},
				})
			}
		}
	}
	if rivals := x.rivals(); rivals != nil {
		for _, it := range items {
			rivals.follows(critical, it.Detail)
		}
	} else if len(items) > 0 {
		x.addTogether(fault.DuplicateLID, items, detail(nil, "%d ports have a LID that another has too, as after two subnets were joined", len(items)))
	}
}

// checkStates finds the links that are up, and that no manager has made Active.
func (x *exam) checkStates() {
	var items []item
	for id := range x.AllPorts() {
		if state := x.LinkState(id); x.IsFirstEnd(id) && state >= ib.StateInit && state < ib.StateActive {
			items = append(items, x.onLink(id, critical, "is up, but stays in %v", state))
		}
	}
	if x.unmanaged != nil && len(items) > 0 {
		x.unmanaged.follows(critical, detail(nil, "%d of the %d links are not Active", len(items), x.links))
	}
	items = slices.DeleteFunc(items, func(it item) bool {
		if x.unmanaged != nil {
			x.explain(x.unmanaged, it.ports...)
			return true
		}
		cause := x.causeAt(it.ports...)
		if cause != nil {
			cause.follows(it.severity, it.Detail)
		}
		return cause != nil
	})
	x.addBySwitch(fault.NotActive, items, "are up, but not Active")
}

func (x *exam) causeAt(ports ...fabric.PortID) *finding {
	for _, id := range ports {
		if x.causes[id] != nil {
			return x.causes[id]
		}
	}
	return nil
}
