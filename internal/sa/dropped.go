package sa

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// follow gives the ports by which a packet leaves each node, and the port that drops it, or fabric.NoPort if it arrives.
func (p *pathQuery) follow(source, target fabric.Endpoint) (hops []fabric.PortID, droppedAt fabric.PortID) {
	lid, droppedAt := p.LIDsOf(target).Base, source.Port
	arrives := p.Walk(source.Port, target.Port, lid, func(out fabric.PortID) { hops, droppedAt = append(hops, out), p.Port(out).Peer })
	isUnwanted := func(key ib.PKey) bool { return !key.IsValid() || p.want.PKey != 0 && !key.SamePartition(p.want.PKey) }
	ours := slices.DeleteFunc(slices.Clone(p.KeysOf(source)), isUnwanted)
	admits := func(table []ib.PKey) bool {
		return slices.ContainsFunc(ours, func(key ib.PKey) bool { return slices.ContainsFunc(table, key.MayTalk) })
	}
	switch {
	case len(ours) > 0:
	case len(hops) > 0 && slices.ContainsFunc(p.TableOf(source), func(key ib.PKey) bool { return !isUnwanted(key) }):
		// The sender has a key that its switch port lacks.
		return hops[:1], p.Port(hops[0]).Peer
	default:
		return nil, source.Port
	}
	if !arrives {
		return hops, droppedAt
	}
	if last := len(hops) - 1; !admits(p.KeysOf(target)) {
		if last >= 0 && p.Port(hops[last]).Info.EnforceOutbound && !admits(p.Port(hops[last]).PKeys) {
			return hops[:last], hops[last]
		}
		return hops, target.Port
	}
	route, _ := p.RoundTrip(source.Port, target.Port, p.LIDsOf(source).Base, lid)
	if t, _ := p.termsOf(source, target, route); t.key.IsValid() {
		if i := slices.IndexFunc(hops, func(out fabric.PortID) bool { return p.DropsSL(out, t.sl) }); i >= 0 {
			return hops[:i], hops[i]
		}
	}
	return hops, fabric.NoPort
}
