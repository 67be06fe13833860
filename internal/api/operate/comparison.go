package operate

import (
	"cmp"
	"slices"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/partition"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/subnet"
)

// comparison fills a Preview from a view, and the one that a trial has made of it. Their IDs are the same.
type comparison struct {
	api.Preview
	before, after *subnet.View
	trial         *subnet.Trial
	names         inspect.Names
}

func (c *comparison) end(id fabric.PortID) api.End {
	return c.names.End(c.before.NodeOf(id), c.before.Port(id).Num)
}

func (c *comparison) links() {
	for id, p := range c.before.AllPorts() {
		if p.Peer == fabric.NoPort || c.after.Port(id).Info.PhysState != ib.PhysDisabled {
			continue
		}
		link := api.LinkPreview{A: c.end(id), B: c.end(p.Peer), Change: "lost"}
		if slices.Contains(c.trial.Reset, placeOf(c.before.Fabric, id)) {
			link.Change = api.Reset
		}
		c.Links = append(c.Links, link)
	}
}

// staying are the end ports that are in service before and after.
func (c *comparison) staying() []fabric.PortID {
	return slices.DeleteFunc(slices.Clone(c.before.Ends), func(id fabric.PortID) bool { return !c.after.IsReadyEnd(id) })
}

func (c *comparison) keys() {
	for _, id := range c.staying() {
		c.keysOf(id.Endpoint(), c.before.Port(id).GUID, c.before.Keys(id), c.after.Keys(id))
		for _, v := range c.before.Port(id).Virtualization.Guests() {
			e := fabric.Endpoint{Port: id, Index: v.Index}
			var now []ib.PKey
			if tried := c.after.VPort(e); tried != nil {
				now = c.after.VPortKeys(id, tried)
			}
			c.keysOf(e, v.Info.GUID, c.before.VPortKeys(id, &v), now)
		}
	}
}

func (c *comparison) keysOf(e fabric.Endpoint, guid ib.GUID, was, now []ib.PKey) {
	if slices.Equal(was, now) {
		return
	}
	keys := api.KeyPreview{End: c.end(e.Port), VPort: inspect.VPortName(c.before.Fabric, e), GUID: guid.String(), Lost: onlyIn(was, now), Gained: onlyIn(now, was)}
	if len(was) > 0 && len(now) > 0 && !was[0].SamePartition(now[0]) {
		keys.Index0 = now[0].String()
	}
	if len(keys.Lost)+len(keys.Gained) > 0 || keys.Index0 != "" {
		c.Keys = append(c.Keys, keys)
	}
}

func onlyIn(keys, others []ib.PKey) []string {
	only := []string{}
	for _, key := range slices.Sorted(slices.Values(keys)) {
		if !slices.Contains(others, key) {
			only = append(only, key.String())
		}
	}
	return only
}

func flagsOf(p *partition.Partition) *api.PartitionFlags {
	if p == nil {
		return nil
	}
	flags := p.Flags()
	return &api.PartitionFlags{MTU: flags.MTU.Bytes(), Gbps: flags.Gbps(), SL: int(flags.SL)}
}

func (c *comparison) partitions() {
	before, after := c.before.Policy.Partitions, c.after.Policy.Partitions
	seen := map[ib.PKey]bool{}
	for _, p := range slices.Concat(after.Partitions, before.Partitions) {
		was, now := flagsOf(before.Find(p.Key)), flagsOf(after.Find(p.Key))
		if !seen[p.Key] && (was == nil || now == nil || *was != *now) {
			c.Partitions = append(c.Partitions, api.PartitionPreview{PKey: p.Key.String(), Name: ib.Printable(p.Name), Before: was, After: now})
		}
		seen[p.Key] = true
	}
	slices.SortFunc(c.Partitions, func(a, b api.PartitionPreview) int { return cmp.Compare(a.PKey, b.PKey) })
}

func (c *comparison) routes() {
	if c.before.Routes == nil || !c.before.Routes.AreFor(c.before.Fabric) {
		return
	}
	c.Routes = &api.RoutesPreview{Before: scoresOf(c.before), After: scoresOf(c.after)}
	staying := c.staying()
	for i := range c.before.Switches {
		was, now, moved := &c.before.Switches[i].LFT, &c.after.Switches[i].LFT, c.Routes.Moved
		for _, id := range staying {
			lids := c.before.LIDs(id)
			for offset := range lids.LMC.Count() {
				if lid := lids.Base + ib.LID(offset); was.Lookup(lid) != ib.NoRoute {
					if c.Routes.Entries++; was.Lookup(lid) != now.Lookup(lid) {
						c.Routes.Moved++
					}
				}
			}
		}
		if c.Routes.Moved > moved {
			c.Routes.Switches++
		}
	}
}

// scoresOf leaves out the hosts that are away and have kept their routes.
func scoresOf(v *subnet.View) api.Scores {
	g := *v.Routes.Graph
	manager := g.Ends[g.Manager]
	g.Ends = slices.DeleteFunc(slices.Clone(g.Ends), func(end graph.End) bool { return v.ByGUID(end.GUID) == fabric.NoPort })
	g.Manager = slices.Index(g.Ends, manager)
	quality := audit.Score(&g, plan.HeldTables(v.Fabric, v.Routes.Routable))
	scores := api.Scores{Engine: v.Routes.Engine, Bandwidth: quality.Bandwidth, Load: quality.Load, Hops: quality.Hops, Jobs: map[string]api.JobScores{}}
	if jobs := plan.JobsOf(v.Intent); len(jobs) > 0 {
		for i, pace := range v.Routes.ScoreJobs(v.Fabric, jobs) {
			if pace != nil {
				scores.Jobs[jobs[i].Name] = api.JobScores(*pace)
			}
		}
	}
	return scores
}
