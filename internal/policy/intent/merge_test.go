package intent_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/policy/intent"
)

func TestMergeIsCommutativeAndIdempotent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, a, b := split(t)
		before := slices.Concat(readsBack(t, a), readsBack(t, b))
		ab, conflicts := a.Merge(b)
		ba, reverse := b.Merge(a)
		if !ab.State.Equal(ba.State) || !slices.Equal(conflicts, reverse) {
			t.Fatalf("one way gives %v %q, the other %v %q", ab.State, conflicts, ba.State, reverse)
		}
		ab, ba = change(ab, ab.State, 1), change(ba, ba.State, 2)
		for _, other := range []intent.Versioned{base, a, b, ab, ba} {
			if again, conflicts := ab.Merge(other); !again.State.Equal(ab.State) || conflicts != nil {
				t.Fatalf("a second merge made %v of %v, with %q", again.State, ab.State, conflicts)
			}
		}
		if readsBack(t, ab); !bytes.Equal(before, slices.Concat(readsBack(t, a), readsBack(t, b))) {
			t.Fatal("a side was changed in place")
		}
	})
}

func TestMergeKeepsOneSidedChangesAndGrantsTheLesser(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := edits(t, begin(intent.State{}), 3)
		a, byA := touch(t, base, 1)
		b, byB := touch(t, base, 2)
		merged := merge(a, b, 1).State
		got, ofA, ofB := values(merged), values(a.State), values(b.State)
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(ofA)), slices.Sorted(maps.Keys(ofB))) {
			if !byB[name] && got[name] != ofA[name] || !byA[name] && got[name] != ofB[name] {
				t.Fatalf("%s is %q, of %q and %q", name, got[name], ofA[name], ofB[name])
			}
		}
		for key, p := range merged.Partitions {
			for guid, m := range p.Members {
				name := fmt.Sprint("member ", key, guid)
				for _, side := range []intent.State{a.State, b.State} {
					if own, has := side.Partitions[key].Members[guid]; byA[name] && byB[name] && (!has || m.Full && !own.Full || m.Index0 && !own.Index0 || !m.Isolated && own.Isolated) {
						t.Fatalf("%s is %+v, though one side has %+v, %v", name, m, own, has)
					}
				}
			}
		}
	})
}

func TestConflictsAreListed(t *testing.T) {
	var none intent.State
	full, limited := with(none, 1, members{1: {Full: true}}), with(none, 1, members{1: {}})
	named := func(name string) intent.State { return must(full.Add(1, intent.Partition{Name: name})) }
	job := func(last ib.GUID) intent.State { return must(full.AddJob("j", jobOn(1, 1, last))) }
	drained := func(why string) intent.State {
		return must(full.Drain(intent.Place{Node: 1}, intent.Drain{Reason: why}))
	}
	second, third := with(full, 2, members{2: {}}), with(full, 3, members{2: {}})
	for _, c := range []struct {
		a, b, want intent.State
		conflict   string
	}{
		{none, limited, none, "taken out of partition 0x0001 on one side and put in on the other, and is out"},
		{limited, with(none, 1, members{1: {Full: true, Isolated: true}}), with(none, 1, members{1: {Isolated: true}}), "has the lesser"},
		{named("x"), named("y"), named("y"), `is called "y"`},
		{job(2), job(3), job(3), `job "j" was added on both sides`},
		{second, third, with(second, 3, members{2: {}}), "in partition 0x0002 on one side and in 0x0003 on the other"},
		{drained("x"), drained("y"), drained("y"), ""},
		{limited, limited, limited, ""},
		{none, none, none, ""},
	} {
		got, conflicts := change(begin(full), c.a, 1).Merge(change(begin(full), c.b, 2))
		if !got.State.Equal(c.want) || len(conflicts) != min(len(c.conflict), 1) || !strings.Contains(strings.Join(conflicts, ""), c.conflict) {
			t.Errorf("got %v with %q, want %v with %q", got.State, conflicts, c.want, c.conflict)
		}
	}
}

// Two masters merge each other's state for as long as both lead.
func TestMergesBothWaysComeToAnEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, a, b := split(t)
		for range 3 {
			a, b = merge(a, b, 1), merge(b, a, 2)
		}
		if a.History.Version() != b.History.Version() || !a.State.Equal(b.State) {
			t.Fatalf("one has %s, the other %s", readsBack(t, a), readsBack(t, b))
		}
	})
}

func TestMergeIsAssociativeWithoutConflicts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := edits(t, begin(intent.State{}), 4)
		a := edits(t, base, 1)
		b := change(base, with(base.State, 3, members{3: {}}), 2)
		c := change(base, must(base.State.Drain(intent.Place{Node: 77}, intent.Drain{})), 3)
		if x, y := merge(merge(a, b, 1), c, 1), merge(a, merge(b, c, 2), 2); !x.State.Equal(y.State) {
			t.Fatalf("one order gives %v, the other %v", x.State, y.State)
		}
	})
}

func TestAChangeOfAnotherEntryLeavesAStateWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, a, _ := split(t)
		drain := func(s intent.State) intent.State { return must(s.Drain(intent.Place{Node: 77}, intent.Drain{})) }
		if got, conflicts := a.Merge(change(base, drain(base.State), 2)); !got.State.Equal(drain(a.State)) || conflicts != nil {
			t.Fatalf("%v became %v, with %q", a.State, got.State, conflicts)
		}
	})
}

func TestAPartitionThatIsMadeAgainWithoutMembersStays(t *testing.T) {
	base := begin(with(intent.State{}, 1, members{1: {}}))
	a := change(base, must(base.State.Delete(1).Add(1, intent.Partition{Name: "new"})), 1)
	if got := merge(a, change(base, with(base.State, 2, members{2: {}}), 2), 1).State; got.Partitions[1].Name != "new" {
		t.Error(got)
	}
}

func TestThreeManagersConverge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := edits(t, begin(intent.State{}), 4)
		all, states := []intent.Versioned{base, base, base}, map[uint64]intent.State{}
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			if i, j := rapid.IntRange(0, 2).Draw(t, "manager"), rapid.IntRange(0, 5).Draw(t, "from"); j < 3 {
				all[i] = merge(all[i], all[j], intent.Writer(i+1))
			} else {
				all[i] = change(all[i], edit(t, all[i].State), intent.Writer(i+1))
			}
			for _, v := range all {
				if other, met := states[v.History.Version()]; met && !other.Equal(v.State) {
					t.Fatalf("%v and %v share a version", other, v.State)
				}
				states[v.History.Version()] = v.State
			}
		}
		converge(t, all, rapid.Permutation([]int{0, 1, 2}).Draw(t, "order"))
	})
}

// converge has each manager merge the others by itself, and then the first of order become the master of all.
func converge(t interface{ Fatalf(string, ...any) }, apart []intent.Versioned, order []int) {
	all := slices.Clone(apart)
	for i := range all {
		for _, j := range order {
			all[i] = merge(all[i], apart[j], intent.Writer(i+1))
		}
	}
	master := all[order[0]]
	for _, j := range order {
		master = merge(master, all[j], intent.Writer(order[0]+1))
	}
	readsBack(t, master)
	for i := range all {
		if got := merge(all[i], master, intent.Writer(i+1)); !got.State.Equal(master.State) || got.History.Version() != master.History.Version() {
			t.Fatalf("manager %d stays at %v, and the master at %v", i, got.State, master.State)
		}
	}
}

func TestMergesInAnotherOrderDoNotShareAVersion(t *testing.T) {
	base := begin(with(intent.State{}, 1, members{1: {Full: true}, 2: {}}))
	removed := change(base, base.State.Remove(1, []ib.GUID{1}), 1)
	back := change(removed, base.State, 2)
	limited := change(base, with(base.State, 1, members{1: {}}), 3)
	converge(t, []intent.Versioned{removed, back, limited}, []int{2, 0, 1})
	x, y := merge(merge(removed, limited, 1), back, 1), merge(merge(removed, back, 2), limited, 2)
	if merge(x, y, 1).State.Partitions[1].Members[1].Full || merge(y, x, 2).State.Partitions[1].Members[1].Full {
		t.Error("the greater membership has won")
	}
}

func TestMergeKeepsToTheLimits(t *testing.T) {
	span := func(first, count int) (guids []ib.GUID) {
		for i := range count {
			guids = append(guids, ib.GUID(first+i))
		}
		return guids
	}
	most := members{}
	for _, guid := range span(1, intent.MaxMembers) {
		most[guid] = intent.Member{}
	}
	full := begin(with(intent.State{}, 1, most))
	room := change(full, full.State.Remove(1, []ib.GUID{1}), 3)
	job := func(s intent.State, name string, first, ports int) intent.State {
		return must(s.AddJob(name, jobOn(1, span(first, ports)...)))
	}
	jobs := begin(job(job(intent.State{}, "a", 1, 2), "b", 1<<20, 2))
	for name, c := range map[string]struct {
		base        intent.Versioned
		own, theirs intent.State
	}{
		"a new member":          {room, with(room.State, 2, members{1: {}}), with(room.State, 3, members{1: {}})},
		"a member that returns": {room, with(room.State, 2, members{1: {}}), full.State},
		"a job that grows":      {jobs, job(jobs.State, "a", 1, intent.MaxJobPorts-2), job(jobs.State, "b", 1<<20, 3)},
	} {
		t.Run(name, func(t *testing.T) {
			merged, conflicts := change(c.base, c.own, 1).Merge(change(c.base, c.theirs, 2))
			if !merged.State.Equal(c.own) || !strings.Contains(strings.Join(conflicts, ""), "do not fit") {
				t.Errorf("the other side's addition was taken, with %q", conflicts)
			}
		})
	}
}
