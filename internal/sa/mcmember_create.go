package sa

import (
	"encoding/binary"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// What the second pair of bytes of an MGID says of its use.
const (
	signatureIPv4     = 0x401b
	signatureIPv6     = 0x601b
	signatureAssigned = 0xa01b
)

// The second byte of an MGID has its flags, then its scope.
const (
	mgidTransient     = 0x10
	mgidReservedFlags = 0xe0
	mgidScope         = 0x0f
	mgidLinkLocal     = 0x02
)

func signatureOf(mgid ib.GID) uint16 { return binary.BigEndian.Uint16(mgid[2:]) }

// broadcastOf is the broadcast group with an IP group's partition and scope. Other groups have none.
func broadcastOf(mgid ib.GID) (ib.GID, bool) {
	signature := signatureOf(mgid)
	broadcast := ib.GID{0xff, mgidTransient | mgid[1]&mgidScope, 0x40, 0x1b, mgid[4], mgid[5], 12: 0xff, 0xff, 0xff, 0xff}
	return broadcast, (signature == signatureIPv4 || signature == signatureIPv6) && broadcast != mgid
}

// create makes the group that a join names, with port as its first member.
func (m *memberQuery) create(port fabric.Endpoint, first registry.Member) (*registry.Group, error) {
	if !m.fitsPartitionOfMGID(port) {
		return nil, mad.StatusRequestInvalid
	}
	if !first.State.IsFull() || !m.mask.Has(mad.MemberCreate) {
		m.state.joinsWithoutGroup.Add(1)
		if !first.State.IsFull() {
			return nil, mad.StatusRequestInvalid
		}
		return nil, mad.StatusInsufficientComponents
	}
	record, fits := m.newRecord(port)
	record.PortGID, record.ProxyJoin = ib.MakeGID(m.Policy.Prefix, first.GUID), false
	if !m.mask.Has(mad.MemberMLID) {
		record.MLID = 0
	}
	switch {
	case !fits || !m.admits(&record, port):
		return nil, mad.StatusRequestInvalid
	case record.MGID == ib.GID{}:
		record.MGID = m.assignMGID()
	case !m.mayChooseMGID():
		return nil, mad.StatusRequestInvalid
	}
	g, err := m.state.groups.Found(record, m.Rules.ConsolidateIPv6, first)
	if err != nil {
		return nil, m.state.noRoom(err)
	}
	return g, nil
}

// newRecord is the group that the request describes, with the best MTU and rate that it and a port's link allow.
func (m *memberQuery) newRecord(port fabric.Endpoint) (mad.MCMemberRecord, bool) {
	record, link := exactly(m.want), m.PortLimits(port.Port)
	var mtuOK, rateOK bool
	record.MTU, mtuOK = m.mtuBound().chooseMTU(link.MTU)
	record.Rate, rateOK = m.rateBound().chooseRate(m.Rules.capRate(link.Rate))
	if known := knownRate(&m.Port(port.Port).Info, record.Rate); m.rateBound().allows(known.Mbps()) {
		record.Rate = known
	}
	return record, mtuOK && rateOK
}

// fitsPartitionOfMGID reports whether a tenant's port has the P_Key that an IP group has in its MGID.
func (m *memberQuery) fitsPartitionOfMGID(port fabric.Endpoint) bool {
	key := keyIn(m.want.MGID)
	return !m.hasTenants() || !key.IsValid() || inPartition(m.KeysOf(port), key)
}

func (m *memberQuery) mayChooseMGID() bool {
	mgid := m.want.MGID
	if !mgid.IsMulticast() || mgid[1]&mgidReservedFlags != 0 ||
		signatureOf(mgid) == signatureAssigned && mgid[1]&mgidScope == mgidLinkLocal {
		return false
	}
	if broadcast, isIP := broadcastOf(mgid); isIP && m.Rules.ValidateIPoIBGroups {
		return m.state.groups.Find(broadcast, func(g *registry.Group) bool { return m.agreesWith(&g.Record) }) != nil
	}
	return true
}

// assignMGID makes up an MGID: ff1 and the scope, the SA's signature, the subnet's prefix and a serial number.
func (m *memberQuery) assignMGID() ib.GID {
	mgid := ib.GID{0xff, mgidTransient | mgidLinkLocal}
	if m.mask.Has(mad.MemberScope) {
		mgid[1] = mgidTransient | m.want.Scope
	}
	binary.BigEndian.PutUint16(mgid[2:], signatureAssigned)
	binary.BigEndian.PutUint64(mgid[4:], uint64(m.Policy.Prefix))
	for {
		binary.BigEndian.PutUint32(mgid[12:], m.state.mgidSerial)
		if m.state.mgidSerial++; m.state.groups.Named(mgid) == nil {
			return mgid
		}
	}
}
