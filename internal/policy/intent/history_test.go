package intent_test

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/policy/intent"
)

func TestOnlyAChangeMakesAVersion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old := edits(t, begin(intent.State{}), 1)
		next := change(old, edit(t, old.State), 2)
		same := next.State.Equal(old.State)
		if !next.History.Covers(old.History) || old.History.Covers(next.History) != same || (next.History.Version() == old.History.Version()) != same {
			t.Fatalf("%s is followed by %s", readsBack(t, old), readsBack(t, next))
		}
	})
}

func TestARosterIsPartOfTheVersion(t *testing.T) {
	h, one := intent.Begin(intent.State{}, finder, intent.Roster{}), []ib.GUID{1}
	if h.IsZero() || h.Version() == 0 || (intent.History{}).Version() != 0 {
		t.Error("a history that has begun passes for none")
	}
	for _, roster := range []intent.Roster{{Managers: one}, {Awaited: one}, {Unread: one}} {
		if h.Covers(h.Follow(intent.State{}, roster, 1)) {
			t.Errorf("%+v is no change", roster)
		}
	}
}

func TestAForgottenRemovalStillHolds(t *testing.T) {
	many := members{}
	for guid := range ib.GUID(5000) {
		many[guid+1] = intent.Member{}
	}
	base := begin(with(intent.State{}, 1, many))
	a := change(base, base.State.Delete(1), 1)
	if kept := bytes.Count(a.History.Format(), []byte("\nmember ")); kept != 4096 {
		t.Errorf("%d removals are remembered", kept)
	}
	if got := merge(change(base, with(base.State, 2, members{1: {}}), 2), a, 2).State; !got.Equal(with(intent.State{}, 2, members{1: {}})) {
		t.Errorf("%d members are back", len(got.Partitions[1].Members))
	}
}

func TestRebaseReplacesWhatWasFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		found, base := edits(t, intent.Versioned{}, 1).State, edits(t, intent.Versioned{}, 1).State
		if got := begin(found).Rebase(base); !got.Equal(base) {
			t.Fatalf("without changes, %v became %v", base, got)
		}
		v, touched := touch(t, begin(found), 1)
		rebased := v.Rebase(base)
		roundTrip(t, rebased)
		got, own, other := values(rebased), values(v.State), values(base)
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(own)), slices.Sorted(maps.Keys(other))) {
			want := other[name]
			// Only the removal of a member is remembered.
			if touched[name] && (own[name] != "" || strings.HasPrefix(name, "member")) {
				want = own[name]
			}
			if got[name] != want {
				t.Fatalf("%s is %q, expected %q", name, got[name], want)
			}
		}
	})
}
