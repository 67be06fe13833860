// Package partition reads partitions.conf, and says which keys a port gets. It does no I/O.
package partition

import (
	"iter"
	"slices"

	"weft/internal/ib"
)

// Policy is a whole partitions.conf. It is never changed once it is made.
type Policy struct {
	// Partitions are in the order of their first definition, with the default partition first.
	Partitions []Partition

	index     map[ib.PKey]int
	keyByName map[string]ib.PKey
	allowBoth bool
	// namesVPorts says that the file has ALL_VCAS.
	namesVPorts bool
	// What the file grants to each type of node, to the manager's port and to each GUID.
	byType [ib.Router + 1]grants
	// virtual is what it grants to vports.
	virtual grants
	manager grants
	byGUID  map[ib.GUID]grants
	// named has the keys of byGUID, in order.
	named []ib.GUID
	// added is what the API grants to each GUID.
	added map[ib.GUID]grants
}

// Partition is all the definitions that share one key.
type Partition struct {
	Name string
	// Key has no membership bit.
	Key ib.PKey
	// SL is the service level of the partition's paths.
	SL ib.SL
	// Groups exist whether or not they have members.
	Groups []Group
}

// Group is a multicast group that the file defines, with every default filled in. Its key is the partition's full one.
type Group struct {
	// MGID has its scope, and for an IP group its P_Key, written in.
	MGID ib.GID
	// Broadcast marks an IPoIB broadcast group. The ipoib flag makes the link-local one, and mgid lines can add other scopes.
	Broadcast    bool
	QKey         ib.QKey
	MTU          ib.MTU
	Rate         ib.Rate
	SL           ib.SL
	TrafficClass uint8
	FlowLabel    uint32
	HopLimit     uint8
	Scope        uint8
}

// Port is an end port, as far as membership depends on it.
type Port struct {
	GUID      ib.GUID
	Aliases   []ib.GUID
	Type      ib.NodeType
	IsManager bool
	// IsVirtual marks a vport above 0, which ALL and ALL_VCAS stand for, and ALL_CAS does not.
	IsVirtual bool
}

// Open makes every port a full member of the default partition, which has IPoIB.
const Open = "Default=0x7fff,ipoib:ALL=full;"

// Default is Open, the policy without a file.
func Default() *Policy {
	policy, _, _ := Parse("", Open, Options{})
	return policy
}

// Find is the partition that a key belongs to, whatever its membership bit, or nil.
func (p *Policy) Find(key ib.PKey) *Partition {
	i, found := p.index[key.Partition()]
	if p.index == nil { // a literal has no index
		i = slices.IndexFunc(p.Partitions, func(part Partition) bool { return part.Key.SamePartition(key) })
		found = i >= 0
	}
	if !found {
		return nil
	}
	return &p.Partitions[i]
}

// FindName is the partition of that name, or nil. Of several, it is the one that OpenSM would find.
func (p *Policy) FindName(name string) *Partition { return p.Find(p.keyByName[name]) }

// Named is the GUIDs that the file names, in ascending order.
func (p *Policy) Named() iter.Seq[ib.GUID] { return slices.Values(p.named) }

// Names reports whether the file or the API names guid.
func (p *Policy) Names(guid ib.GUID) bool { return len(p.byGUID[guid]) > 0 || len(p.added[guid]) > 0 }

// IsOpen reports whether p isolates nobody: it has only the default partition, and every port is a full member.
func (p *Policy) IsOpen() bool { return len(p.Partitions) == 1 && p.allAreFullInDefault() }

func (p *Policy) allAreFullInDefault() bool {
	for t := ib.Adapter; t <= ib.Router; t++ {
		if !p.byType[t].areFullInDefault() {
			return false
		}
		for _, own := range p.byGUID {
			if !combine(p.byType[t], own, grant.then).areFullInDefault() {
				return false
			}
		}
	}
	return !p.namesVPorts || p.virtual.areFullInDefault()
}

// MayGrantVPort reports whether a vport may be in a partition, as some GUID is in it that isPort does not know.
func (p *Policy) MayGrantVPort(key ib.PKey, isPort func(ib.GUID) bool) bool {
	isIn := func(list grants) bool {
		return slices.ContainsFunc(list, func(g grant) bool { return g.key.SamePartition(key) })
	}
	for _, named := range [...]map[ib.GUID]grants{p.byGUID, p.added} {
		for guid, list := range named {
			if isIn(list) && !isPort(guid) {
				return true
			}
		}
	}
	return isIn(p.virtual)
}

// WithSLs is a copy of p in which each partition in sls, and its IPoIB groups, have that service level.
func (p *Policy) WithSLs(sls map[ib.PKey]ib.SL) *Policy {
	changed := *p
	changed.Partitions = slices.Clone(p.Partitions)
	for key, sl := range sls {
		part := changed.Find(key)
		if part == nil {
			continue
		}
		part.SL, part.Groups = sl, slices.Clone(part.Groups)
		for i := range part.Groups {
			if part.Groups[i].IsIPoIB() {
				part.Groups[i].SL = sl
			}
		}
	}
	return &changed
}
