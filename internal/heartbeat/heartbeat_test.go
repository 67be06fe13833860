package heartbeat_test

import (
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/heartbeat"
)

func TestAnExcuseEndsWithTheWorkOrItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := heartbeat.New()
		want := func(alive bool, when string) {
			t.Helper()
			if p.Beats() != alive {
				t.Errorf("%s: alive is not %v", when, alive)
			}
		}
		want(true, "at first")
		want(false, "unanswered")
		p.Excuse(time.Hour)()
		want(false, "after the work")
		p.Excuse(time.Hour)
		time.Sleep(59 * time.Minute)
		want(true, "at work")
		time.Sleep(time.Minute)
		want(false, "stuck at work")
		<-p.Asked()
		want(true, "answered")
	})
}
