package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/sm"
	"weft/internal/sm/failover"
)

const (
	maxPriority = 15
	// handoverPatience covers a successor's first copy, and its first sweep.
	handoverPatience = 90 * time.Second
	// longestPause is how long the loop may take no question before it counts as stalled.
	longestPause = 5 * time.Second
)

func stateName(state ib.SMState) string {
	if state == ib.SMNotActive {
		return "inactive"
	}
	return state.String()
}

// Status implements api.Backend.
func (b *Backend) Status() api.Status {
	last := b.Manager.Status()
	status := api.Status{
		State: stateName(b.Manager.State()), Up: last.Up && b.Manager.View() != nil, Started: b.started, Reason: last.Reason, Engine: last.Routes.Engine,
		Managers: []api.Manager{}, Alarms: []api.Alarm{}, JoinsWithoutGroup: b.Manager.SA().JoinsWithoutGroup(), LinksWaiting: last.WaitingLinks,
	}
	if status.HasView, status.Audit, status.Simulator = last.Seen != nil, auditOf(last.Seen), b.Simulator; b.Manager.Watching {
		status.State, status.Up = api.Watching, last.Up
	}
	if silence := b.Manager.Heartbeat.Silence(); silence > longestPause {
		status.StalledSince = new(time.Now().Add(-silence))
	}
	for _, root := range last.Routes.Roots {
		status.Roots = append(status.Roots, route.SwitchName(last.Routes.Graph, root))
	}
	for _, peer := range last.Managers {
		m := api.Manager{End: b.names().End(&peer.Node, peer.Port), Priority: int(peer.Info.Priority), State: stateName(peer.Info.State), IsSelf: peer.IsSelf}
		if m.IsSelf {
			m.State, m.Priority = status.State, int(b.Manager.Settings().Priority)
		} else if peer.Silent {
			m.State = "silent"
		}
		progress := b.Manager.CopyOn(peer.Info.GUID)
		if m.Copy = string(progress); progress == failover.None {
			m.WouldLose = strings.TrimPrefix(failover.Loss(b.Manager.Intent())+", and every multicast membership until its host has joined again", ", and ")
		}
		status.Managers = append(status.Managers, m)
	}
	for _, standing := range slices.Concat(last.Alarms, b.lossAlarms(), b.history.archive.standing(), b.plan.standing()) {
		if isAlarm(standing.Code) {
			status.Alarms = append(status.Alarms, alarmOf(standing.Fault, standing.Since))
		}
	}
	if last.Seen != nil {
		s := &inspect.Subnet{View: last.Seen}
		status.Switches, status.Hosts, status.Links = s.Count()
		status.VPorts = s.CountVPorts()
	}
	status.Counters, status.MKeys = b.counterStatus(), (*api.KeyProgress)(b.Manager.KeyProgress())
	status.Drains = len(b.Manager.Intent().Drains)
	if !last.Ended.IsZero() {
		status.Sweep = new(sweepOf(last))
	}
	return status
}

// isAlarm leaves out what is only news, and that a standby has a master.
func isAlarm(code fault.Code) bool { return code.IsWarning() && code != fault.OtherMaster }

func alarmOf(f fault.Fault, since time.Time) api.Alarm {
	return api.Alarm{Code: string(f.Code), Text: ib.Printable(f.Text), Since: since, Blocks: f.Code.Blocks()}
}

func sweepOf(s *sm.Status) api.Sweep {
	return api.Sweep{
		Ended: s.Ended, Seconds: s.Took.Seconds(), RepairSeconds: s.RepairedIn.Seconds(),
		Routes: cmp.Or(string(s.Routes.Origin), "none"), Gets: s.Requests.Gets, Sets: s.Requests.Sets,
	}
}

// Sweep implements api.Backend.
func (b *Backend) Sweep(ctx context.Context, reroute bool) (api.Sweep, error) {
	if b.Manager.Watching && !reroute {
		return b.Look(ctx)
	}
	if b.Manager.View() == nil {
		return api.Sweep{}, b.notMaster()
	}
	status, err := b.Manager.Sweep(ctx, reroute)
	switch {
	case err != nil:
		return api.Sweep{}, api.Errorf(api.Unavailable, "the sweep has not ended yet: %v", err)
	case status.View == nil:
		return api.Sweep{}, b.notMaster()
	}
	return sweepOf(status), nil
}

// Reload implements api.Backend.
func (b *Backend) Reload(ctx context.Context) ([]api.Alarm, error) {
	if b.Load == nil {
		return nil, errNoConfiguration
	}
	warnings, err := b.Manager.TryReload(b.Load)
	if err != nil {
		return nil, refuseReload(err)
	}
	return alarmsOf(warnings), b.awaitSweep(ctx)
}

var errNoConfiguration = api.Errorf(api.Conflict, "this manager has no configuration to read again")

func refuseReload(err error) error {
	return api.Errorf(api.Invalid, "the last good configuration stays: %s", ib.Printable(err.Error()))
}

// SetPriority implements api.Backend.
func (b *Backend) SetPriority(ctx context.Context, priority int) error {
	if b.Manager.Watching {
		return b.notMaster()
	}
	if priority < 0 || priority > maxPriority {
		return api.Errorf(api.Invalid, "a priority is from 0 to %d, not %d", maxPriority, priority)
	}
	b.Manager.SetPriority(uint8(priority))
	b.history.log.Post(api.Event{Kind: "state", Text: fmt.Sprintf("this manager's priority is %d until the next reload", priority)})
	if err := b.awaitSweep(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, handoverPatience)
	defer cancel()
	if b.Manager.AwaitElection(ctx) != nil {
		return api.Errorf(api.Unavailable, "the priority is set, but the manager of the highest rank has not taken over yet; weft status says why")
	}
	return nil
}

// Settle implements api.Backend.
func (b *Backend) Settle(ctx context.Context, keep string) error {
	switch isUnsure := b.Manager.IsUnsure(); {
	case keep != "" && keep != "ports" && keep != "stored":
		return api.Errorf(api.Invalid, "expected ports or stored, not %.40q", keep)
	case b.Manager.View() == nil:
		return b.notMaster()
	case keep == "" && isUnsure:
		return api.Errorf(api.Conflict, "say whose keys count: ports, for those that the ports in service hold, or stored, for this manager's")
	case keep == "ports" && !isUnsure:
		return api.Errorf(api.Conflict, "no manager is waited for, so the stored state counts")
	}
	if err := b.explain(b.Manager.Settle(ctx, keep == "ports")); err != nil {
		return err
	}
	text := "settled by the stored state"
	if keep == "ports" {
		text = "settled by the keys that the ports hold"
	}
	b.Manager.Log.Info(text)
	b.history.log.Post(api.Event{Kind: "state", Text: text})
	return b.awaitSweep(ctx)
}

// awaitSweep waits for a master to act on its configuration.
func (b *Backend) awaitSweep(ctx context.Context) error {
	if _, err := b.Manager.Sweep(ctx, false); err != nil {
		return api.Errorf(api.Unavailable, "the change is taken, but the sweep has not ended yet: %v", err)
	}
	return nil
}
