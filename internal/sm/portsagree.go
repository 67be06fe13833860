package sm

import (
	"iter"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
)

// showsKeys reports whether a port is a host's in service, whose table would hold any key that it had been given.
func showsKeys(f *fabric.Fabric, id fabric.PortID) bool {
	p := f.Port(id)
	return p.IsEnd && p.PKeys != nil && !f.OnSwitch(id) && f.InUse(id) && !isFull(f, id)
}

// activeGuestKeys yields each Active vport of a port whose table is known, as the partitions see it, with the keys that it holds.
func activeGuestKeys(f *fabric.Fabric, id fabric.PortID) iter.Seq2[partition.Port, []ib.PKey] {
	return func(yield func(partition.Port, []ib.PKey) bool) {
		for _, v := range f.Port(id).Virtualization.Guests() {
			if v.IsActive() && v.PKeys != nil && !yield(partition.Port{GUID: v.Info.GUID, Type: ib.Adapter, IsVirtual: true}, f.VPortKeys(id, &v)) {
				return
			}
		}
	}
}

// lacksStoredKey reports whether a port or vport in service lacks a key that a state gives it, and the files do not.
func (l *loop) lacksStoredKey(f *fabric.Fabric, stored intent.State) bool {
	policy := &l.config.Policy
	file, whole := policy.Partitions, policy.Partitions.With(stored.Partitions)
	lacks := func(member partition.Port, held []ib.PKey) bool {
		explained := slices.Concat(held, file.KeysOf(member))
		return slices.ContainsFunc(whole.KeysOf(member), func(key ib.PKey) bool {
			return !slices.Contains(explained, key) && !slices.Contains(explained, key.Full())
		})
	}
	aliases, _ := l.m.sa.Aliases()
	for id, p := range f.AllPorts() {
		if !showsKeys(f, id) {
			continue
		}
		if lacks(policy.Member(f, id, aliases[p.GUID]), keysInUse(f, id)) {
			return true
		}
		for guest, keys := range activeGuestKeys(f, id) {
			if lacks(guest, keys) {
				return true
			}
		}
	}
	return false
}

// portsAgree reports whether each port in service has the keys that the files and a state give it.
func (l *loop) portsAgree(f *fabric.Fabric, stored intent.State) bool {
	policy := l.config.Policy
	policy.Partitions = policy.Partitions.With(stored.Partitions)
	aliases, _ := l.m.sa.Aliases()
	for id, p := range f.AllPorts() {
		if !showsKeys(f, id) {
			continue
		}
		member := policy.Member(f, id, aliases[p.GUID])
		held := keysInUse(f, id)
		slices.Sort(held)
		agrees := func(asMaster bool) bool {
			member.IsManager = asMaster
			return slices.Equal(held, slices.Sorted(slices.Values(policy.Partitions.KeysOf(member))))
		}
		for guest, keys := range activeGuestKeys(f, id) {
			if !samePartitions(keys, policy.Partitions.KeysOf(guest)) {
				return false
			}
		}
		// A master's port has keys that it has no longer as a standby.
		hasManager := id == f.Local || p.Info.CapMask.Has(mad.CapIsSM) || p.GUID == l.copying.master.GUID || p.Info.MasterSMLID == p.Info.LID
		if !agrees(false) && (!hasManager || !agrees(true)) {
			return false
		}
	}
	return true
}

// samePartitions leaves out membership, which a vport may have less of for its host's sake.
func samePartitions(a, b []ib.PKey) bool {
	isIn := func(keys, others []ib.PKey) bool {
		return !slices.ContainsFunc(keys, func(key ib.PKey) bool { return !slices.ContainsFunc(others, key.SamePartition) })
	}
	return isIn(a, b) && isIn(b, a)
}
