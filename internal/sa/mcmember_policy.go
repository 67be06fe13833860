package sa

import (
	"fmt"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// defineGroups makes the policy's groups exist, and holds all others to its rules.
func (s *state) defineGroups() {
	v := s.current
	records, defined := s.policyGroups()
	for g := range s.groups.All() {
		s.applyRules(g, defined[g.Record.MGID] != "")
	}
	changed := map[ib.GID]*registry.Group{}
	s.lacksGroups = false
	for _, record := range records {
		g, err := s.groups.Define(record, v.Rules.ConsolidateIPv6)
		if err != nil {
			_ = s.noRoom(err) // There is no request to refuse.
			s.lacksGroups = true
			continue
		}
		if s.retune(g, record) {
			changed[record.MGID] = g
			s.warn(fault.GroupConflict, "changed "+record.MGID.String(), "group %v of %s has new parameters; "+
				"hosts that are in it use the old ones until they join again", record.MGID, defined[record.MGID])
		}
		s.groups.Amend(g, record)
		for _, namesake := range s.groups.Named(record.MGID) {
			if namesake != g && namesake.Permanent {
				s.groups.Undefine(namesake)
			}
		}
	}
	if len(changed) > 0 {
		s.followBroadcasts(changed)
	}
}

// policyGroups has the groups that the partitions define, in order, and the partition of each.
func (s *state) policyGroups() (records []mad.MCMemberRecord, defined map[ib.GID]string) {
	v := s.current
	if v.Policy.Partitions == nil || v.Rules.DisableMulticast {
		return nil, nil
	}
	defined = map[ib.GID]string{}
	for _, p := range v.Policy.Partitions.Partitions {
		name := fmt.Sprintf("partition %v", p.Key)
		for _, g := range p.Groups {
			if first := defined[g.MGID]; first != "" {
				s.warn(fault.GroupConflict, g.MGID.String(), "group %v is defined in %s and again in %s; the first counts", g.MGID, first, name)
				continue
			}
			defined[g.MGID] = name
			records = append(records, exactly(mad.MCMemberRecord{
				MGID: g.MGID, PKey: p.Key.Full(), QKey: g.QKey, MTU: g.MTU, Rate: v.Rules.capRate(g.Rate),
				Lifetime: v.Policy.SubnetTimeout, SL: g.SL, TrafficClass: g.TrafficClass, FlowLabel: g.FlowLabel,
				HopLimit: g.HopLimit, Scope: g.Scope, JoinState: mad.JoinFull,
			}))
		}
	}
	return records, defined
}

// applyRules holds an existing group to the policy.
func (s *state) applyRules(g *registry.Group, defined bool) {
	rules, record := s.current.Rules, g.Record
	record.Rate = rules.capRate(record.Rate)
	s.groups.Amend(g, record)
	if rules.DisableMulticast {
		for m := range g.Members() {
			s.groups.Expel(g, m)
		}
	}
	if g.Permanent && !defined {
		s.groups.Undefine(g)
	}
}

// retune gives g the keys, headers, MTU and rate of model, and reports whether
// any was different. Members that could not join it now, leave.
func (s *state) retune(g *registry.Group, model mad.MCMemberRecord) bool {
	r := g.Record
	r.PKey, r.QKey, r.MTU, r.Rate = model.PKey, model.QKey, model.MTU, model.Rate
	r.SL, r.TrafficClass, r.FlowLabel, r.HopLimit = model.SL, model.TrafficClass, model.FlowLabel, model.HopLimit
	if r == g.Record {
		return false
	}
	s.groups.Amend(g, r)
	for m := range g.Members() {
		port := s.current.EndpointByGUID(m.Port)
		if !inPartition(s.ports[m.Port].keys, r.PKey) || port != fabric.NoEndpoint && !s.current.carries(port, &r) {
			s.groups.Expel(g, m)
		}
	}
	return true
}

// followBroadcasts changes hosts' IP groups along with their broadcast group. IPoIB
// asks for the same parameters in all, so a host that started later could join no other.
func (s *state) followBroadcasts(changed map[ib.GID]*registry.Group) {
	for g := range s.groups.All() {
		mgid, isIP := broadcastOf(g.Record.MGID)
		if broadcast := changed[mgid]; isIP && broadcast != nil && !g.Permanent && g.Record.PKey.SamePartition(broadcast.Record.PKey) {
			s.retune(g, broadcast.Record)
		}
	}
}
