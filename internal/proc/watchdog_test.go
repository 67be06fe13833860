package proc

import "testing"

func TestTheWatchdogWaitsForEveryLoop(t *testing.T) {
	t.Setenv("WATCHDOG_USEC", "4000")
	t.Setenv("WATCHDOG_PID", "")
	loops, err := NewLoops()
	if err != nil {
		t.Fatal(err)
	}
	want := func(fed bool, when string) {
		t.Helper()
		if loops.haveAnswered() != fed {
			t.Errorf("%s: fed is not %v", when, fed)
		}
	}
	want(true, "without a loop")
	first, _ := loops.Add()
	second, remove := loops.Add()
	want(true, "at first")
	<-first.Asked()
	want(false, "with one standing still")
	<-second.Asked()
	want(true, "after they have answered in turn")
	<-first.Asked()
	remove()
	want(true, "after the silent one has ended")
}
