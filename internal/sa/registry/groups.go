package registry

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Groups is every multicast group and its members. The cost of a join or a leave does not grow with either.
type Groups struct {
	versioned
	// byMGID has at most one group for each partition, so that no tenant can take an MGID from another.
	byMGID map[ib.GID][]*Group
	// byPort has the memberships of each physical port, under all of its GUIDs.
	byPort         map[ib.GUID]map[seat]struct{}
	mlids          mlids
	joins, founded quota
	now            time.Time
	announce       func(mad.TrapNumber, *Group)
}

// Group is one group. Only Groups changes it.
type Group struct {
	// Record has the PortGID and JoinState that the group was created with.
	Record mad.MCMemberRecord
	// Permanent groups exist without a full member.
	Permanent bool
	// Founder is the port that it counts against, at first the one whose join created it, or zero.
	Founder ib.GUID
	mlid    *mlid
	members map[ib.GUID]Member
	full    int
}

// Member is one membership.
type Member struct {
	// GUID is that of Port, or one of its aliases.
	GUID, Port ib.GUID
	State      mad.JoinState
	Proxy      bool
	// By is the port that first asked, against whose limit the membership counts.
	By ib.GUID
}

type seat struct {
	group *Group
	guid  ib.GUID
}

// NewGroups has no groups, and no room for any before SetRoom. It calls announce for each group created or deleted.
func NewGroups(announce func(mad.TrapNumber, *Group), tenancy Tenancy) *Groups {
	return &Groups{
		byMGID:   map[ib.GID][]*Group{},
		byPort:   map[ib.GUID]map[seat]struct{}{},
		mlids:    mlids{inUse: map[ib.LID]*mlid{}, families: map[ib.GID]*mlid{}, changed: map[ib.LID]bool{}, quota: newQuota("MLIDs", allMLIDs, allMLIDs, tenancy)},
		joins:    newQuota("multicast memberships", MaxJoinsPerPort, MaxJoins, tenancy),
		founded:  newQuota("multicast groups created", MaxGroupsCreatedPerPort, MaxGroupsCreated, tenancy),
		announce: announce,
	}
}

// SetRoom says how many MLIDs may be given out. Groups beyond that keep theirs.
func (gs *Groups) SetRoom(mlids int) { gs.mlids.room = mlids }

// Room is what SetRoom was last told.
func (gs *Groups) Room() int { return gs.mlids.room }

// SetTime says when the changes that follow take place.
func (gs *Groups) SetTime(now time.Time) {
	gs.now = now
	gs.mlids.wake(now)
}

// Named is the groups with an MGID, the oldest first. It must not be changed.
func (gs *Groups) Named(mgid ib.GID) []*Group { return gs.byMGID[mgid] }

// Find is the oldest of those that suits, or nil.
func (gs *Groups) Find(mgid ib.GID, suits func(*Group) bool) *Group {
	if i := slices.IndexFunc(gs.byMGID[mgid], suits); i >= 0 {
		return gs.byMGID[mgid][i]
	}
	return nil
}

// All yields the groups in no order. They may be changed meanwhile.
func (gs *Groups) All() iter.Seq[*Group] {
	return func(yield func(*Group) bool) {
		for _, named := range gs.byMGID {
			for _, g := range named {
				if !yield(g) {
					return
				}
			}
		}
	}
}

// Of yields the memberships of a physical port, which may be ended meanwhile.
func (gs *Groups) Of(port ib.GUID) iter.Seq2[*Group, Member] {
	return func(yield func(*Group, Member) bool) {
		for s := range gs.byPort[port] {
			if !yield(s.group, s.group.members[s.guid]) {
				return
			}
		}
	}
}

// Take lists the MLIDs whose ports changed since the last call, or with all, every MLID in use.
func (gs *Groups) Take(all bool) []Tree { return gs.mlids.take(all) }

// Member is the membership under a GUID.
func (g *Group) Member(guid ib.GUID) (Member, bool) {
	m, ok := g.members[guid]
	return m, ok
}

// Members yields the memberships in no order. They may be ended meanwhile.
func (g *Group) Members() iter.Seq[Member] { return maps.Values(g.members) }

// HasEnded reports whether g is no more.
func (g *Group) HasEnded() bool { return !g.Permanent && g.full == 0 }

// HasPort reports whether a physical port is a member of g under any GUID.
func (g *Group) HasPort(port ib.GUID, aliases []ib.GUID) bool {
	_, found := g.members[port]
	for i := 0; i < len(aliases) && !found; i++ {
		_, found = g.members[aliases[i]]
	}
	return found
}

// Define makes a group permanent, creating it from record if need be. A new one gets the
// MLID in record if that is free. With share, solicited-node groups get one between them.
func (gs *Groups) Define(record mad.MCMemberRecord, share bool) (g *Group, err error) {
	// A permanent group may have been given to another partition.
	g = gs.Find(record.MGID, func(g *Group) bool { return g.Record.PKey.SamePartition(record.PKey) })
	if g = cmp.Or(g, gs.Find(record.MGID, func(g *Group) bool { return g.Permanent })); g == nil {
		if g, err = gs.create(record, share, 0); err != nil {
			return nil, err
		}
	}
	if !g.Permanent {
		g.Permanent = true
		gs.version++
	}
	return g, nil
}

// Restore is Define for a new group that must have the MLID in record. It reports whether that could be.
func (gs *Groups) Restore(record mad.MCMemberRecord) (*Group, bool) {
	if !gs.mlids.offers(record.MGID, record.MLID) {
		return nil, false
	}
	g, err := gs.create(record, false, 0)
	if err == nil {
		g.Permanent = true
		gs.version++
	}
	return g, err == nil
}

// Attribute counts a group against a port, as if that had created it.
func (gs *Groups) Attribute(g *Group, founder ib.GUID) {
	if g.Founder != 0 {
		gs.founded.add(g.Founder, -1)
	}
	if g.mlid.payer == g.Founder {
		gs.mlids.charge(g.mlid, founder)
	}
	g.Founder = founder
	gs.founded.add(founder, 1)
}

// Recount follows a change of a port's tenancy.
func (gs *Groups) Recount(port ib.GUID) {
	for _, q := range []*quota{&gs.founded, &gs.joins, &gs.mlids.quota} {
		q.recount(port)
	}
}

// Amend gives a group the parameters in record.
func (gs *Groups) Amend(g *Group, record mad.MCMemberRecord) {
	if record.MGID, record.MLID = g.Record.MGID, g.Record.MLID; record != g.Record {
		if g.Record = record; g.mlid.sl != record.SL {
			g.mlid.sl, gs.mlids.changed[record.MLID] = record.SL, true
		}
		gs.version++
	}
}

// Undefine leaves a permanent group to last as long as it has a full member.
func (gs *Groups) Undefine(g *Group) {
	g.Permanent = false
	gs.version++
	gs.tidy(g)
}

// Found creates a group with a new MGID for its first full member. It gets its MLID as in Define.
func (gs *Groups) Found(record mad.MCMemberRecord, share bool, first Member) (*Group, error) {
	for _, q := range []*quota{&gs.founded, &gs.joins} {
		if err := q.check(first.By); err != nil {
			return nil, err
		}
	}
	g, err := gs.create(record, share, first.By)
	if err != nil {
		return nil, err
	}
	gs.founded.add(g.Founder, 1)
	gs.replace(g, Member{}, first)
	return g, nil
}

func (gs *Groups) create(record mad.MCMemberRecord, share bool, founder ib.GUID) (*Group, error) {
	held, err := gs.mlids.acquire(record.MGID, record.MLID, share, founder)
	if err != nil {
		return nil, err
	}
	record.MLID, held.sl = held.lid, record.SL
	g := &Group{Record: record, Founder: founder, mlid: held, members: map[ib.GUID]Member{}}
	gs.byMGID[record.MGID] = append(slices.Clip(gs.byMGID[record.MGID]), g)
	gs.announce(mad.TrapGroupCreated, g)
	return g, nil
}

// Join adds to a membership's states, and returns it. It stays a proxy's only while the port has not joined itself.
func (gs *Groups) Join(g *Group, m Member) (Member, error) {
	old, ok := g.members[m.GUID]
	if ok {
		m.State, m.Proxy, m.By = m.State|old.State, m.Proxy && old.Proxy, old.By
	} else if err := gs.joins.check(m.By); err != nil {
		return Member{}, err
	}
	if m != old {
		gs.replace(g, old, m)
	}
	return m, nil
}

// Leave takes states from a membership, and returns those that remain. A
// group that is not permanent ends with its last full member.
func (gs *Groups) Leave(g *Group, guid ib.GUID, states mad.JoinState) mad.JoinState {
	if old, ok := g.members[guid]; ok {
		m := old
		m.State &^= states
		gs.replace(g, old, m)
		if old.By == g.Founder && old.State.IsFull() && !m.State.IsFull() {
			gs.passOn(g)
		}
		gs.tidy(g)
	}
	return g.members[guid].State
}

// passOn counts a group that its founder has left against a port that keeps it alive.
func (gs *Groups) passOn(g *Group) {
	for _, m := range g.members {
		if m.State.IsFull() {
			gs.Attribute(g, m.By)
			return
		}
	}
}

// Expel ends a membership in all of its states.
func (gs *Groups) Expel(g *Group, m Member) { gs.Leave(g, m.GUID, ^mad.JoinState(0)) }

// replace keeps every index in step. A Member without a state is none.
func (gs *Groups) replace(g *Group, old, m Member) {
	gs.version++
	// The new one is counted first, so that a port that stays never seems to have left.
	gs.count(g, m, 1)
	gs.count(g, old, -1)
	if m.State == 0 {
		delete(g.members, old.GUID)
		if delete(gs.byPort[old.Port], seat{g, old.GUID}); len(gs.byPort[old.Port]) == 0 {
			delete(gs.byPort, old.Port)
		}
		return
	}
	if gs.byPort[m.Port] == nil {
		gs.byPort[m.Port] = map[seat]struct{}{}
	}
	g.members[m.GUID], gs.byPort[m.Port][seat{g, m.GUID}] = m, struct{}{}
}

func (gs *Groups) count(g *Group, m Member, n int) {
	if m.State == 0 {
		return
	}
	if m.State.IsFull() {
		g.full += n
	}
	gs.joins.add(m.By, n)
	gs.mlids.count(g.mlid, m, int32(n))
}

func (gs *Groups) tidy(g *Group) {
	if !g.HasEnded() {
		return
	}
	for _, m := range g.members {
		gs.replace(g, m, Member{})
	}
	if g.Founder != 0 {
		gs.founded.add(g.Founder, -1)
	}
	mgid := g.Record.MGID
	if gs.byMGID[mgid] = slices.DeleteFunc(slices.Clone(gs.byMGID[mgid]), func(other *Group) bool { return other == g }); len(gs.byMGID[mgid]) == 0 {
		delete(gs.byMGID, mgid)
	}
	gs.mlids.release(g.mlid, gs.now)
	gs.announce(mad.TrapGroupDeleted, g)
}
