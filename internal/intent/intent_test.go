package intent_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/intent"
)

const sample = `{"version": 1,
"partitions": [{"pkey": "0x0005", "ipoib": true, "full": ["0x11"], "limited_index0": ["0x12"]}],
"drains": [{"node": "0x20", "port": 3, "reason": "why", "since": "2026-12-01T08:00:00Z"}]}`

func roundTrip(t interface{ Fatalf(string, ...any) }, s intent.State) string {
	text, err := s.Format()
	if back, parseErr := intent.Parse(text); err != nil || parseErr != nil || !back.Equal(s) {
		t.Fatalf("%v, %v: %v came back as %v", err, parseErr, s, back)
	}
	return string(text)
}

func TestEveryStateReadsBackAndNoneIsChangedInPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s intent.State
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			old, before := s, roundTrip(t, s)
			key, guid := ib.PKey(rapid.IntRange(1, 3).Draw(t, "key")), ib.GUID(rapid.IntRange(1, 3).Draw(t, "guid"))
			var err error
			switch rapid.IntRange(0, 5).Draw(t, "change") {
			case 0:
				s = s.Remove(key, []ib.GUID{guid})
			case 1:
				s = s.Delete(key.Full()).Undrain(intent.Place{Node: guid})
			case 2:
				s, err = s.Drain(intent.Place{Node: guid}, intent.Drain{Reason: `<"é">`, Since: time.Unix(int64(key), 0)})
			default:
				terms := rapid.Make[intent.Member]().Draw(t, "terms")
				if s, err = s.Add(key.Full(), intent.Partition{Members: map[ib.GUID]intent.Member{guid: terms}}); s.Partitions[key].Members[guid] != terms {
					t.Fatalf("%v lacks the member", s)
				}
			}
			if err != nil || roundTrip(t, old) != before {
				t.Fatalf("%v; the state before is now %v", err, old)
			}
		}
		roundTrip(t, s)
	})
}

func TestDamageIsRefused(t *testing.T) {
	s, err := intent.Parse([]byte(sample))
	if err != nil || s.Partitions[5].Members[0x12] != (intent.Member{Index0: true}) || s.Drains[intent.Place{Node: 0x20, Port: 3}].Reason != "why" {
		t.Fatalf("got %v, %v", s, err)
	}
	for _, c := range [][3]string{
		{`"version": 1,`, `"version": 2, "more": 1,`, "newer weft"},
		{`"version": 1,`, ``, `expected "version"`},
		{`"0x0005"`, `"0x7fff"`, "default partition"},
		{`"0x0005"`, `"0x10005"`, "expected a P_Key"},
		{`"0x12"`, `"0x11"`, "twice"},
		{`"0x12"`, `"H1"`, "H1"},
		{`"full"`, `"fulll"`, "unknown field"},
		{`"port": 3,`, ``, `expected a "port"`},
		{`"why"`, `"\u001b"`, "printable"},
	} {
		if _, err := intent.Parse([]byte(strings.Replace(sample, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v, want %q", c[1], err, c[2])
		}
	}
	for length := range len(sample) {
		if _, err := intent.Parse([]byte(sample[:length])); err == nil {
			t.Errorf("the first %d bytes pass for a whole state", length)
		}
	}
}

func TestMembersAreLimited(t *testing.T) {
	members := map[ib.GUID]intent.Member{}
	for i := range intent.MaxMembers {
		members[ib.GUID(i+1)] = intent.Member{}
	}
	s, err := intent.State{}.Add(1, intent.Partition{Members: members})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := s.Add(2, intent.Partition{Members: map[ib.GUID]intent.Member{1: {}}}); err == nil {
		t.Error("one member too many is taken")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, text []byte) {
		if s, err := intent.Parse(text); err == nil {
			roundTrip(t, s)
		}
	})
}
