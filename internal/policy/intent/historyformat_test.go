package intent_test

import (
	"bytes"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/test/expect"
)

func sampleVersioned() intent.Versioned {
	v := begin(must(must(intent.Parse([]byte(sample))).AddJob("abc", jobOn(1, 1, 2))).AddCopies(intent.Copy{At: intent.Place{Node: 1, Port: 2}, GUID: 3}))
	return change(v, v.State.Remove(5, []ib.GUID{0x11}), 1)
}

func TestAHistoryOfAnotherStateIsRefused(t *testing.T) {
	v := sampleVersioned()
	v.State = with(v.State, 5, members{0x11: {Full: true}})
	text, err := v.Format()
	expect.NoError(t, err)
	_, err = intent.ParseVersioned(text)
	expect.Error(t, err, "another state")
}

func TestDamageToAHistoryIsRefused(t *testing.T) {
	text := string(sampleVersioned().History.Format())
	for _, c := range [][3]string{
		{"version 1", "version 2", "newer weft"},
		{"version 1", "version 0", "no version"},
		{"# weft history, version 1\nfound", "\n\n# weft history, version 1\nlost", "line 4 makes no sense"},
		{"seen 1 1", "seen 1", "line 3 makes no sense"},
		{"seen 1 1", "seen 1 x", "line 3 makes no sense"},
		{"seen 1 1\n", "", `no "seen" line`},
		{"member 5", "member 8005", "makes no sense"},
		{"drain 0 20 3", "drain 0 20 103", "makes no sense"},
		{"abc\n", "ab", "cut short"},
	} {
		_, err := intent.ParseHistory([]byte(strings.Replace(text, c[0], c[1], 1)))
		expect.Error(t, err, c[2])
	}
}

func FuzzParseHistory(f *testing.F) {
	f.Add(sampleVersioned().History.Format())
	f.Fuzz(func(t *testing.T, text []byte) {
		h, err := intent.ParseHistory(text)
		if err != nil {
			return
		}
		if back, err := intent.ParseHistory(h.Format()); err != nil || back.Version() != h.Version() || !bytes.Equal(back.Format(), h.Format()) {
			t.Fatalf("%v: %s came back as %s", err, h.Format(), back.Format())
		}
	})
}

func FuzzParseVersioned(f *testing.F) {
	own := sampleVersioned()
	f.Add(readsBack(f, change(own, with(own.State, 5, members{0x12: {Full: true}}), 2)))
	own = change(own, with(own.State, 5, members{0x12: {Isolated: true}}), 1)
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := intent.ParseVersioned(text)
		if err != nil {
			return
		}
		readsBack(t, v)
		readsBack(t, merge(own, v, 0x5eed5eed5eed))
		roundTrip(t, v.Rebase(own.State))
	})
}
