package intent_test

import (
	"bytes"
	"flag"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/policy/intent"
)

// TestMain makes each run draw the same cases. -rapid.seed=0 draws others.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type members = map[ib.GUID]intent.Member

const finder intent.Writer = 100

func must(s intent.State, err error) intent.State {
	if err != nil {
		panic(err)
	}
	return s
}

func with(s intent.State, key ib.PKey, m members) intent.State {
	return must(s.Add(key, intent.Partition{Members: m}))
}

func begin(s intent.State) intent.Versioned {
	return intent.Versioned{State: s, History: intent.Begin(s, finder, intent.Roster{Managers: []ib.GUID{1, 2}})}
}

func change(v intent.Versioned, s intent.State, by intent.Writer) intent.Versioned {
	return intent.Versioned{State: s, History: v.History.Follow(s, v.History.Roster, by)}
}

func merge(v, other intent.Versioned, by intent.Writer) intent.Versioned {
	merged, _ := v.Merge(other)
	return change(merged, merged.State, by)
}

// edit draws from so few names that managers often change the same entry.
func edit(t *rapid.T, s intent.State) intent.State {
	key, guid := ib.PKey(rapid.IntRange(1, 2).Draw(t, "key")), ib.GUID(rapid.IntRange(1, 2).Draw(t, "guid"))
	n, place, job := rapid.IntRange(0, 7).Draw(t, "value"), intent.Place{Node: guid, Port: 1}, fmt.Sprint("a", int(guid))
	switch rapid.IntRange(0, 14).Draw(t, "change") {
	case 0, 1, 2:
		return with(s, key, members{guid: {Full: n&1 != 0, Index0: n&2 != 0, Isolated: n&4 != 0}})
	case 3, 4:
		return s.Remove(key, []ib.GUID{guid})
	case 5:
		return s.Delete(key)
	case 6:
		return must(s.Add(key, intent.Partition{Name: fmt.Sprint("p", n), IPoIB: n > 3, Flags: intent.Flags{MTU: ib.MTU(n % 3), SL: ib.SL(n % 2)}}))
	case 7:
		return must(s.Drain(place, intent.Drain{Reason: fmt.Sprint(n), Since: time.Unix(int64(n), 0)}))
	case 8:
		return s.Undrain(place)
	case 9:
		return s.AddCopies(intent.Copy{At: place, GUID: 9})
	case 10:
		return s.Accept(place)
	case 11:
		return must(s.AddJob(job, jobOn(int64(n), guid*16, guid*16+1+ib.GUID(n))))
	case 12:
		return must(s.Disable(place, intent.Disabled{Drain: intent.Drain{Reason: fmt.Sprint(n), Since: time.Unix(int64(n), 0)}, Peer: intent.Place{Node: 9, Port: 2}}))
	case 13:
		return s.Enable(place)
	default:
		return s.EndJobs(job)
	}
}

func edits(t *rapid.T, v intent.Versioned, by intent.Writer) intent.Versioned {
	for range rapid.IntRange(0, 6).Draw(t, "edits") {
		v = change(v, edit(t, v.State), by)
	}
	return v
}

func split(t *rapid.T) (base, a, b intent.Versioned) {
	base = edits(t, begin(intent.State{}), 3)
	return base, edits(t, base, 1), edits(t, base, 2)
}

func readsBack(t interface{ Fatalf(string, ...any) }, v intent.Versioned) []byte {
	text, err := v.Format()
	back, parseErr := intent.ParseVersioned(text)
	again, _ := back.Format()
	if err != nil || parseErr != nil || !back.State.Equal(v.State) || back.History.Version() != v.History.Version() || !bytes.Equal(text, again) {
		t.Fatalf("%v, %v: %.2000s came back as %.2000s", err, parseErr, text, again)
	}
	return text
}

// values has each entry of a state as text. Index 0 is left out, as a merge may have to take it from one of two partitions.
func values(s intent.State) map[string]string {
	all := map[string]string{}
	for key, p := range s.Partitions {
		for guid, m := range p.Members {
			all[fmt.Sprint("member ", key, guid)] = fmt.Sprint(m.Full, m.Isolated)
		}
	}
	for place, d := range s.Drains {
		all[fmt.Sprint("drain ", place)] = fmt.Sprint(d)
	}
	for place, d := range s.Disabled {
		all[fmt.Sprint("disabled ", place)] = fmt.Sprint(d)
	}
	for c := range s.Copies {
		all[fmt.Sprint("copy ", c)] = "yes"
	}
	for name, j := range s.Jobs {
		all["job "+name] = fmt.Sprint(j)
	}
	return all
}

// touch makes edits, and notes the entries that any of them has changed.
func touch(t *rapid.T, v intent.Versioned, by intent.Writer) (intent.Versioned, map[string]bool) {
	touched := map[string]bool{}
	for range rapid.IntRange(0, 6).Draw(t, "edits") {
		next := edit(t, v.State)
		for _, pair := range [][2]intent.State{{v.State, next}, {next, v.State}} {
			for name, value := range values(pair[0]) {
				touched[name] = touched[name] || values(pair[1])[name] != value
			}
			for key, p := range pair[0].Partitions {
				for guid, m := range p.Members {
					name := fmt.Sprint("member ", key, guid)
					touched[name] = touched[name] || m != pair[1].Partitions[key].Members[guid]
				}
			}
		}
		v = change(v, next, by)
	}
	return v, touched
}
