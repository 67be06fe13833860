package sm

import (
	"cmp"
	"context"
	"slices"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/plan"
)

// observation is what the first step of a turn has found.
type observation struct {
	*fabric.InForce
	// previous is the fabric as this manager left it, or nil. Only the ports of scope may differ from its own.
	previous *fabric.Fabric
	scope    fabric.Scope
	// certain is false if the last discovery found something newly amiss.
	certain bool
	// rediscovered is false after a partial sweep.
	rediscovered bool
}

// observe finishes the partial sweep if that suffices, and otherwise discovers everything.
func (l *loop) observe(ctx context.Context, faults *fault.List) (seen observation, err error) {
	d := &l.discovery
	options := discover.Options{Renumber: l.lids.reassign, ReadOnly: l.deferring(), Unsure: !l.isMaster() || l.fabric == nil, Names: l.config.NodeNames, Planes: &d.planes}
	if options.Identities, options.IDs = l.identities(), l.copying.takeover.model; l.fabric != nil {
		options.IDs = l.fabric.Fabric
	}
	if d.partial != nil {
		options.Earlier = d.partial.Fabric
	}
	if d.partial != nil && d.before == nil {
		d.switches = append(d.switches[:0], l.fabric.Switches...)
		d.before = l.snapshot.WithSwitches(d.switches)
	}
	if l.isMaster() && l.fabric != nil {
		options.Previous, options.LeftOut = cmp.Or(d.before, l.fabric.Fabric), l.adaptive.leftOut
	}
	partial, suffices, urgent := d.partial, d.partialSuffices, l.newOvertaker(options.Previous)
	d.partial, d.partialSuffices, d.repairable = nil, false, false
	if seen.previous = options.Previous; suffices {
		l.forgetRoutes(false)
		seen.InForce = l.fabric
		seen.scope, err = partial.Finish(ctx, l.snapshot, options)
		if seen.certain = !partial.Incomplete; partial.Rewired {
			l.routing.outdate()
		}
		if seen.certain {
			*faults = append(*faults, d.faults...)
		}
	}
	if !seen.certain && err == nil {
		err = l.discover(ctx, &seen, options, urgent, faults)
	}
	if err != nil {
		return seen, err
	}
	l.copying.takeover.model = nil
	// If this manager comes to lead, it has those to clear, or they would hide the next change.
	d.unacknowledged = slices.ContainsFunc(seen.Switches, func(sw fabric.Switch) bool {
		return sw.Info.PortStateChange && !options.Acknowledges(&seen.Node(sw.Node).Info, &sw.Info)
	})
	l.client.UseMap(detourMap{seen.Fabric, &l.routing.avoid})
	return seen, l.learnKeys(ctx, &seen, faults)
}

// discover looks twice if something is newly amiss, as that may be a cable in motion or a device that is busy.
func (l *loop) discover(ctx context.Context, seen *observation, options discover.Options, urgent *overtaker, faults *fault.List) (err error) {
	var f *fabric.Fabric
	var found fault.List
	for looks := 0; looks < 2 && !seen.certain; options.Earlier = f {
		l.forgetRoutes(true)
		outdated := urgent.during(ctx, func() { f, found, err = discover.Fabric(ctx, l.client, options) })
		if err != nil {
			return err
		}
		if outdated {
			continue
		}
		looks, seen.certain = looks+1, true
		known := make(map[fault.Key]bool, len(found))
		for _, each := range l.discovery.faults {
			known[each.Key()] = true
		}
		for _, each := range found {
			seen.certain = seen.certain && known[each.Key()]
		}
		l.discovery.faults = found
	}
	*faults = append(*faults, found...)
	seen.InForce, seen.scope, seen.rediscovered = fabric.NewInForce(f), fabric.Everything, true
	return nil
}

// detourMap leads requests round the links that routes avoid.
type detourMap struct {
	*fabric.Fabric
	avoid *plan.Avoid
}

func (m detourMap) Alternate(route mad.Route) (mad.Route, bool) {
	return m.Fabric.Alternate(route, func(id fabric.PortID) bool {
		return m.avoid.IsUnhealthy(m.Fabric, id) || m.avoid.IsDrained(m.Fabric, id)
	})
}
