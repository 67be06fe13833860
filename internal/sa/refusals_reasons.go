package sa

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

func isBroadcast(mgid ib.GID) bool {
	broadcast, _ := broadcastOf(mgid)
	return mgid == broadcast
}

// keyIn is the P_Key that an IP group has in its MGID, or zero.
func keyIn(mgid ib.GID) ib.PKey {
	if signature := signatureOf(mgid); signature != signatureIPv4 && signature != signatureIPv6 {
		return 0
	}
	return ib.PKey(binary.BigEndian.Uint16(mgid[4:]))
}

// noteOutcome remembers why a join failed. The reasons are for the administrator, so they may tell what the requester is not told.
func (m *memberQuery) noteOutcome(err error) {
	mgid := m.want.MGID
	if err == nil {
		m.server.refusals.noteJoined(m.requesterGUID(), mgid)
		return
	}
	port := m.state.endOf(m.View, m.want.PortGID.GUID())
	var g *registry.Group
	if port != fabric.NoEndpoint {
		g = cmp.Or(m.findGroup(mgid, m.askedKey(), port), m.state.groups.Find(mgid, func(*registry.Group) bool { return true }))
	}
	target := "group " + mgid.String()
	if isBroadcast(mgid) {
		target = "the broadcast group " + mgid.String()
	} else if g == nil && (!m.want.JoinState.IsFull() || !m.mask.Has(mad.MemberCreate)) {
		// IP senders try groups that nobody listens to, all day.
		return
	}
	if port != m.requester {
		target += " for " + m.want.PortGID.String()
	}
	m.noteRefusal(target, m.whyRefused(g, port, err))
}

func (m *memberQuery) whyRefused(g *registry.Group, port fabric.Endpoint, err error) string {
	key := cmp.Or(keyIn(m.want.MGID), m.askedKey())
	if g != nil {
		key = g.Record.PKey
	}
	switch {
	case m.Rules.DisableMulticast:
		return "disable_multicast is set"
	case errors.Is(err, mad.StatusInvalidGID):
		return fmt.Sprintf("its GID has the prefix %v, and the subnet %v", m.want.PortGID.Prefix(), m.Policy.Prefix)
	case errors.Is(err, mad.StatusNoResources):
		return "a limit on groups or MLIDs is reached; the log says which"
	case port == fabric.NoEndpoint:
		return "no port in service has that GID"
	case m.want.JoinState == 0:
		return "it asked for no kind of membership"
	case key.IsValid() && !inPartition(m.KeysOf(port), key):
		return fmt.Sprintf("it is not a member of %s; it has the keys %v", m.partitionName(key), m.KeysOf(port))
	case port != m.requester && (!m.sees(port) || !m.mayActIn(key)):
		return "only a full member of the partition may join for another port"
	case g != nil:
		return m.whyUnfit(&g.Record, port)
	case isBroadcast(m.want.MGID):
		return fmt.Sprintf("%s has no such group; it needs the flag ipoib", m.partitionName(key))
	case !m.mayChooseMGID():
		return "a host may not create a group with that MGID, or with other parameters than its broadcast group's"
	default:
		return "its link does not meet the MTU or rate that it asked of the new group"
	}
}

func (m *memberQuery) whyUnfit(g *mad.MCMemberRecord, port fabric.Endpoint) string {
	gbps := func(rate ib.Rate) float64 { return float64(rate.Mbps()) / 1000 }
	switch link := m.PortLimits(port.Port); {
	case link.Rate.Mbps() < g.Rate.Mbps():
		runs := fabric.WidthAndSpeed{Width: m.Port(port.Port).Info.WidthActive, Speed: m.Speed(port.Port)}
		return fmt.Sprintf("its link runs at %v, %g Gb/s, and the group needs %g Gb/s", runs, gbps(link.Rate), gbps(g.Rate))
	case link.MTU < g.MTU:
		return fmt.Sprintf("its link has an MTU of %d, and the group needs %d", link.MTU.Bytes(), g.MTU.Bytes())
	case !m.withinBounds(g):
		return fmt.Sprintf("it asked for another MTU or rate than the group's %d and %g Gb/s", g.MTU.Bytes(), gbps(g.Rate))
	case !m.agreesWith(g):
		return fmt.Sprintf("it asked for other keys or headers than the group has: P_Key %v, Q_Key %#x, SL %d", g.PKey, uint32(g.QKey), g.SL)
	default:
		return "the group or that membership is another port's, and hidden from this one"
	}
}

// noteRefusal remembers why a query for one pair's path has found none.
func (p *pathQuery) noteRefusal() {
	if p.answer.budget < 0 || p.pathsPerPair() == 0 || !namesBothEnds(p.mask) {
		// It will be tried again from a backlog, or wanted no one path.
		return
	}
	wasSeen, trusted := len(p.sources) > 0 && len(p.targets) > 0, p.trusted
	p.trusted = true
	disagree := p.findEnds() != nil
	p.trusted = trusted
	target := fmt.Sprint("LID ", p.want.DLID)
	if len(p.targets) > 0 && !p.targets[0].beyondRouter {
		target = p.EndpointName(p.targets[0].Endpoint)
	} else if p.mask.Has(mad.PathDGID) {
		target = p.want.DGID.String()
	}
	reason := "its GID and its LID are those of two ports"
	if !disagree {
		reason = p.whyNoPath(wasSeen)
	}
	p.server.refusals.notePath(p.requesterGUID(), target, reason)
}

func (p *pathQuery) whyNoPath(wasSeen bool) string {
	switch {
	case len(p.sources) == 0:
		return "no port in service has the source's address"
	case len(p.targets) == 0 && p.mask.Has(mad.PathDGID) && !p.isInSubnet(p.want.DGID):
		return "that is on another subnet, and no router leads there"
	case len(p.targets) == 0:
		return "no port in service has that address"
	}
	if !p.mask.Has(mad.PathPKey) {
		p.want.PKey = 0
	}
	source, target := p.sources[0].Endpoint, p.targets[0].Endpoint
	otherwise := "no path has the MTU, rate or lifetime that it asked for"
	if !wasSeen {
		otherwise = "it asked about ports with which it shares no partition"
	}
	if reason := p.refusal(source, target, p.PortName); reason != "" || !p.mask.Has(mad.PathReversible) || !p.want.Reversible {
		return cmp.Or(reason, otherwise)
	}
	return cmp.Or(p.refusal(target, source, p.PortName), otherwise)
}
