package sa

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/qos"
	"weft/internal/sa/registry"
)

// Explanation is the PathRecord that a host would get, with the rule that chose each term, or else why it would get none.
type Explanation struct {
	Record                             mad.PathRecord
	KeyRule, SLRule, MTURule, RateRule string
	Refusal                            string
	// Hops are the ports by which a packet leaves each node, as far as it gets. DroppedAt is fabric.NoPort if it arrives.
	Hops      []fabric.PortID
	DroppedAt fabric.PortID
}

// Explain asks for a reversible path between two endpoints in service, in a partition, or for 0 in any. name names a port.
func (v *View) Explain(source, target fabric.Endpoint, key ib.PKey, name func(fabric.PortID) string) Explanation {
	p := &pathQuery{want: mad.PathRecord{Reversible: true, PKey: key}}
	mask := mad.PathReversible
	if key != 0 {
		mask |= mad.PathPKey
	}
	// Only a selector can be refused.
	_ = p.begin(&query{View: v, trusted: true}, mask)
	from, to := endpoint{Endpoint: source, lids: v.LIDsOf(source)}, endpoint{Endpoint: target, lids: v.LIDsOf(target)}
	level := p.levelOf(source, target)
	if _, ok := p.findPath(&from, &to, 0, 0); !ok {
		e := Explanation{Refusal: cmp.Or(p.refusal(source, target, name), p.refusal(target, source, name), "the two directions have no terms in common")}
		e.Hops, e.DroppedAt = p.follow(source, target)
		return e
	}
	e := Explanation{Record: p.record, KeyRule: p.keyRule(source, target, level), SLRule: p.slRule(level), DroppedAt: fabric.NoPort}
	p.Walk(source.Port, target.Port, to.lids.Base, func(out fabric.PortID) { e.Hops = append(e.Hops, out) })
	e.MTURule, e.RateRule = p.limitRules(source, target, level, name)
	return e
}

func (p *pathQuery) refusal(source, target fabric.Endpoint, name func(fabric.PortID) string) string {
	lid, at := p.LIDsOf(target).Base, source.Port
	if !p.Walk(source.Port, target.Port, lid, func(out fabric.PortID) { at = p.Port(out).Peer }) {
		return fmt.Sprintf("the route from %s to LID %d ends at %s", p.nameBy(source, name), lid, name(at))
	}
	level := p.levelOf(source, target)
	if !p.chooseKey(source, target, level).IsValid() {
		return p.keyRefusal(source, target, level, name)
	}
	route, _ := p.RoundTrip(source.Port, target.Port, p.LIDsOf(source).Base, lid)
	if t, ok := p.termsOf(source, target, route); !ok && p.mask.Has(mad.PathSL) && p.want.SL != t.sl {
		return fmt.Sprintf("it asked for SL %d, and the path needs SL %d", p.want.SL, t.sl)
	} else if !ok {
		return fmt.Sprintf("an SL to VL table between %s and %s drops SL %d", p.nameBy(source, name), p.nameBy(target, name), t.sl)
	}
	return ""
}

func (p *pathQuery) keyRefusal(source, target fabric.Endpoint, level *qos.Level, name func(fabric.PortID) string) string {
	if level.RestrictsPKeys() && p.chooseKey(source, target, nil).IsValid() {
		return "they share no partition that is allowed by " + levelName(level)
	}
	for _, e := range []fabric.Endpoint{source, target} {
		if key := p.want.PKey; key != 0 && !slices.ContainsFunc(p.KeysOf(e), key.SamePartition) {
			return fmt.Sprintf("%s is not in %s", p.nameBy(e, name), p.partitionName(key))
		}
	}
	for _, key := range p.KeysOf(source) {
		if slices.ContainsFunc(p.KeysOf(target), key.SamePartition) && (p.want.PKey == 0 || key.SamePartition(p.want.PKey)) {
			return fmt.Sprintf("both are limited members of %s, and one must be a full member; %s has the keys %v, and %s %v",
				p.partitionName(key), p.nameBy(source, name), p.KeysOf(source), p.nameBy(target, name), p.KeysOf(target))
		}
	}
	return fmt.Sprintf("they share no partition: %s has the keys %v, and %s %v", p.nameBy(source, name), p.KeysOf(source), p.nameBy(target, name), p.KeysOf(target))
}

// vportOf goes before the name of an endpoint's port.
func (v *View) vportOf(e fabric.Endpoint) string {
	if !e.IsVirtual() {
		return ""
	}
	return fmt.Sprintf("vport %d (%v) of ", e.Index, v.GUIDOf(e))
}

func (v *View) nameBy(e fabric.Endpoint, name func(fabric.PortID) string) string {
	return v.vportOf(e) + name(e.Port)
}

func (v *View) partitionName(key ib.PKey) string {
	if partition := v.Policy.Partitions.Find(key); partition != nil && partition.Name != "" {
		return fmt.Sprintf("partition %s (%v)", ib.Printable(partition.Name), key.Partition())
	}
	return fmt.Sprint("partition ", key.Partition())
}

func levelName(level *qos.Level) string {
	return ib.Printable(fmt.Sprintf("the QoS policy (%s)", cmp.Or(level.Rule, level.Name)))
}

func (p *pathQuery) keyRule(source, target fabric.Endpoint, level *qos.Level) string {
	usable := map[ib.PKey]bool{}
	for _, key := range p.KeysOf(source) {
		if slices.ContainsFunc(p.KeysOf(target), key.MayTalk) {
			usable[key.Partition()] = true
		}
	}
	switch name := p.partitionName(p.record.PKey); {
	case p.want.PKey != 0:
		return name + ", as asked"
	case level.RestrictsPKeys():
		return name + ", the lowest that is allowed by " + levelName(level)
	case len(usable) > 1:
		return fmt.Sprintf("%s, the first of %d that they can talk in", name, len(usable))
	default:
		return name + ", the only one that they can talk in"
	}
}

func (p *pathQuery) slRule(level *qos.Level) string {
	switch {
	case p.record.SL != p.policySL(p.record.PKey, level):
		return "the routing engine, which needs it against credit loops"
	case level != nil && level.HasSL:
		return levelName(level)
	case p.record.SL != 0:
		return "the SL of " + p.partitionName(p.record.PKey)
	default:
		return "the default"
	}
}

// limitRules name the first port on the way there and back that sets each limit, if it is not every port's.
func (p *pathQuery) limitRules(source, target fabric.Endpoint, level *qos.Level, name func(fabric.PortID) string) (mtu, rate string) {
	ports := []fabric.PortID{source.Port, target.Port}
	visit := func(out fabric.PortID) { ports = append(ports, out, p.Port(out).Peer) }
	p.Walk(source.Port, target.Port, p.record.DLID, visit)
	p.Walk(target.Port, source.Port, p.record.SLID, visit)
	narrowest := func(sets func(fabric.Limits) bool, otherwise string) string {
		i := slices.IndexFunc(ports, func(id fabric.PortID) bool { return sets(p.PortLimits(id)) })
		switch {
		case i < 0:
			return otherwise
		case slices.ContainsFunc(ports, func(id fabric.PortID) bool { return !sets(p.PortLimits(id)) }):
			return "the least on the way, at " + name(ports[i])
		default:
			return "that of every port on the way"
		}
	}
	policy, lowered := "the least of the two ports", "the fastest whose code both ports know"
	if level != nil {
		policy = levelName(level)
	}
	if level != nil && level.Rate == p.record.Rate {
		lowered = policy
	} else if p.Rules.MaxRate == p.record.Rate {
		lowered = "max_rate_enum"
	}
	return narrowest(func(l fabric.Limits) bool { return l.MTU == p.record.MTU }, policy), narrowest(func(l fabric.Limits) bool { return l.Rate == p.record.Rate }, lowered)
}

// GroupList is one multicast group and its members.
type GroupList struct {
	Record  mad.MCMemberRecord
	Members []registry.Member
}

// Groups is a copy of every group, in no order.
func (s *state) Groups() (groups []GroupList) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for g := range s.groups.All() {
		groups = append(groups, GroupList{g.Record, slices.Collect(g.Members())})
	}
	return groups
}
