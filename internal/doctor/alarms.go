package doctor

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// namedPort is how an alarm's text names a port, or a whole node.
var namedPort = regexp.MustCompile(`(0x[0-9a-f]{16})(?:\)? port (\d+))?`)

// isStranger reports whether a port has a link to a device that is not in the view.
func (x *exam) isStranger(id fabric.PortID) bool {
	p := x.Port(id)
	return p.Num != 0 && p.Peer == fabric.NoPort && p.Info.IsUp()
}

func (x *exam) hasStranger(sw fabric.SwitchID) bool {
	for id := range x.PortsOf(x.Switches[sw].Node) {
		if x.isStranger(id) {
			return true
		}
	}
	return false
}

func (x *exam) hasAlarm(code fault.Code) bool {
	return slices.ContainsFunc(x.Alarms, func(alarm fault.Standing) bool { return alarm.Code == code })
}

// checkBlind is for a weft that sees no fabric.
func (x *exam) checkBlind() {
	why := "this weft has no view of it"
	for _, alarm := range x.Alarms {
		switch alarm.Code {
		case fault.LinkDown:
			x.add(alarm.Code, critical, detail(nil, "%s", alarm.Text))
		case fault.LockedPort:
			why = alarm.Text
		}
	}
	x.skip("fabric", "%s", why)
}

// lacksKeys reports whether an observer has met devices that may demand an M_Key, and none that has taken one from it.
func (x *exam) lacksKeys() bool {
	const hidesAll = 2
	return x.Observed != nil && x.hasAlarm(fault.LockedPort) &&
		!x.AnyEnd(func(p *fabric.Port) bool { return p.Info.MKeyProtection >= hidesAll && p != x.Port(x.Local) })
}

// isPassedOn is false for what another check finds in more detail, and for what asks nothing of anybody.
func (x *exam) isPassedOn(code fault.Code) bool {
	switch code {
	case fault.ThrottledLink, fault.UnhealthyLink, fault.NotActive, fault.DuplicateLID, fault.NoMaster, fault.SeveralMasters, fault.OtherMaster, fault.Unreachable,
		fault.Miscabled, fault.ValueNotKept, fault.NoEnforcement, fault.AliasNotWritten, fault.Withdrawn, fault.AdaptiveRouting:
		return false
	case fault.CreditLoop, fault.LockedPort, fault.Planes:
		return x.Observed == nil
	case fault.SilentPeer:
		return !x.lacksKeys()
	default:
		return code.IsWarning()
	}
}

// checkAlarms makes one finding of each code, as one device that is silent or copied raises an alarm at each of its links.
func (x *exam) checkAlarms() {
	byCode := map[fault.Code][]item{}
	for _, alarm := range x.Alarms {
		switch {
		case x.isPassedOn(alarm.Code):
			byCode[alarm.Code] = append(byCode[alarm.Code], x.alarmItem(alarm.Fault))
		case alarm.Code == fault.LockedPort && x.lacksKeys(), alarm.Code == fault.Planes:
			x.skip("devices", "%s", alarm.Text)
		}
	}
	// That a silent device cannot be read is no news.
	silent := map[string]bool{}
	for _, it := range byCode[fault.SilentPeer] {
		if len(it.Ends) > 0 && it.Ends[0].Port == 0 {
			silent[it.Ends[0].Node] = true
		}
	}
	byCode[fault.Unreadable] = slices.DeleteFunc(byCode[fault.Unreadable], func(it item) bool { return len(it.Ends) > 0 && silent[it.Ends[0].Node] })
	for _, code := range sortedKeys(byCode) {
		items := byCode[code]
		if len(items) == 0 {
			continue
		}
		head := detail(nil, "%d alarms of this kind stand", len(items))
		strangers := countFunc(items, func(it item) bool { return slices.ContainsFunc(it.ports, x.isStranger) })
		if code == fault.SilentPeer && strangers == len(items) {
			head = detail(nil, "no answer comes from behind %d ports, as when one switch hangs", strangers)
		}
		if f := x.addTogether(code, items, head); strangers > 1 {
			x.unnamedSwitch = f
		}
	}
}

// checkPlan adds what the plan says of a missing or slow cable to the finding that there is of it.
func (x *exam) checkPlan() {
	same := []fault.Code{fault.MissingSwitch, fault.MissingCable, fault.MissingHost, fault.FewUplinks, fault.SilentPeer, fault.ThrottledLink}
	var items []item
	for _, alarm := range x.Alarms {
		if alarm.Code != fault.Miscabled {
			continue
		}
		it := x.alarmItem(alarm.Fault)
		if cause := x.causes[x.FindPort(alarm.At.Node, alarm.At.Port)]; cause != nil && slices.Contains(same, cause.code) {
			cause.follows(it.severity, it.Detail)
		} else {
			items = append(items, it)
		}
	}
	if len(items) > 0 {
		x.addTogether(fault.Miscabled, items, detail(nil, "the cabling differs from the plan"))
	}
}

func (x *exam) alarmItem(alarm fault.Fault) item {
	it := item{severity: warning}
	if alarm.Code.Blocks() || alarm.Code == fault.DuplicateGUID || alarm.Code == fault.CreditLoop || alarm.Code == fault.MulticastLoop {
		it.severity = critical
	}
	for _, match := range namedPort.FindAllStringSubmatch(alarm.Text, -1) {
		guid, _ := ib.ParseGUID(match[1])
		num, err := strconv.ParseUint(cmp.Or(match[2], "0"), 10, 8)
		if id := x.FindPort(guid, ib.PortNum(num)); err == nil && id != fabric.NoPort && !slices.Contains(it.ports, id) {
			it.ports = append(it.ports, id)
		}
	}
	it.Detail = detail(x.ends(it.ports...), "%s", alarm.Text)
	// The ports of a credit loop have nothing wrong with them.
	it.ports = slices.DeleteFunc(it.ports, func(id fabric.PortID) bool { return !x.isStranger(id) && x.LinkState(id) == ib.StateActive })
	return it
}

// markedPorts are those that weft has seen to flap, or to send error traps.
func (x *exam) markedPorts() []ib.NodePort {
	ports := slices.AppendSeq(slices.Clone(x.Flapping), maps.Keys(x.Avoid.Unhealthy))
	slices.SortFunc(ports, ib.NodePort.Compare)
	return ports
}

func (x *exam) checkMarks() {
	var items []item
	seen := map[fabric.PortID]bool{}
	for _, port := range x.markedPorts() {
		id := x.FindPort(port.Node, port.Port)
		if id == fabric.NoPort || seen[id] {
			continue
		}
		symptom := "keeps going down or reporting errors"
		if slices.Contains(x.Flapping, port) {
			symptom = "keeps going down"
		}
		it := x.onLink(id, warning, "%s", symptom)
		if far := x.lost[id]; far != nil {
			end := x.Names.End(&far.Node, far.Port)
			it.Detail = detail(append(it.Ends, end), "the link from %s to %s %s, and is down now", x.portName(id), x.name(end), symptom)
		}
		for _, end := range it.ports {
			seen[end] = true
		}
		items = append(items, it)
	}
	x.addBySwitch(fault.UnhealthyLink, items, "are unhealthy")
}

func (x *exam) isMarked(id fabric.PortID) bool {
	return x.causes[id] != nil && x.causes[id].code == fault.UnhealthyLink
}
