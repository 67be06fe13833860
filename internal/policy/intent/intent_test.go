package intent_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/policy/intent"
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
		var steps []intent.Step
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			old, before := s, roundTrip(t, s)
			key, guid := ib.PKey(rapid.IntRange(1, 3).Draw(t, "key")), ib.GUID(rapid.IntRange(1, 3).Draw(t, "guid"))
			var err error
			switch rapid.IntRange(0, 7).Draw(t, "change") {
			case 6:
				s = s.AddCopies(intent.Copy{At: intent.Place{Node: 9, Port: ib.PortNum(key)}, GUID: guid})
			case 7:
				s = s.Accept(intent.Place{Node: 9, Port: ib.PortNum(key)})
			case 0:
				s = s.Remove(key, []ib.GUID{guid})
			case 1:
				s = s.Delete(key.Full()).Undrain(intent.Place{Node: guid})
			case 2:
				s, err = s.Drain(intent.Place{Node: guid}, intent.Drain{Reason: `<"é">`, Since: time.Unix(int64(key), 0)})
			default:
				terms := rapid.Make[intent.Member]().Draw(t, "terms")
				s, err = s.Add(key.Full(), intent.Partition{Members: map[ib.GUID]intent.Member{guid: terms}})
				if terms.Isolated = terms.Isolated || old.Partitions[key].Members[guid].Isolated; s.Partitions[key].Members[guid] != terms {
					t.Fatalf("%v lacks the member", s)
				}
			}
			// A step can be taken back, whether it was made or not, and an earlier one leaves a state that can be stored.
			step := intent.Step{Before: old, After: s}
			for _, from := range []intent.State{s, old} {
				if back, err := from.Revert(step); err != nil || !back.Equal(old) {
					t.Fatalf("%v without %v is %v, %v", from, step, back, err)
				}
			}
			steps = append(steps, step)
			back, _ := s.Revert(rapid.SampledFrom(steps).Draw(t, "earlier"))
			roundTrip(t, back)
			if isOld := strings.Contains(roundTrip(t, s), `"version": 1`); isOld != (len(s.Copies)+len(s.Isolated()) == 0) {
				t.Fatalf("%v has the wrong version", s)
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
		{`"version": 1,`, `"version": 5, "more": 1,`, "newer weft"},
		{`"full": ["0x11"]`, `"isolated": {"full": ["0x11"]}`, "need version 2"},
		{`"version": 1,`, `"version": 2, "copies": [{"node": "0x20", "guid": "0x11"}],`, `expected a "port"`},
		{`"version": 1,`, ``, `expected "version"`},
		{`"0x0005"`, `"0x7fff"`, "default partition"},
		{`"0x0005"`, `"0x10005"`, "expected a P_Key"},
		{`"0x12"`, `"0x11"`, "twice"},
		{`"0x12"`, `"H1"`, "H1"},
		{`"full"`, `"fulll"`, "unknown field"},
		{`"port": 3,`, ``, `expected a "port"`},
		{`"0x11"]`, `"0x11",]`, "line 2: invalid character ']'"},
		{`"port": 3`, `"port": "3"`, "line 3: "},
		{`01T08`, `01 08`, `"2026-12-01 08:00:00Z" is no time: expected one like`},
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

// Random numbers and letters pack worst.
func TestTheLargestStateOfVersion2FitsARequestToEtcd(t *testing.T) {
	const etcdLimit = 1536 << 10
	random := rand.New(rand.NewPCG(1, 2))
	text := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = byte(' ' + random.IntN(95))
		}
		return string(letters)
	}
	s := intent.State{Partitions: map[ib.PKey]intent.Partition{}, Drains: map[intent.Place]intent.Drain{}}
	for i := range intent.MaxMembers {
		key, bits := ib.PKey(1+i%intent.MaxPartitions), random.IntN(8)
		if i < intent.MaxPartitions {
			s.Partitions[key] = intent.Partition{Name: text(intent.MaxName), Members: map[ib.GUID]intent.Member{}}
		}
		s.Partitions[key].Members[ib.GUID(random.Uint64())] = intent.Member{Full: bits&1 != 0, Index0: bits&2 != 0, Isolated: bits&4 != 0}
	}
	for range intent.MaxDrains {
		s.Drains[intent.Place{Node: ib.GUID(random.Uint64())}] = intent.Drain{Name: text(intent.MaxText), Reason: text(intent.MaxText)}
	}
	copies := make([]intent.Copy, intent.MaxCopies+10)
	for i := range copies {
		copies[i] = intent.Copy{At: intent.Place{Node: ib.GUID(random.Uint64()), Port: 1}, GUID: ib.GUID(random.Uint64())}
	}
	s = s.AddCopies(copies...)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, roundTrip(t, s))
	if err = errors.Join(err, w.Close()); err != nil || packed.Len() > etcdLimit-1024 || len(s.Copies) != intent.MaxCopies {
		t.Errorf("%d copies, and %d bytes, %v", len(s.Copies), packed.Len(), err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(sampleWithJobs))
	f.Add([]byte(sampleWithDisabled))
	f.Fuzz(func(t *testing.T, text []byte) {
		if s, err := intent.Parse(text); err == nil {
			roundTrip(t, s)
		}
	})
}
