package failover

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/replica"
	"weft/internal/state"
)

const self, peer ib.GUID = 1, 2

func alarmsOf(own replica.Summary, kept state.Kept, peers ...replica.State) fault.List {
	return Alarms(&own, peers, &kept, func(guid ib.GUID) string { return fmt.Sprint("node", int(guid)) }, self)
}

// wantAlarm takes an empty text for none.
func wantAlarm(t *testing.T, got fault.List, code fault.Code, text string) {
	t.Helper()
	if len(got) != min(len(text), 1) || len(got) > 0 && (got[0].Code != code || !strings.Contains(got[0].Text, text) || !IsAlarm(got[0])) {
		t.Errorf("got %v, want %v with %q", got, code, text)
	}
}

func TestAStandbyIsAnAlarmOnceItsTimeIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		late, long := now.Add(-state.CopyPatience-1), now.Add(-startPatience-1)
		for _, c := range []struct {
			contact       replica.Contact
			since, behind time.Time
			want          string
		}{
			{replica.Unasked, long, long, ""},
			{replica.Silent, late.Add(1), long, ""},
			{replica.Silent, late, time.Time{}, "node2 does not answer"},
			{replica.Refusing, long.Add(1), long, ""},
			{replica.Refusing, long, long, "node2 does not trust"},
			{replica.Reached, long, time.Time{}, ""},
			{replica.Reached, long, now, ""},
			{replica.Reached, now, long, ""},
			{replica.Reached, late, late, "node2 has not stored"},
		} {
			s := replica.State{GUID: peer, Name: "node2", Contact: c.contact, Since: c.since, Behind: c.behind}
			wantAlarm(t, alarmsOf(replica.Summary{Master: true}, state.Kept{}, s), fault.StandbyBehind, c.want)
			wantAlarm(t, alarmsOf(replica.Summary{}, state.Kept{}, s), fault.StandbyBehind, "")
		}
	})
}

func TestOpenSMIsAnAlarmOnlyWhileSomethingIsStored(t *testing.T) {
	var kept state.Kept
	opensm := replica.State{GUID: peer, Contact: replica.Foreign}
	wantAlarm(t, alarmsOf(replica.Summary{Master: true}, kept, opensm), fault.NoCopy, "")
	kept.State = intent.State{Partitions: map[ib.PKey]intent.Partition{1: {}, 2: {}}, Jobs: map[string]intent.Job{"a": {}}}
	wantAlarm(t, alarmsOf(replica.Summary{Master: true}, kept, opensm), fault.NoCopy, "lose the partitions made by command (2), the jobs (1);")
	wantAlarm(t, alarmsOf(replica.Summary{Master: true, Shared: true}, kept, opensm), fault.NoCopy, "unless it is an older weft")
}

func TestAManagerThatIsMissingIsOneAlarm(t *testing.T) {
	var kept state.Kept
	own := replica.Summary{Master: true}
	kept.History.Managers = []ib.GUID{self, peer}
	wantAlarm(t, alarmsOf(own, kept, replica.State{GUID: peer, Contact: replica.Reached}), fault.StandbyBehind, "")
	wantAlarm(t, alarmsOf(own, kept), fault.StandbyBehind, "node2 is gone")
	kept.History.Awaited = []ib.GUID{peer}
	wantAlarm(t, alarmsOf(own, kept), fault.StateUnsure, "node2 may have made changes")
	wantAlarm(t, alarmsOf(replica.Summary{}, kept), fault.StateUnsure, "")
}

func TestConflictsBeyondTheLimitAreCounted(t *testing.T) {
	var kept state.Kept
	for i := range maxListed + 3 {
		kept.History.Conflicts = append(kept.History.Conflicts, fmt.Sprint("conflict ", i))
	}
	got := alarmsOf(replica.Summary{Master: true}, kept)
	wantAlarm(t, got[:1], fault.StateMerged, "conflict 0;")
	wantAlarm(t, got[maxListed:], fault.StateMerged, "3 more conflicts")
}

func TestBothManagersNameWhatDiffers(t *testing.T) {
	own := map[string]string{"lmc": "0", "qos": "off", "store": "etcd", "older": "x"}
	theirs := replica.State{Contact: replica.Reached, Summary: replica.Summary{Policy: map[string]string{"lmc": "2", "qos": "on", "store": "etcd", "newer": "y"}}}
	for _, isMaster := range []bool{false, true} {
		wantAlarm(t, alarmsOf(replica.Summary{Master: isMaster, Policy: own}, state.Kept{}, theirs), fault.PolicyDiffers, "in lmc (0 here, 2 there), qos (off here, on there), so")
	}
	if got := Differences(own, map[string]string{"lmc": "\x1b[2J\n" + strings.Repeat("x", 1000)})[0]; len(got) > 100 || strings.ContainsAny(got, "\x1b\n") {
		t.Errorf("a peer's text is shown as %q", got)
	}
}

func TestACopyIsCurrentOnlyWithTheIntentAndTheFabric(t *testing.T) {
	has := replica.Summary{Has: map[replica.Kind]replica.Ref{replica.Fabric: {Size: 1}}}
	for want, states := range map[Progress][]replica.State{
		Current: {{Contact: replica.Reached, Summary: has}},
		None:    {{Contact: replica.Foreign}},
		Behind:  {{Contact: replica.Reached}, {Contact: replica.Silent, Summary: has}, {Contact: replica.Reached, Summary: has, Behind: time.Now()}},
	} {
		for _, s := range states {
			if got := ProgressOf(&s); got != want {
				t.Errorf("%+v is %s, want %s", s, got, want)
			}
		}
	}
}
