package operate

import (
	"context"
	"time"
	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sa"
	"weft/internal/watch"
)

// retracePatience covers a discovery that the observer is in the middle of.
const retracePatience = 20 * time.Second

// noView says why the fabric cannot be shown.
func (b *Backend) noView() error {
	if !b.Manager.Watching {
		return b.notMaster()
	}
	for _, alarm := range b.Manager.Status().Alarms {
		if alarm.Code == fault.LinkDown || alarm.Code == fault.LockedPort {
			return api.Errorf(api.Unavailable, "%s", ib.Printable(alarm.Text))
		}
	}
	return api.Errorf(api.Unavailable, "the first look at the fabric is under way; see weft status")
}

// Look implements api.Backend.
func (b *Backend) Look(ctx context.Context) (api.Sweep, error) {
	status, err := b.Manager.Look(ctx)
	switch {
	case err != nil:
		return api.Sweep{}, api.Errorf(api.Unavailable, "the look has not ended yet: %v", err)
	case status.Seen == nil:
		return api.Sweep{}, b.noView()
	case status.View != nil:
		return sweepOf(status), nil
	}
	return api.Sweep{Ended: status.Look.Ended, Seconds: status.Look.Took.Seconds(), Routes: "none", Gets: status.Look.Gets}, nil
}

// observedPath asks the switches on the way and the master's SA first, as either may have changed since the last look.
func (b *Backend) observedPath(s *inspect.Subnet, from, to string, key ib.PKey) (api.Path, error) {
	path, err := s.Path(from, to, key, b.annotator(s))
	if err != nil || path.SLID == 0 || path.DLID == 0 {
		return path, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), retracePatience)
	defer cancel()
	record, err := b.Manager.Retrace(ctx, terminal(path.From, path.FromVPort), terminal(path.To, path.ToVPort), key)
	if err != nil {
		return path, api.Errorf(api.Unavailable, "the switches on the way could not be asked: %v", err)
	}
	if s, err = b.inspect(); err != nil {
		return path, err
	}
	path, err = s.Path(from, to, key, b.annotator(s))
	const given = "as the master's SA gives it"
	switch {
	case path.Terms == nil:
	case record == nil:
		path.Terms.SLRule = "a guess: the master's SA has not told this port"
	default:
		path.Terms = &api.Terms{
			PKey: record.PKey.String(), SL: int(record.SL), MTU: record.MTU.Bytes(), Gbps: float64(record.Rate.Mbps()) / 1000,
			PKeyRule: given, SLRule: given, MTURule: given, RateRule: given,
		}
	}
	return path, err
}

func terminal(end api.End, vport *api.VPortName) watch.Terminal {
	t := watch.Terminal{NodePort: ib.NodePort(placeOfEnd(end))}
	if vport != nil {
		t.Index = ib.VPortIndex(vport.Index)
	}
	return t
}

func auditOf(view *sa.View) *api.Audit {
	if view == nil || view.Observed == nil || view.Observed.Audit == nil {
		return nil
	}
	a := view.Observed.Audit
	audit := &api.Audit{LostPaths: a.LostPaths, CreditLoop: "none", Bandwidth: a.Bandwidth, Load: a.Load, Hops: a.Hops, AdaptiveSwitches: a.Adaptive, UnreadSwitches: a.Unread}
	audit.AssumedSwitches = a.Assumed
	if a.LoopInDoubt {
		audit.CreditLoop = "unsure"
	} else if a.Loop != nil {
		audit.CreditLoop = "found"
	}
	return audit
}
