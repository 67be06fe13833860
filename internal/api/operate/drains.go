package operate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/nodename"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

func placeOf(f *fabric.Fabric, id fabric.PortID) intent.Place {
	return intent.Place{Node: f.NodeOf(id).Info.NodeGUID, Port: f.Port(id).Num}
}

// findPlaces is a switch, or a port and then the other end of its link if that is known.
func findPlaces(s *inspect.Subnet, name string) ([]intent.Place, error) {
	found, err := s.Find(name)
	if err != nil {
		return nil, err
	}
	node := s.Node(found.Node)
	if found.Port == fabric.NoPort || s.Port(found.Port).Num == 0 {
		if node.Switch == fabric.NoSwitch {
			return nil, api.Errorf(api.Invalid, "%s is no switch; name a switch, or a link as NODE:PORT", s.Names.Of(node))
		}
		return []intent.Place{{Node: node.Info.NodeGUID}}, nil
	}
	places := []intent.Place{placeOf(s.Fabric, found.Port)}
	if peer := s.Port(found.Port).Peer; peer != fabric.NoPort {
		return append(places, placeOf(s.Fabric, peer)), nil
	}
	for _, link := range s.Down {
		if ends := []intent.Place{placeOfEnd(link.A), placeOfEnd(link.B)}; slices.Contains(ends, places[0]) {
			places = append(places, ends...)
		}
	}
	return places, nil
}

func placeOfEnd(end api.End) intent.Place {
	// The GUID is one that this manager has written.
	guid, _ := ib.ParseGUID(end.Node)
	return intent.Place{Node: guid, Port: ib.PortNum(end.Port)}
}

// endOf has the node's name as it is now, or else as it was when it was drained.
func (b *Backend) endOf(f *fabric.Fabric, place intent.Place, was string) api.End {
	return endOf(f, b.names(), place, was)
}

func endOf(f *fabric.Fabric, names inspect.Names, place intent.Place, was string) api.End {
	if id, found := f.FindNode(place.Node); found {
		return names.End(f.Node(id), place.Port)
	}
	return api.End{Node: place.Node.String(), Name: was, Port: int(place.Port)}
}

func (b *Backend) describeDrain(a *subnet.View, place intent.Place) api.Drain {
	d := a.Intent.Drains[place]
	_, present := a.FindNode(place.Node)
	return api.Drain{End: b.endOf(a.Fabric, place, d.Name), Reason: d.Reason, Since: d.Since, Carrying: a.Carrying(place), Absent: !present}
}

// Drains implements api.Backend.
func (b *Backend) Drains() ([]api.Drain, error) {
	a, err := b.applied()
	if err != nil {
		return nil, err
	}
	drains := []api.Drain{}
	for _, place := range a.Intent.Places() {
		drains = append(drains, b.describeDrain(a, place))
	}
	return drains, nil
}

// Drain implements api.Backend.
func (b *Backend) Drain(ctx context.Context, name, reason string) (drain api.Drain, err error) {
	c, err := b.drainChange(name, reason, &drain)
	if err == nil {
		err = b.change(ctx, c)
	}
	return drain, err
}

// drainChange fills drain when it is in force.
func (b *Backend) drainChange(name, reason string, drain *api.Drain) (change, error) {
	s, err := b.inspect()
	if err != nil {
		return change{}, err
	}
	places, err := findPlaces(s, name)
	if err != nil {
		return change{}, err
	}
	// A link is drained once, whichever end is named.
	drained := func(state intent.State) intent.Place {
		return places[max(0, slices.IndexFunc(places, func(p intent.Place) bool { _, is := state.Drains[p]; return is }))]
	}
	end, since := b.endOf(s.Fabric, places[0], ""), time.Now().UTC().Truncate(time.Second)
	// empty are the drains that must carry nothing afterwards.
	var empty []intent.Place
	c := change{touches: []entry{{}}}
	c.edit = func(state intent.State) (intent.State, error) {
		a, err := b.applied()
		if err != nil {
			return state, err
		}
		place := drained(state)
		name := b.endOf(s.Fabric, place, state.Drains[place].Name).Name
		next, err := state.Drain(place, intent.Drain{Name: storedName(name), Reason: reason, Since: since})
		if empty = nil; err != nil || len(next.Drains) == len(state.Drains) {
			return next, err
		}
		if from, to, parted := a.Parted(state, next); parted {
			return state, b.refuseParting(a, end, a.Node(from), a.Node(to))
		}
		if empty = slices.DeleteFunc(state.Places(), a.Carrying); !a.HasHosts(place) {
			empty = append(empty, place)
		}
		return next, nil
	}
	c.inForce = func(a *subnet.View) error {
		*drain = b.describeDrain(a, drained(a.Intent))
		if err := a.CheckRoutes(places[0]); err != nil {
			return err
		}
		if at := slices.IndexFunc(empty, a.Carrying); at >= 0 {
			return fmt.Errorf("the routing sends hosts' traffic through %s", inspect.EndName(b.endOf(a.Fabric, empty[at], "")))
		}
		return nil
	}
	c.event = func() api.Event {
		return api.Event{Kind: "drain", Ends: []api.End{end}, Text: strings.TrimSuffix(fmt.Sprintf("%s is drained: %s", inspect.EndName(end), reason), ": ")}
	}
	c.notes = func() []string {
		if drain.Carrying {
			return []string{inspect.EndName(end) + " still carries routes, as some hosts have no other way"}
		}
		return nil
	}
	return c, nil
}

func (b *Backend) refuseParting(a *subnet.View, end api.End, from, to *fabric.Node) error {
	names := b.names()
	if a.HasHosts(intent.Place{Node: to.Info.NodeGUID}) {
		return api.Errorf(api.Conflict, "%s is not drained: the hosts of %s and %s would have no way between them but through a drain",
			inspect.EndName(end), names.Of(from), names.Of(to))
	}
	return api.Errorf(api.Conflict, "%s is not drained: there would be no way to %s (%v) but through a drain; drain that switch first",
		inspect.EndName(end), names.Of(to), to.Info.NodeGUID)
}

// Undrain implements api.Backend.
func (b *Backend) Undrain(ctx context.Context, name string) (ended api.Drain, err error) {
	c, err := b.undrainChange(name, &ended)
	if err == nil {
		err = b.change(ctx, c)
	}
	return ended, err
}

// undrainChange fills ended when it is in force.
func (b *Backend) undrainChange(name string, ended *api.Drain) (change, error) {
	s, err := b.inspect()
	if err != nil {
		return change{}, err
	}
	var places []intent.Place
	var was intent.Drain
	c := change{touches: []entry{{}}}
	c.edit = func(state intent.State) (_ intent.State, err error) {
		if places, err = findDrain(s, state, name); err != nil {
			return state, err
		}
		was = state.Drains[places[0]]
		return state.Undrain(places...), nil
	}
	c.inForce = func(a *subnet.View) error {
		*ended = b.describeDrain(a, places[0])
		ended.End, ended.Reason, ended.Since = b.endOf(a.Fabric, places[0], was.Name), was.Reason, was.Since
		return a.CheckRoutes(places[0])
	}
	c.event = func() api.Event {
		end := b.endOf(s.Fabric, places[0], was.Name)
		return api.Event{Kind: "undrain", Ends: []api.End{end}, Text: inspect.EndName(end) + " is no longer drained"}
	}
	return c, nil
}

// findDrain is the drained places of one switch or link. The name may be that of an absent node, even if another has it now.
func findDrain(s *inspect.Subnet, state intent.State, name string) ([]intent.Place, error) {
	named, err := findPlaces(s, name)
	present := slices.DeleteFunc(slices.Clone(named), func(place intent.Place) bool { _, is := state.Drains[place]; return !is })
	absent := slices.DeleteFunc(state.Places(), func(place intent.Place) bool { return !isAbsent(s, place, state.Drains[place].Name, name) })
	switch {
	case len(absent) > 1 || len(absent) == 1 && len(present) > 0:
		both := slices.Concat(absent, present)
		return nil, api.Errorf(api.Invalid, "%.80q is ambiguous: it fits the drains of %v, which is absent, and %v; give a GUID", name, both[0].Node, both[1].Node)
	case len(absent) == 1:
		return absent, nil
	case err == nil && len(present) == 0:
		node, _ := s.FindNode(named[0].Node)
		return nil, api.Errorf(api.NotFound, "%s is not drained", inspect.EndName(s.Names.End(s.Node(node), named[0].Port)))
	default:
		return present, err
	}
}

// isAbsent reports whether a name means a place on a node that is not on the fabric, by its GUID or by what it was called.
func isAbsent(s *inspect.Subnet, place intent.Place, was, name string) bool {
	node, matches := name, true
	if place.Port != 0 {
		node, matches = strings.CutSuffix(name, fmt.Sprintf(":%d", place.Port))
	}
	guid, isGUID := nodename.AsGUID(node)
	_, present := s.FindNode(place.Node)
	return !present && matches && (isGUID && guid == place.Node || nodename.Fits(was, node))
}

// markDrained sets Drained on a link that is, or whose switch at either end is.
func markDrained(link *api.Link, state intent.State) {
	if len(state.Drains) == 0 {
		return
	}
	for _, end := range [...]api.End{link.A, link.B} {
		place := placeOfEnd(end)
		_, itself := state.Drains[place]
		_, whole := state.Drains[intent.Place{Node: place.Node}]
		link.Drained = link.Drained || itself || whole
	}
}
