package election_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sm/election"
)

var (
	states = map[string]ib.SMState{"master": ib.SMMaster, "standby": ib.SMStandby, "discovering": ib.SMDiscovering, "inactive": ib.SMNotActive}
	steps  = [...]string{election.Idle: "idle", election.Lead: "lead", election.Follow: "follow", election.HandOver: "hand over to", election.Hold: "hold for"}
)

// parsePeer reads "GUID PRIORITY STATE", and any of silent, manages and stray. A stray has another sm_key.
func parsePeer(t *testing.T, text string) election.Peer {
	t.Helper()
	words := strings.Fields(text)
	guid, _ := strconv.Atoi(words[0])
	priority, _ := strconv.Atoi(words[1])
	state, known := states[words[2]]
	if !known {
		t.Fatalf("%q has no state", text)
	}
	p := election.Peer{
		Info:   mad.SMInfo{GUID: ib.GUID(guid), Priority: uint8(priority), State: state, Key: 1},
		Silent: strings.Contains(text, "silent"), Manages: strings.Contains(text, "manages"),
	}
	if strings.Contains(text, "stray") {
		p.Info.Key = 2
	}
	return p
}

// Each line is an election of the manager with GUID 5 and priority 5: "TIME: PEER, PEER => DECISION", or "TIME: link lost".
// Every handover is taken.
func TestTranscripts(t *testing.T) {
	for name, transcript := range map[string]string{
		"alone": `0s: => lead`,
		"a sitting master is followed, whatever its rank": `0s: 7 0 master manages => follow 7
			1h: 7 0 master manages => follow 7
			2h: => lead`,
		"priority goes before the GUID": `0s: => lead
			1s: 1 4 standby, 9 5 standby => lead
			2s: 9 6 standby, 1 5 standby => hand over to 9`,
		"a better standby gets the full wait to take over": `0s: 7 9 standby => follow 7
			39s: 7 9 standby => follow 7
			40s: 7 9 standby => lead`,
		"an inactive manager is not waited for": `0s: 7 9 inactive => lead`,
		"a silent master gets the full wait": `0s: 7 9 master manages => follow 7
			10s: 7 9 master manages silent => follow 7
			49s: 7 9 master manages silent => follow 7
			50s: 7 9 master manages silent => lead`,
		"of two masters the lower gives way": `0s: => lead
			1s: 7 1 master manages => hold for 7
			2s: 7 1 standby => lead
			3s: 7 9 master manages => hand over to 7`,
		"a second master that will not give way is outwaited": `0s: => lead
			1s: 7 1 master manages => hold for 7
			41s: 7 1 master manages => lead`,
		"a stray is followed only if it manages": `0s: 7 9 master stray manages => follow 7
			1s: 7 9 master stray => lead
			2s: 7 9 standby stray => lead`,
		"a successor that manages nothing is left out until it does": `0s: => lead
			1s: 7 9 standby => hand over to 7
			21s: 7 9 master => follow 7
			41s: 7 9 master => lead
			42s: 7 9 standby => lead
			1h: 7 9 master manages => hand over to 7`,
		"time without a link does not count against a successor": `0s: => lead
			1s: 7 9 standby => hand over to 7
			2s: link lost
			1h: => lead
			2h: 7 9 standby => hand over to 7`,
	} {
		machine, rules, start := election.NewMachine(false), election.DefaultRules(), time.Unix(1, 0)
		for line := range strings.Lines(transcript) {
			at, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
			seen, want, _ := strings.Cut(rest, "=> ")
			offset, err := time.ParseDuration(at)
			if err != nil {
				t.Fatal(err)
			}
			if seen == " link lost" {
				machine.LoseLink()
				continue
			}
			var peers []election.Peer
			for text := range strings.SplitSeq(seen, ",") {
				if strings.TrimSpace(text) != "" {
					peers = append(peers, parsePeer(t, text))
				}
			}
			decision := machine.Decide(&rules, &mad.SMInfo{GUID: 5, Priority: 5}, peers, start.Add(offset))
			if decision.Step == election.HandOver {
				machine.StepDown(decision.Other, start.Add(offset))
			}
			if got := strings.TrimSuffix(fmt.Sprint(steps[decision.Step], " ", uint64(decision.Other)), " 0"); got != want {
				t.Errorf("%s, at %s: %s, want %s", name, at, got, want)
			}
		}
	}
}
