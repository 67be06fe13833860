package plan

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/engine"
	"weft/internal/route/graph"
	"weft/internal/route/jobroute"
	"weft/internal/route/repair"
)

// Origin says how routes came from those before.
type Origin string

// The origins.
const (
	// Kept routes are the same, but for those to ports that came or went, and to the hosts of jobs that began or ended.
	Kept     Origin = "kept"
	Repaired Origin = "mended"
	New      Origin = "new"
)

// Routes is a unicast plan that the audit has proved. It never changes.
type Routes struct {
	Routable
	engine.Result
	Origin Origin
	// LFTs are the Tables with the vports' LIDs. Stages, which have those too, are to be written before them, in turn.
	LFTs   graph.Tables
	Stages []graph.Routing

	// columns are in the order of VPortLIDs.
	columns []column
	options *engine.Options
	// auto is nil if another engine made the routes.
	auto *repair.Plan
	// autoProof is that of auto's tables. Those of the Result have the routes in jobs too.
	autoProof *audit.Proof
	jobs      *jobroute.Layout
	// isHeld says that the routes are only repaired.
	isHeld bool
	// spent asks for a full routing next.
	spent bool
	// withdrawn counts the working routes that the stages take away for a moment.
	withdrawn int
}

// Unicast plans the routes that follow previous. If that is nil, they follow
// what the switches hold. An error is the audit's, or says that no engine may route.
func Unicast(f *fabric.Fabric, r Routable, policy *Policy, previous *Routes) (*Routes, error) {
	return unicast(f, r, policy, previous, (*Routes).route)
}

// Next plans the routes that follow r, in the way that r was planned. Any goroutine may call it.
func (r *Routes) Next(f *fabric.Fabric, routable Routable, policy *Policy) (*Routes, error) {
	if r.isHeld {
		return HeldUnicast(f, routable, policy, r)
	}
	return Unicast(f, routable, policy, r)
}

// unicast has route make the tables, and then adds the jobs' routes and the stages.
func unicast(f *fabric.Fabric, r Routable, policy *Policy, previous *Routes, route func(*Routes, *fabric.Fabric, *Policy, *Routes) error) (*Routes, error) {
	next := &Routes{Routable: r, Origin: New, options: policy.Routing}
	if err := route(next, f, policy, previous); err != nil {
		return next, err
	}
	if next.auto == nil {
		next.addVPortLIDs(f, previous)
		for i, stage := range next.Stages {
			next.Stages[i] = next.asWritten(stage)
		}
		return next, nil
	}
	if err := next.layJobs(f, policy.Jobs, previous); err != nil {
		return next, err
	}
	next.addVPortLIDs(f, previous)
	return next, next.lead(f, previous)
}

// keep takes the routes of previous, if they are for the same graph.
func (r *Routes) keep(previous *Routes) bool {
	if previous == nil || !sameCables(r.Graph, previous.Graph) || !sameEnds(r.Graph, previous.Graph) {
		return false
	}
	r.Result, r.Origin = previous.Result, Kept
	r.auto, r.autoProof, r.jobs, r.isHeld = previous.auto, previous.autoProof, previous.jobs, previous.isHeld
	return true
}

func (r *Routes) route(f *fabric.Fabric, policy *Policy, previous *Routes) error {
	g, reloaded := r.Graph, previous != nil && previous.options != r.options
	if previous != nil && !reloaded && !previous.spent && r.keep(previous) {
		return nil
	}
	if previous != nil && !reloaded {
		if narrowed, ok := previous.Narrow(g); ok {
			r.Result, r.Origin = narrowed, Kept
			return nil
		}
	}
	switch {
	case r.options.OnlyAuto():
	case previous.CanRepair() && !reloaded && !previous.spent && previous.auto.Covers(g):
		// The engines that gave up are not asked again after a loss.
		r.Faults = previous.Faults
	default:
		var err error
		if r.Result, err = engine.Run(g, r.options); err != nil {
			return err
		}
		if r.Engine == engine.Auto {
			break
		}
		if previous != nil && slices.EqualFunc(r.Tables, previous.Tables, slices.Equal) {
			r.Origin = Kept
		} else if repaired, ok := RepairFirst(f, r.Routable, previous); ok {
			r.Stages = []graph.Routing{repaired.Routing}
		}
		return nil
	}
	return r.routeByAuto(f, policy, previous, reloaded)
}

func (r *Routes) routeByAuto(f *fabric.Fabric, policy *Policy, previous *Routes, reloaded bool) (err error) {
	g, jobs := r.Graph, policy.Jobs
	if previous == nil && policy.Predecessor != nil {
		r.auto = policy.Predecessor.inherit(g, r.heldByEnds(f), jobs)
	}
	inherited := r.auto != nil
	switch {
	case inherited:
		r.Origin = Kept
	// What an engine made before it gave up is taken over like another manager's.
	case previous == nil || !previous.CanRepair() && !reloaded:
		var adopted bool
		held := r.heldByEnds(f)
		if r.auto, adopted = repair.Adopt(g, held, jobroute.Entries(g, jobs, held)...); adopted && previous == nil {
			r.Origin = Kept
		} else if adopted {
			r.Origin = Repaired
		}
	case !previous.CanRepair():
		r.auto = repair.Start(g, auto.Route(g))
	case previous.spent || reloaded && previous.auto.Strangers(g) > 0:
		r.auto = previous.auto.Under(previous.Tables).Anew(g)
	default:
		r.auto = previous.auto.Under(previous.Tables).Follow(g)
	}
	r.Engine, r.Routing, r.Stages = engine.Auto, r.auto.Routing, r.auto.Stages
	if r.auto.IsHome() {
		if !r.auto.IsFull() && !inherited {
			r.Origin = Repaired
		}
		r.autoProof, err = audit.Prove(g, r.Tables)
		return err
	}
	if r.Origin = Repaired; sameCables(g, previous.Graph) {
		r.Origin = Kept
	}
	r.autoProof, err = previous.autoProof.Amend(previous.auto.Tables, g, r.Routing)
	return err
}

// CanRepair reports whether a loss would be repaired in place. r may be nil.
func (r *Routes) CanRepair() bool { return r != nil && r.auto != nil }

// Review does what a repair has no time for. It follows every route if only the
// changed ones were proved, and prepares the next repair. Any goroutine may call it.
func (r *Routes) Review() error {
	if !r.CanRepair() {
		return nil
	}
	if r.auto.Prepare(); r.auto.IsHome() && r.jobs == nil {
		return nil
	}
	return audit.Verify(r.Graph, r.Tables)
}

// Drift is how many routes have been repaired, and hosts added, since the last full routing.
func (r *Routes) Drift() int {
	if !r.CanRepair() {
		return 0
	}
	return r.auto.Drift()
}

// Lags reports whether a full routing would be measurably better. It is slow, and any goroutine may call it.
func (r *Routes) Lags() bool { return r.CanRepair() && r.auto.Lags() }

// Spent is r, to be followed by a full routing.
func (r *Routes) Spent() *Routes {
	spent := *r
	spent.spent = true
	return &spent
}

func sameCables(a, b *graph.Graph) bool {
	return slices.EqualFunc(a.Switches, b.Switches, func(x, y graph.Switch) bool {
		return x.GUID == y.GUID && x.NoMulticast == y.NoMulticast && slices.Equal(x.Links, y.Links)
	})
}

func sameEnds(a, b *graph.Graph) bool { return a.Manager == b.Manager && slices.Equal(a.Ends, b.Ends) }

// heldByEnds is HeldTables without the entries that no engine has made.
func (r *Routable) heldByEnds(f *fabric.Fabric) graph.Tables {
	held, width := HeldTables(f, *r), int(r.Graph.TopLID())+1
	for at := 0; len(r.VPortLIDs) > 0 && at < len(held); at++ {
		held[at] = slices.Clone(held[at][:min(width, len(held[at]))])
		for i := 0; i < len(r.VPortLIDs) && int(r.VPortLIDs[i].LID) < len(held[at]); i++ {
			held[at][r.VPortLIDs[i].LID] = ib.NoRoute
		}
	}
	return held
}

// HeldTables is what the switches are known to hold.
func HeldTables(f *fabric.Fabric, r Routable) graph.Tables {
	tables := make(graph.Tables, len(r.Switches))
	for i, id := range r.Switches {
		held := &f.Switches[id].LFT
		if tables[i] = held.Entries; len(held.Unknown()) > 0 {
			tables[i] = make([]ib.PortNum, len(held.Entries))
			for lid := range tables[i] {
				tables[i][lid] = held.Lookup(ib.LID(lid))
			}
		}
	}
	return tables
}
