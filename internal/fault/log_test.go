package fault_test

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/fault"
)

func TestAFaultThatComesAndGoesIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := fault.NewLog(slog.New(slog.NewTextHandler(&out, nil)))
		flap := func(times int, faults ...fault.Fault) {
			for range times {
				log.Update(faults)
				log.Update(faults)
				log.Update(nil)
			}
		}
		want := func(after time.Duration, lines string) {
			t.Helper()
			time.Sleep(after)
			log.Tick()
			if got := regexp.MustCompile(`time=\S+ level=WARN `).ReplaceAllString(out.String(), ""); got != lines {
				t.Errorf("got:\n%swant:\n%s", got, lines)
			}
			out.Reset()
		}
		a, b := fault.Fault{Code: fault.SilentPeer, Text: "a"}, fault.Fault{Code: fault.SilentPeer, Text: "b"}

		flap(50, a)
		want(5*time.Minute, "msg=a code=silent-peer\n")
		flap(2, b)
		want(5*time.Minute, "msg=b code=silent-peer\nmsg=a repeats=49 code=silent-peer\n")
		flap(3, a)
		want(5*time.Minute, "msg=b repeats=1 code=silent-peer\n")
		want(5*time.Minute, "msg=a repeats=3 code=silent-peer\n")
		want(time.Hour, "")

		flap(2, a)
		log.Flush()
		want(0, "msg=a code=silent-peer\nmsg=a repeats=1 code=silent-peer\n")

		flap(2, fault.Fault{Code: fault.OtherMaster, Text: "c"})
		want(time.Hour, "msg=c code=other-master\nmsg=c code=other-master\n")

		flap(2, fault.Fault{Code: fault.LinkDown, Text: "d"})
		want(time.Hour, "msg=d code=link-down\nmsg=d code=link-down\n")

		var many fault.List
		for i := range 100 {
			many.Add(fault.Unreadable, "%d", i)
		}
		flap(2, many...)
		log.Flush()
		if text := out.String(); strings.Count(text, "\n") != 42 || strings.Count(text, "and 80 more") != 2 {
			t.Error(text)
		}
	})
}
