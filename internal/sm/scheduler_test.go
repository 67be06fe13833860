package sm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var (
	taskNames = []string{"sweep", "traps", "intent", "joins", "peers", "sight", "watch", "light-sweep"}
	roleNames = []string{"discovering", "unlinked", "inactive", "unfit", "standby", "holding", "watching", "master"}
)

// playSchedule follows a transcript, and returns it with the scheduler's own lines. Each line starts with its time.
//
//	TIME swept ROLE final|undone   a sweep has ended
//	TIME ask TASK                  another goroutine asks for a task
//	TIME busy                      the loop has been busy until then
//	TIME > TASK                    the scheduler gives a task, which takes no time
func playSchedule(t *testing.T, transcript string) string {
	t.Helper()
	var s scheduler
	var played strings.Builder
	start := time.Unix(1, 0)
	now := start
	runUntil := func(end time.Time) {
		for !now.After(end) {
			chosen, wake := s.next(now)
			if chosen == noTask {
				if wake.IsZero() || wake.After(end) {
					break
				}
				now = wake
				continue
			}
			fmt.Fprintf(&played, "%v > %s\n", now.Sub(start), taskNames[chosen])
			s.done(chosen, now)
		}
	}
	for line := range strings.Lines(transcript) {
		words := strings.Fields(line)
		offset, err := time.ParseDuration(words[0])
		if err != nil {
			t.Fatal(err)
		}
		switch at := start.Add(offset); words[1] {
		case ">":
			runUntil(at)
			continue
		case "busy":
			now = at
		case "ask":
			runUntil(at.Add(-1))
			now = at
			s.ask(task(slices.Index(taskNames, words[2])), now)
		case "swept":
			now, s.role = at, role(slices.Index(roleNames, words[2]))
			c := cadence{watch: time.Second}
			if s.role == master {
				c.lightSweep = 2500 * time.Millisecond
			}
			s.swept(words[3] == "final", c, now)
		}
		played.WriteString(line)
	}
	return played.String()
}

func TestSchedulerTranscripts(t *testing.T) {
	for name, transcript := range map[string]string{
		"an idle master": `0s swept master final
			1s > watch
			2s > watch
			2.5s > light-sweep
			3s > watch`,
		"traps wait for the gap, and then go first": `0s swept master final
			1ms ask joins
			2ms ask intent
			3ms ask traps
			4ms ask traps
			10ms > traps
			10ms > intent
			10ms > joins`,
		"joins are gathered": `0s swept master final
			100ms ask joins
			101ms ask joins
			102ms > joins`,
		"undone work backs off, and final work ends that": `0s swept master undone
			50ms > sweep
			50ms swept master undone
			150ms > sweep
			150ms swept master undone
			200ms ask traps
			200ms > traps
			200ms swept master final
			1s > watch
			1s swept master undone
			1.05s > sweep`,
		"a master's sweeps put nothing off": `0s swept master final
			900ms swept master final
			1s > watch
			1.9s swept master final
			2s > watch
			2.4s swept master final
			2.5s > light-sweep`,
		"what is overdue goes before traps": `0s swept master final
			2.2s busy
			2.2s ask traps
			2.2s > watch
			2.2s > traps`,
		"a standby keeps its traps for when it is master": `0s swept standby final
			100ms ask traps
			1s > watch
			1.5s swept standby final
			2.5s > watch
			2.6s swept master final
			2.61s > traps`,
	} {
		transcript = strings.ReplaceAll(transcript, "\t", "") + "\n"
		if diff := cmp.Diff(transcript, playSchedule(t, transcript)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// Every other task is asked for all the time, and each takes up to longest, with the sweep that it may end in.
func TestNoDeadlineStarves(t *testing.T) {
	const longest = 300 * time.Millisecond
	c := cadence{time.Second, 10 * time.Second}
	for seed := range uint64(50) {
		random, s, now := rand.New(rand.NewPCG(seed, 0)), scheduler{role: master}, time.Unix(1, 0)
		s.swept(true, c, now)
		last := [numTasks]time.Time{now, now, now, now, now, now, now, now}
		for range 2000 {
			s.ask(taskTraps, now)
			s.ask(taskIntent, now)
			s.ask(taskJoins, now)
			s.ask(taskPeers, now)
			s.ask(taskSight, now)
			chosen, wake := s.next(now)
			if chosen == noTask {
				now = wake
				continue
			}
			now = now.Add(time.Duration(random.Int64N(int64(longest))))
			if s.done(chosen, now); chosen == taskSweep || random.IntN(2) == 0 {
				s.swept(random.IntN(4) > 0, c, now)
			}
			last[chosen] = now
			for each, period := range map[task]time.Duration{taskTraps: 0, taskIntent: 0, taskJoins: 0, taskPeers: 0, taskSight: 0, taskWatch: c.watch, taskLightSweep: c.lightSweep} {
				if waited := now.Sub(last[each]); waited > period+maxDelay+time.Duration(numTasks)*(longest+sweepGap) {
					t.Fatalf("seed %d: %s has waited for %v", seed, taskNames[each], waited)
				}
			}
		}
	}
}
