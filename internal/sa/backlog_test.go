package sa

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

func TestBacklogIsARoundRobinWithinItsLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBacklog(backlogLimits{perRequester: 4, total: 12})
		var turns []ib.LID
		var answered *request
		lines, serial, waiting := map[ib.LID][]byte{}, byte(0), 0
		push := func(t *rapid.T) {
			lid := ib.LID(rapid.IntRange(0, 7).Draw(t, "requester"))
			serial++
			if !b.push(turn{lid: lid}, transport.Packet{MAD: []byte{serial}}) {
				if len(lines[lid]) == 0 && waiting < 12 || len(lines[lid]) < 4 && waiting < 6 {
					t.Fatalf("LID %d was refused with %v waiting", lid, lines)
				}
				return
			}
			if lines[lid] = append(lines[lid], serial); !slices.Contains(turns, lid) {
				turns = append(turns, lid)
			}
			if waiting++; waiting > 12 || len(lines[lid]) > 4 {
				t.Fatalf("%v are waiting", lines)
			}
		}
		take := func(t *rapid.T) {
			if answered = b.take(answered); (answered == nil) != (waiting == 0) {
				t.Fatalf("took %v with %d waiting", answered, waiting)
			}
			if answered == nil {
				return
			}
			lid := turns[0]
			if answered.MAD[0] != lines[lid][0] {
				t.Fatalf("took %d from %v in the turn of LID %d", answered.MAD[0], lines, lid)
			}
			if turns, lines[lid], waiting = turns[1:], lines[lid][1:], waiting-1; len(lines[lid]) > 0 {
				turns = append(turns, lid)
			}
		}
		t.Repeat(map[string]func(*rapid.T){"push": push, "push again": push, "take": take})
	})
}

func TestGreedyRequestersLeaveRoomForEveryHost(t *testing.T) {
	const greedy, hosts = 100, 44_000
	b, p := newBacklog(lookupLimits), transport.Packet{MAD: make([]byte, mad.Size)}
	for lid := range ib.LID(greedy) {
		for room := true; room; {
			room = b.push(turn{lid: lid}, p)
		}
	}
	for lid := range ib.LID(hosts) {
		if !b.push(turn{lid: greedy + lid}, p) {
			t.Fatalf("host %d was refused", lid)
		}
	}
}
