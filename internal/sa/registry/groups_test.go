package registry_test

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

const room = 3

// groupModel is what Groups should hold, kept in the plainest way.
type groupModel struct {
	groups    *registry.Groups
	now       time.Time
	members   map[ib.GID]map[ib.GUID]mad.JoinState
	permanent map[ib.GID]bool
	// announced has the groups that the traps say exist, and written the trees that Take has given.
	announced map[ib.GID]ib.LID
	written   map[ib.LID]map[ib.GUID]bool
}

// portOf gives each port two GUIDs.
func portOf(guid ib.GUID) ib.GUID { return guid &^ 1 }

func isSolicited(mgid ib.GID) bool { return mgid[2] == 0x60 }

func drawMGID(t *rapid.T) ib.GID {
	n := ib.GUID(rapid.IntRange(0, 2).Draw(t, "group"))
	if rapid.Bool().Draw(t, "solicited") {
		return ib.MakeGID(0xff12601bffff0000, 0x1ff000000+n)
	}
	return ib.MakeGID(0xff12<<48, n)
}

func drawMember(t *rapid.T) registry.Member {
	guid := ib.GUID(rapid.IntRange(2, 7).Draw(t, "guid"))
	return registry.Member{GUID: guid, Port: portOf(guid), By: portOf(guid), State: mad.JoinState(rapid.IntRange(1, 15).Draw(t, "state"))}
}

// created checks that a group is refused exactly when it needs an MLID and there is none.
func (m *groupModel) created(t *rapid.T, mgid ib.GID, err error) bool {
	mlids, shares := map[ib.LID]bool{}, false
	for other := range m.members {
		mlids[m.announced[other]], shares = true, shares || isSolicited(other) && isSolicited(mgid)
	}
	if errors.Is(err, registry.ErrNoMLID) != (len(mlids) == room && !shares) {
		t.Fatalf("with %d MLIDs in use: %v", len(mlids), err)
	}
	if err == nil {
		m.members[mgid] = map[ib.GUID]mad.JoinState{}
	}
	return err == nil
}

func (m *groupModel) Join(t *rapid.T) {
	mgid, member := drawMGID(t), drawMember(t)
	if g := m.groups.Find(mgid, anyGroup); g != nil {
		if _, err := m.groups.Join(g, member); err != nil {
			t.Fatal(err)
		}
	} else {
		member.State |= mad.JoinFull
		if _, err := m.groups.Found(mad.MCMemberRecord{PKey: ib.DefaultPKey, MGID: mgid}, true, member); !m.created(t, mgid, err) {
			return
		}
	}
	m.members[mgid][member.GUID] |= member.State
}

func (m *groupModel) Leave(t *rapid.T) {
	if mgid, member := drawMGID(t), drawMember(t); m.members[mgid] != nil {
		m.groups.Leave(m.groups.Find(mgid, anyGroup), member.GUID, member.State)
		m.members[mgid][member.GUID] &^= member.State
	}
}

func (m *groupModel) LosePort(t *rapid.T) {
	port := drawMember(t).Port
	for g, member := range m.groups.Of(port) {
		m.groups.Expel(g, member)
	}
	for _, members := range m.members {
		members[port], members[port+1] = 0, 0
	}
}

func (m *groupModel) Define(t *rapid.T) {
	mgid := drawMGID(t)
	if m.permanent[mgid] {
		m.groups.Undefine(m.groups.Find(mgid, anyGroup))
		delete(m.permanent, mgid)
	} else if _, err := m.groups.Define(mad.MCMemberRecord{PKey: ib.DefaultPKey, MGID: mgid}, true); m.members[mgid] != nil || m.created(t, mgid, err) {
		m.permanent[mgid] = true
	}
}

func (m *groupModel) Wait(*rapid.T) {
	m.now = m.now.Add(40 * time.Second)
	m.groups.SetTime(m.now)
}

// Take checks that the changes alone keep a copy of the trees right.
func (m *groupModel) Take(t *rapid.T) {
	all := rapid.Bool().Draw(t, "all")
	if all {
		clear(m.written)
	}
	for _, tree := range m.groups.Take(all) {
		delete(m.written, tree.MLID)
		for _, leaf := range tree.Members {
			addLeaf(m.written, tree.MLID, leaf.Port, leaf.Receives)
		}
	}
	want := map[ib.LID]map[ib.GUID]bool{}
	for mgid, members := range m.members {
		for guid, state := range members {
			addLeaf(want, m.announced[mgid], portOf(guid), state&3 != 0)
		}
	}
	if diff := cmp.Diff(want, m.written); diff != "" {
		t.Fatal(diff)
	}
}

func addLeaf(trees map[ib.LID]map[ib.GUID]bool, mlid ib.LID, port ib.GUID, receives bool) {
	if trees[mlid] == nil {
		trees[mlid] = map[ib.GUID]bool{}
	}
	trees[mlid][port] = trees[mlid][port] || receives
}

func (m *groupModel) Check(t *rapid.T) {
	for mgid, members := range m.members {
		var states mad.JoinState
		maps.DeleteFunc(members, func(_ ib.GUID, state mad.JoinState) bool { states |= state; return state == 0 })
		if states&9 == 0 && !m.permanent[mgid] {
			delete(m.members, mgid)
		}
	}
	got, mlids, holder := map[ib.GID]map[ib.GUID]mad.JoinState{}, map[ib.GID]ib.LID{}, map[ib.LID]ib.GID{}
	for g := range m.groups.All() {
		mgid, mlid := g.Record.MGID, g.Record.MLID
		if other, shared := holder[mlid]; shared && (!isSolicited(other) || !isSolicited(mgid)) || mlid-ib.MinMulticastLID >= room {
			t.Fatalf("%v has MLID %#x, as has %v", mgid, mlid, other)
		}
		got[mgid], mlids[mgid], holder[mlid] = map[ib.GUID]mad.JoinState{}, mlid, mgid
		for member := range g.Members() {
			got[mgid][member.GUID] = member.State
		}
	}
	if diff := cmp.Diff(m.members, got) + cmp.Diff(m.announced, mlids); diff != "" {
		t.Fatal(diff)
	}
}

func TestGroupsAgreeWithAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &groupModel{
			members: map[ib.GID]map[ib.GUID]mad.JoinState{}, permanent: map[ib.GID]bool{},
			announced: map[ib.GID]ib.LID{}, written: map[ib.LID]map[ib.GUID]bool{},
		}
		m.groups = registry.NewGroups(func(trap mad.TrapNumber, g *registry.Group) {
			if m.announced[g.Record.MGID] = g.Record.MLID; trap == mad.TrapGroupDeleted {
				delete(m.announced, g.Record.MGID)
			}
		}, noTenants)
		m.groups.SetRoom(room)
		t.Repeat(rapid.StateMachineActions(m))
	})
}

func TestAPortsMembershipsAreLimited(t *testing.T) {
	groups := registry.NewGroups(func(mad.TrapNumber, *registry.Group) {}, noTenants)
	groups.SetRoom(1)
	g, _ := groups.Define(mad.MCMemberRecord{}, false)
	join := func(guid ib.GUID) error {
		_, err := groups.Join(g, registry.Member{GUID: guid, Port: 1, By: 1, State: mad.JoinFull})
		return err
	}
	for guid := range ib.GUID(registry.MaxJoinsPerPort + 1) {
		if err := join(guid + 1); (err != nil) != (guid == registry.MaxJoinsPerPort) {
			t.Fatalf("join %d: %v", guid, err)
		}
	}
	groups.Leave(g, 1, mad.JoinFull)
	if err := join(1 << 40); err != nil {
		t.Errorf("after a leave: %v", err)
	}
}

func anyGroup(*registry.Group) bool { return true }

func noTenants(ib.GUID) []ib.PKey { return nil }
