package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"weft/internal/api/ledger"
	"weft/internal/ib"
	"weft/test/expect"
)

const sample = "# weft links, version 1\n" +
	"down\t1700000000\t0x10\t1\t2\t8\tL0\t0x20\t1\t1\t1\tnode01 mlx5_0\n" +
	"up\t0\t0x10\t2\t2\t8\tL0\t0x30\t1\t2\t8\t\n" +
	"record\t1700000000\t0x10\t1\t2\t500\n# end\n"

func TestATextThatIsCutKeepsItsWholeLines(t *testing.T) {
	for size := range len(sample) + 1 {
		var l ledger.Ledger
		err := l.Restore([]byte(sample[:size]))
		whole := sample[:bytes.LastIndexByte([]byte(sample[:size]), '\n')+1]
		if (err == nil) != (size == len(sample)) || errors.Is(err, ledger.ErrNewer) || !bytes.HasPrefix(l.Text(), []byte(whole)) {
			t.Errorf("cut at %d: %v, %q", size, err, l.Text())
		}
	}
	if err := new(ledger.Ledger).Restore([]byte("# weft links, version 2\n")); !errors.Is(err, ledger.ErrNewer) {
		t.Error(err)
	}
}

func TestARecordIsByTheHourAndThenByTheDay(t *testing.T) {
	var l ledger.Ledger
	port, start := ib.NodePort{Node: 1, Port: 1}, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range 10 * 48 {
		l.CountErrors(port, 1, start.Add(time.Duration(i)*30*time.Minute))
	}
	for hours, want := range map[int]uint64{0: 480, 72: 336, 80: 336, 237: 6, 240: 0} {
		if got := l.Record(start.Add(time.Duration(hours)*time.Hour), port).Errors; got != want {
			t.Errorf("since hour %d: %d, want %d", hours, got, want)
		}
	}
	if lines := bytes.Count(l.Text(), []byte("record")); lines > 10+49 {
		t.Errorf("%d tallies", lines)
	}
	if l.Expire(start.Add(24 * time.Hour)); l.Record(start, port).Errors != 432 {
		t.Error(l.Record(start, port))
	}
}

func FuzzWhatIsRestoredIsWrittenWhole(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		var l, again ledger.Ledger
		_ = l.Restore([]byte(text))
		if err := again.Restore(l.Text()); err != nil {
			t.Errorf("%v in %q", err, l.Text())
		}
	})
}

func TestALedgerThatWasBegunLaterTakesNothingAway(t *testing.T) {
	const header, trailer = "# weft links, version 1\n", "# end\n"
	link := func(kind string, at, port int) string {
		return fmt.Sprintf("%s\t%d\t0x1\t%d\t2\t8\tA\t0x2\t%[3]d\t2\t8\tB\n", kind, at, port)
	}
	const oldRecord, newRecord = "record\t150\t0x1\t1\t1\t0\n", "record\t9000\t0x1\t1\t0\t7\n"
	var l ledger.Ledger
	restore := func(lines string) { expect.NoError(t, l.Restore([]byte(header+lines+trailer))) }
	restore("begun\t100\n" + link("down", 150, 1) + link("down", 150, 2) + oldRecord)
	for range 2 {
		restore("begun\t200\n" + link("up", 0, 2) + newRecord)
	}
	if got, want := string(l.Text()), header+"begun\t100\n"+link("down", 150, 1)+link("up", 0, 2)+oldRecord+newRecord+trailer; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	// One that has the same beginning has been told to forget.
	if restore("begun\t100\n"); string(l.Text()) != header+"begun\t100\n"+trailer {
		t.Errorf("got\n%s", l.Text())
	}
}
