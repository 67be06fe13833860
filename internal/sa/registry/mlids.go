package registry

import (
	"maps"
	"math/bits"
	"slices"
	"time"

	"weft/internal/ib"
)

const (
	allMLIDs = int(ib.PermissiveLID - ib.MinMulticastLID)
	// mlidRest is how long a freed MLID is passed over: switches and senders may still hold it.
	mlidRest = time.Minute
)

// Tree is the ports that one MLID serves, in no order.
type Tree struct {
	MLID ib.LID
	// SL is that of the latest group to get the MLID. Those that share one are of one partition.
	SL      ib.SL
	Members []Leaf
}

// All yields each member's port, and whether it receives.
func (t Tree) All(yield func(ib.GUID, bool) bool) {
	for _, leaf := range t.Members {
		if !yield(leaf.Port, leaf.Receives) {
			return
		}
	}
}

// Leaf is a physical port. One that only sends does not receive.
type Leaf struct {
	Port     ib.GUID
	Receives bool
}

// mlids hands out MLIDs, and sums up the members of the groups that share each.
type mlids struct {
	room  int
	inUse map[ib.LID]*mlid
	// taken has a bit for each MLID that is in use or resting.
	taken [(allMLIDs + 63) / 64]uint64
	// resting is in order of time.
	resting []restingMLID
	// families has the MLID that solicited-node groups of one partition and scope may share.
	families map[ib.GID]*mlid
	changed  map[ib.LID]bool
	// quota counts each MLID against its payer.
	quota quota
}

type mlid struct {
	lid    ib.LID
	sl     ib.SL
	groups int
	family ib.GID
	// payer is the port whose group took it, or zero for the policy.
	payer ib.GUID
	ports map[ib.GUID]tally
}

// tally counts one port's memberships of an MLID.
type tally struct{ members, receivers int32 }

type restingMLID struct {
	lid   ib.LID
	until time.Time
}

// familyOf is what IPv6 solicited-node groups, ff1x:601b:pkey::1:ffxx:xxxx, have in common. It is zero for other groups.
func familyOf(mgid ib.GID) ib.GID {
	if mgid[1]&0x10 == 0 || [2]byte(mgid[2:]) != [2]byte{0x60, 0x1b} || [7]byte(mgid[6:]) != [7]byte{5: 0x01, 6: 0xff} {
		return ib.GID{}
	}
	clear(mgid[13:])
	return mgid
}

// acquire finds a group its MLID: one that it may share, else wanted if that is free, else the lowest.
func (m *mlids) acquire(mgid ib.GID, wanted ib.LID, share bool, payer ib.GUID) (*mlid, error) {
	family := familyOf(mgid)
	found := m.sibling(family, wanted)
	if found == nil && share {
		found = m.families[family]
	}
	if found == nil {
		if free := m.room - len(m.inUse); payer != 0 && free > 0 {
			if err := m.quota.checkShare(payer, free); err != nil {
				return nil, err
			}
		}
		lid, ok := m.pick(wanted)
		if !ok {
			return nil, ErrNoMLID
		}
		found = &mlid{lid: lid, family: family, ports: map[ib.GUID]tally{}}
		if family != (ib.GID{}) && m.families[family] == nil {
			m.families[family] = found
		}
		m.inUse[lid], m.changed[lid] = found, true
		m.mark(lid, true)
		m.charge(found, payer)
	}
	found.groups++
	return found, nil
}

// charge makes a port the payer, or with zero, nobody.
func (m *mlids) charge(held *mlid, payer ib.GUID) {
	if held.payer != 0 {
		m.quota.add(held.payer, -1)
	}
	if held.payer = payer; payer != 0 {
		m.quota.add(payer, 1)
	}
}

// sibling is the MLID lid, if groups of that family have it.
func (m *mlids) sibling(family ib.GID, lid ib.LID) *mlid {
	if held := m.inUse[lid]; held != nil && family != (ib.GID{}) && held.family == family {
		return held
	}
	return nil
}

func (m *mlids) offers(mgid ib.GID, lid ib.LID) bool {
	return m.isFree(lid) || m.sibling(familyOf(mgid), lid) != nil
}

func (m *mlids) isFree(lid ib.LID) bool {
	i := lid - ib.MinMulticastLID
	return m.fits(lid) && m.taken[i/64]>>(i%64)&1 == 0
}

func (m *mlids) pick(wanted ib.LID) (ib.LID, bool) {
	if m.isFree(wanted) {
		return wanted, true
	}
	for i, word := range m.taken {
		if lid := ib.MinMulticastLID + ib.LID(64*i+bits.TrailingZeros64(^word)); ^word != 0 && m.fits(lid) {
			return lid, true
		}
	}
	// To reuse one early is better than to refuse a group.
	for i, r := range m.resting {
		if m.fits(r.lid) {
			m.resting = slices.Delete(m.resting, i, i+1)
			return r.lid, true
		}
	}
	return 0, false
}

func (m *mlids) fits(lid ib.LID) bool {
	return lid.IsMulticast() && int(lid-ib.MinMulticastLID) < m.room
}

func (m *mlids) mark(lid ib.LID, taken bool) {
	i := lid - ib.MinMulticastLID
	m.taken[i/64] &^= 1 << (i % 64)
	if taken {
		m.taken[i/64] |= 1 << (i % 64)
	}
}

func (m *mlids) release(held *mlid, now time.Time) {
	if held.groups--; held.groups > 0 {
		return
	}
	if m.families[held.family] == held {
		delete(m.families, held.family)
	}
	m.charge(held, 0)
	delete(m.inUse, held.lid)
	m.changed[held.lid] = true
	m.resting = append(m.resting, restingMLID{held.lid, now.Add(mlidRest)})
}

func (m *mlids) wake(now time.Time) {
	for len(m.resting) > 0 && !m.resting[0].until.After(now) {
		m.mark(m.resting[0].lid, false)
		m.resting = m.resting[1:]
	}
}

// count adds n, which is 1 or -1, to a port's memberships.
func (m *mlids) count(held *mlid, member Member, n int32) {
	before := held.ports[member.Port]
	after := tally{before.members + n, before.receivers}
	if member.State.Receives() {
		after.receivers += n
	}
	if held.ports[member.Port] = after; after.members == 0 {
		delete(held.ports, member.Port)
	}
	if (before.members > 0) != (after.members > 0) || (before.receivers > 0) != (after.receivers > 0) {
		m.changed[held.lid] = true
	}
}

func (m *mlids) take(all bool) []Tree {
	if all {
		for lid := range m.inUse {
			m.changed[lid] = true
		}
	}
	var trees []Tree
	for _, lid := range slices.Sorted(maps.Keys(m.changed)) {
		tree := Tree{MLID: lid}
		if held := m.inUse[lid]; held != nil {
			tree.SL, tree.Members = held.sl, slices.Grow(tree.Members, len(held.ports))
			for port, t := range held.ports {
				tree.Members = append(tree.Members, Leaf{port, t.receivers > 0})
			}
		} else if all {
			continue
		}
		trees = append(trees, tree)
	}
	clear(m.changed)
	return trees
}
