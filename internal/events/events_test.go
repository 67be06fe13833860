package events_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/api"
	"weft/internal/events"
)

var roomy = events.Limits{Bytes: 1 << 30, Age: 90 * 24 * time.Hour}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func open(tb testing.TB, dir string) *events.Folder {
	tb.Helper()
	d := &events.Folder{Log: new(events.Log), Dir: dir}
	must(tb, d.Open())
	return d
}

func shut(tb testing.TB, d *events.Folder) {
	tb.Helper()
	must(tb, d.Flush(roomy))
	d.Close()
}

func post(l *events.Log, texts string) {
	for text := range strings.FieldsSeq(texts) {
		l.Post(api.Event{Text: text})
	}
}

func find(tb testing.TB, l *events.Log, filter api.EventFilter) []api.Event {
	tb.Helper()
	page, err := l.Find(filter, nil)
	must(tb, err)
	return page.Events
}

func want(t *testing.T, l *events.Log, after uint64, texts string) []api.Event {
	t.Helper()
	var got []string
	found := find(t, l, api.EventFilter{After: after})
	for _, e := range found {
		got = append(got, e.Text)
	}
	if strings.Join(got, " ") != texts {
		t.Fatalf("after %d come %q, want %q", after, got, texts)
	}
	return found
}

func files(tb testing.TB, dir string) []string {
	tb.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "events-*"))
	must(tb, err)
	return names
}

func TestReadersAreWokenAndIDsGoOnAfterARestart(t *testing.T) {
	dir := t.TempDir()
	d := open(t, dir)
	page, _ := d.Log.Find(api.EventFilter{}, nil)
	post(d.Log, "a b")
	if <-page.More; page.Events == nil || len(page.Events) > 0 {
		t.Errorf("at first: %v", page.Events)
	}
	if other := open(t, dir); other.Dir != dir+"-2" {
		t.Errorf("a second process has %s", other.Dir)
	}
	shut(t, d)
	shut(t, open(t, dir))
	d = open(t, dir)
	post(d.Log, "c")
	if got := want(t, d.Log, 1, "b c"); got[1].ID != 3 || d.Damage != nil {
		t.Errorf("%v, %v", got, d.Damage)
	}
	want(t, d.Log, 99, "a b c")
}

func TestAFileThatIsCutAnywhereLosesOnlyItsEnd(t *testing.T) {
	d := open(t, t.TempDir())
	post(d.Log, "a b c")
	shut(t, d)
	name := files(t, d.Dir)[0]
	whole, err := os.ReadFile(name)
	must(t, err)
	for size := 0; size < len(whole); size += 17 {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), whole[:size], 0o600))
		d := open(t, dir)
		if isMidLine := size == 0 || whole[size-1] != '\n'; isMidLine != (d.Damage != nil) {
			t.Errorf("cut at %d: %v", size, d.Damage)
		}
		post(d.Log, "d")
		shut(t, d)
		d = open(t, dir)
		kept := max(strings.Count(string(whole[:size]), "\n")-1, 0)
		want(t, d.Log, 0, "a b c "[:2*kept]+"d")
		// A client that saw all three misses nothing new.
		if want(t, d.Log, 3, "d"); d.Damage != nil {
			t.Errorf("cut at %d, at the next start: %v", size, d.Damage)
		}
		d.Close()
	}
}

func TestAFullDiskLosesOnlyTheEnd(t *testing.T) {
	d := open(t, t.TempDir())
	for _, texts := range []string{"a b", "c d"} {
		free := events.FillDisk(t)
		post(d.Log, texts)
		if err := d.Flush(roomy); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		if free(); texts == "a b" {
			must(t, d.Flush(roomy))
		}
	}
	want(t, d.Log, 0, "a b c d")
	d.Close()
	d = open(t, d.Dir)
	post(d.Log, "e")
	want(t, d.Log, 0, "a b e")
	if want(t, d.Log, 4, "e"); d.Damage != nil {
		t.Error(d.Damage)
	}
}

// Long texts make several files, and push the oldest out of memory.
func TestPagesAgreeWithAPlainSearchAndLimitsHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, d := rand.New(rand.NewPCG(1, 2)), open(t, t.TempDir())
		var all []api.Event
		for i := range 120 {
			time.Sleep(time.Hour)
			e := api.Event{ID: uint64(i + 1), Time: time.Now(), Warning: random.IntN(3) == 0, Text: `"warning":true {"node":"0" ` + strings.Repeat("x", 40_000)}
			for range random.IntN(3) {
				e.Ends = append(e.Ends, api.End{Node: fmt.Sprint(random.IntN(6)), Name: []string{"a", `","port":1},{"node":"0`}[random.IntN(2)], Port: 1})
			}
			if d.Log.Post(e); i%10 == 9 {
				must(t, d.Flush(roomy))
			}
			all = append(all, e)
		}
		shut(t, d)
		d = open(t, d.Dir)
		isAt := func(e api.End) bool { return e.Node == "0" }
		for _, filter := range []api.EventFilter{{Limit: 4}, {Limit: 4, After: 2}, {Limit: 3, Warnings: true, Since: all[30].Time}, {Limit: 3, After: 9, Before: 100, Since: all[50].Time}} {
			var got, wanted []uint64
			for _, e := range all {
				if e.ID > filter.After && (filter.Before == 0 || e.ID < filter.Before) && !e.Time.Before(filter.Since) && (e.Warning || !filter.Warnings) && slices.ContainsFunc(e.Ends, isAt) {
					wanted = append(wanted, e.ID)
				}
			}
			for next, n := filter, 1; n > 0; {
				page, err := d.Log.Find(next, isAt)
				must(t, err)
				for _, e := range page.Events {
					got = append(got, e.ID)
				}
				if n = len(page.Events); next.After > 0 {
					next.After = page.Last
				} else if n > 0 {
					next.Before = page.Events[0].ID
				}
			}
			if slices.Sort(got); !slices.Equal(got, wanted) || len(got) == 0 {
				t.Errorf("%+v: got %v, want %v", filter, got, wanted)
			}
		}

		before := len(files(t, d.Dir))
		must(t, d.Flush(events.Limits{Bytes: 3 << 20, Age: roomy.Age}))
		if left := len(files(t, d.Dir)); left >= before || left < 2 {
			t.Errorf("%d of %d files are left", left, before)
		}
		for range 2 {
			time.Sleep(72 * time.Hour)
			must(t, d.Flush(events.Limits{Bytes: roomy.Bytes, Age: 24 * time.Hour}))
		}
		want(t, d.Log, 0, "")
		d.Close()
		d = open(t, d.Dir)
		if post(d.Log, "a"); want(t, d.Log, 0, "a")[0].ID != 121 {
			t.Error("the IDs do not go on once all events have expired")
		}
	})
}

func TestManagersThatLeadInTurnHaveEachEventOnce(t *testing.T) {
	var a, b events.Log
	post(&a, "a1 a2 a3")
	post(&b, "b1")
	fromA := events.Source{Name: "A"}
	b.Take(&fromA, a.Copy())
	a.SkipTo(b.Ahead(&fromA))
	post(&a, "a4")
	b.Take(&fromA, a.Copy())
	if here, there := want(t, &a, 3, "a4")[0], want(t, &b, 4, "a4")[0]; here.ID != there.ID || there.Manager != "A" {
		t.Errorf("%+v, %+v", here, there)
	}
	post(&b, "b2")
	a.Take(&events.Source{Name: "B"}, b.Copy())
	want(t, &a, 0, "a1 a2 a3 a4 b1 b2")
}

func FuzzAnyFileOrCopyLeavesRisingIDs(f *testing.F) {
	f.Add("{\"id\":7,\"text\":\"a\"}\n{\"id\":3}\n{\"id\":9,\"ends\":[{\"node\":\"\n{\"closed\":2}\n")
	f.Add("{\"id\":99999999999999999999}\n\x00\x00{\"id\":5")
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "events-0000000000000001-1.jsonl"), []byte("{\"weft_events\":1}\n"+text), 0o600))
		d := open(t, dir)
		defer d.Close()
		d.Log.Take(new(events.Source), []byte(text))
		d.Log.Post(api.Event{Text: "last", Ends: []api.End{{}}})
		page, err := d.Log.Find(api.EventFilter{}, func(api.End) bool { return true })
		if must(t, err); page.Events[len(page.Events)-1].Text != "last" || page.Events[len(page.Events)-1].ID != page.Last {
			t.Error(page)
		}
	})
}

func TestADamagedLineCostsOnlyItselfAndIsReported(t *testing.T) {
	for _, damage := range [][2]string{{`{"id":2,`, `{"id":92,`}, {`"b"`, "\x00\x00\x00"}} {
		d := open(t, t.TempDir())
		post(d.Log, "a b c d")
		shut(t, d)
		name := files(t, d.Dir)[0]
		whole, err := os.ReadFile(name)
		must(t, err)
		must(t, os.WriteFile(name, []byte(strings.Replace(string(whole), damage[0], damage[1], 1)), 0o600))
		d = open(t, d.Dir)
		post(d.Log, "e")
		if got := want(t, d.Log, 0, "a c d e"); got[3].ID != 5 || d.Damage == nil {
			t.Errorf("%q: %v, %v", damage, got, d.Damage)
		}
	}
}
