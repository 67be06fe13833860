// Package partition reads partitions.conf, and says which keys a port gets. It does no I/O.
package partition

import "weft/internal/ib"

// Policy is a whole partitions.conf. It is never changed once it is made.
type Policy struct {
	// Partitions are in the order of their first definition, with the default partition first.
	Partitions []Partition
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
	// Broadcast marks the partition's IPoIB broadcast group, of which there is one for each scope.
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
}

// Find is the partition that a key belongs to, whatever its membership bit, or nil.
func (p *Policy) Find(key ib.PKey) *Partition {
	for i := range p.Partitions {
		if p.Partitions[i].Key.SamePartition(key) {
			return &p.Partitions[i]
		}
	}
	return nil
}
