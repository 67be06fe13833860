package mad

import "weft/internal/ib"

// AttrMCMemberRecord is a multicast group, or one port's place in it.
const AttrMCMemberRecord AttrID = 0x0038

// JoinState is the set of ways in which a port belongs to a group.
type JoinState uint8

// The ways to belong.
const (
	JoinFull JoinState = 1 << iota
	JoinNonMember
	JoinSendOnly
	JoinSendOnlyFull
)

// IsFull reports whether a port in this state may create a group, and keeps it in being.
func (s JoinState) IsFull() bool { return s&(JoinFull|JoinSendOnlyFull) != 0 }

// Receives reports whether the group's packets are delivered to a port in this state.
func (s JoinState) Receives() bool { return s&(JoinFull|JoinNonMember) != 0 }

// MCMemberRecord describes a multicast group and one of its members.
type MCMemberRecord struct {
	MGID, PortGID    ib.GID
	QKey             ib.QKey
	MLID             ib.LID
	MTUSelector      Selector
	MTU              ib.MTU
	TrafficClass     uint8
	PKey             ib.PKey
	RateSelector     Selector
	Rate             ib.Rate
	LifetimeSelector Selector
	Lifetime         uint8
	SL               ib.SL
	FlowLabel        uint32
	HopLimit         uint8
	Scope            uint8
	JoinState        JoinState
	// ProxyJoin says that another port made the join.
	ProxyJoin bool
	reserved  uint32
}

// The components of an MCMemberRecord.
const (
	MemberMGID ComponentMask = 1 << iota
	MemberPortGID
	MemberQKey
	MemberMLID
	MemberMTUSelector
	MemberMTU
	MemberTrafficClass
	MemberPKey
	MemberRateSelector
	MemberRate
	MemberLifetimeSelector
	MemberLifetime
	MemberSL
	MemberFlowLabel
	MemberHopLimit
	MemberScope
	MemberJoinState
	MemberProxyJoin

	// MemberJoin is what every join and leave must give.
	MemberJoin = MemberMGID | MemberPortGID | MemberJoinState
	// MemberCreate is what a join must give to create its group.
	MemberCreate = MemberJoin | MemberQKey | MemberTrafficClass | MemberPKey | MemberSL | MemberFlowLabel
)

// ID implements Attribute.
func (*MCMemberRecord) ID() AttrID { return AttrMCMemberRecord }

func (r *MCMemberRecord) layout(c cursor) cursor {
	octets(&c, r.MGID[:])
	octets(&c, r.PortGID[:])
	field(&c, &r.QKey, 32)
	field(&c, &r.MLID, 16)
	field(&c, &r.MTUSelector, 2)
	field(&c, &r.MTU, 6)
	field(&c, &r.TrafficClass, 8)
	field(&c, &r.PKey, 16)
	field(&c, &r.RateSelector, 2)
	field(&c, &r.Rate, 6)
	field(&c, &r.LifetimeSelector, 2)
	field(&c, &r.Lifetime, 6)
	field(&c, &r.SL, 4)
	field(&c, &r.FlowLabel, 20)
	field(&c, &r.HopLimit, 8)
	field(&c, &r.Scope, 4)
	field(&c, &r.JoinState, 4)
	flag(&c, &r.ProxyJoin)
	field(&c, &r.reserved, 23)
	return c
}
