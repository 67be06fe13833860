package bench_test

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"weft/test/rig"
)

const tunedWindow = 32

var (
	slowTreeFlag  = flag.String("slow-tree", "fattree:2x16", "the fat tree for BenchmarkSlowAgents")
	slowLimitFlag = flag.Duration("slow-limit", 4*time.Second, "how long BenchmarkSlowAgents waits for SUBNET UP")
)

// slowAgents is an assumption about real devices.
type slowAgents struct {
	serviceTime time.Duration
	queue       int
}

func (a slowAgents) String() string { return fmt.Sprintf("%v, queue of %d", a.serviceTime, a.queue) }

var totalDrops = regexp.MustCompile(`(\d+) requests found a queue full`)

func (a slowAgents) newTrial(tb testing.TB, isWeft bool) *trial {
	args := []string{"--service-time", a.serviceTime.String(), "--queue", strconv.Itoa(a.queue)}
	if !isWeft {
		// OpenSM asks the kernel for as many repeats as weft makes itself.
		args = append(args, "--resends", "3")
	}
	t := &trial{TB: tb, isWeft: isWeft, sim: rig.WeftSim(tb, *slowTreeFlag, args...)}
	t.host, t.port = t.sim.On(""), t.attach("")
	return t
}

// coldStart gives up on OpenSM, with that window, at the limit. A subnet that is called up must be sound.
func (a slowAgents) coldStart(tb testing.TB, isWeft bool, window int) (took time.Duration, drops int64, isUp bool) {
	t := a.newTrial(tb, isWeft)
	defer t.end()
	if isWeft {
		t.manager = t.host.Weft()
	} else {
		t.manager = t.host.OpenSM("-R", "ftree", "-n", strconv.Itoa(window))
	}
	began := time.Now()
	took = t.until("SUBNET UP", func() bool {
		isUp = t.timesUp() > 0
		return isUp || !isWeft && time.Since(began) > *slowLimitFlag
	})
	if drops = t.drops(); isUp {
		// The judge does not back off.
		t.sim.Console("Agents 0s")
		for _, problem := range t.read().Problems() {
			t.Errorf("%v, weft %v: %v", a, isWeft, problem)
		}
	}
	return took, drops, isUp
}

func (a slowAgents) measure(tb testing.TB, f *figures) {
	neverUp := map[int]int{}
	inTurn(*runsFlag, func(isWeft bool) {
		took, drops, isUp := a.coldStart(tb, isWeft, tunedWindow)
		if !isUp {
			neverUp[tunedWindow]++
		}
		f.addTime(fmt.Sprint(a, ": cold start to SUBNET UP"), isWeft, took)
		f.addCount(fmt.Sprint(a, ": requests dropped"), isWeft, drops)
		if a.queue >= tunedWindow {
			return
		}
		// Whoever knows the queue's length would give OpenSM a window that cannot overrun it.
		if !isWeft {
			if took, _, isUp = a.coldStart(tb, false, a.queue); !isUp {
				neverUp[a.queue]++
			}
		}
		f.addTime(fmt.Sprintf("%v: cold start, beside OpenSM with -n %d", a, a.queue), isWeft, took)
	})
	for window, runs := range neverUp {
		fmt.Printf("%v: OpenSM with -n %d was not up after %v in %d of %d runs, which count as that long.\n", a, window, *slowLimitFlag, runs, *runsFlag)
	}
}

func (t *trial) drops() int64 {
	reply := t.sim.Console("Drops")
	match := totalDrops.FindStringSubmatch(reply)
	if match == nil {
		t.Fatalf("Drops printed %q", reply)
	}
	drops, err := strconv.ParseInt(match[1], 10, 64)
	t.must(err)
	return drops
}

// BenchmarkSlowAgents compares cold starts on weft sim. A queue of 32 holds all that either manager has on the wire.
func BenchmarkSlowAgents(b *testing.B) {
	var f figures
	for _, serviceTime := range []time.Duration{50 * time.Microsecond, 500 * time.Microsecond} {
		for _, queue := range []int{tunedWindow, 4, 2} {
			slowAgents{serviceTime, queue}.measure(b, &f)
		}
	}
	fmt.Println(&f)
}
