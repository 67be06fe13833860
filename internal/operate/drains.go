package operate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/inspect"
	"weft/internal/intent"
	"weft/internal/sm"
)

func placeOf(f *fabric.Fabric, id fabric.PortID) intent.Place {
	return intent.Place{Node: f.NodeOf(id).Info.NodeGUID, Port: f.Ports[id].Num}
}

// findPlaces is a switch, or a port and then the other end of its link if that is known.
func findPlaces(s *inspect.Subnet, name string) ([]intent.Place, error) {
	found, err := s.Find(name)
	if err != nil {
		return nil, err
	}
	node := &s.Nodes[found.Node]
	if found.Port == fabric.NoPort || s.Ports[found.Port].Num == 0 {
		if node.Switch == fabric.NoSwitch {
			return nil, api.Errorf(api.Invalid, "%s is no switch; name a switch, or a link as NODE:PORT", s.Names.Of(node))
		}
		return []intent.Place{{Node: node.Info.NodeGUID}}, nil
	}
	places := []intent.Place{placeOf(s.Fabric, found.Port)}
	if peer := s.Ports[found.Port].Peer; peer != fabric.NoPort {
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
	if id, found := f.FindNode(place.Node); found {
		return b.names().End(&f.Nodes[id], place.Port)
	}
	return api.End{Node: place.Node.String(), Name: was, Port: int(place.Port)}
}

func (b *Backend) describeDrain(a *sm.Applied, place intent.Place) api.Drain {
	d := a.Intent.Drains[place]
	return api.Drain{End: b.endOf(a.View.Fabric, place, d.Name), Reason: d.Reason, Since: d.Since, Carrying: a.Carrying(place)}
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
	s, err := b.subnet()
	if err != nil {
		return drain, err
	}
	places, err := findPlaces(s, name)
	if err != nil {
		return drain, err
	}
	// A link is drained once, whichever end is named.
	drained := func(state intent.State) intent.Place {
		return places[max(0, slices.IndexFunc(places, func(p intent.Place) bool { _, is := state.Drains[p]; return is }))]
	}
	end, since := b.endOf(s.Fabric, places[0], ""), time.Now().UTC().Truncate(time.Second)
	event := api.Event{Kind: "drain", Ends: []api.End{end}, Text: strings.TrimSuffix(fmt.Sprintf("%s is drained: %s", inspect.EndName(end), reason), ": ")}
	err = b.change(ctx, event, func(state intent.State) (intent.State, error) {
		place := drained(state)
		name := b.endOf(s.Fabric, place, state.Drains[place].Name).Name
		return state.Drain(place, intent.Drain{Name: strings.ToValidUTF8(name[:min(len(name), intent.MaxText)], ""), Reason: reason, Since: since})
	}, func(a *sm.Applied) error {
		drain = b.describeDrain(a, drained(a.Intent))
		return a.CheckRoutes(places[0])
	})
	return drain, err
}

// Undrain implements api.Backend.
func (b *Backend) Undrain(ctx context.Context, name string) error {
	s, err := b.subnet()
	if err != nil {
		return err
	}
	places, err := findPlaces(s, name)
	state := b.Manager.Intent()
	if err != nil {
		if places = absentDrains(s, state, name); len(places) != 1 {
			return err
		}
	}
	end := b.endOf(s.Fabric, places[0], state.Drains[places[0]].Name)
	return b.change(ctx, api.Event{Kind: "undrain", Ends: []api.End{end}, Text: inspect.EndName(end) + " is no longer drained"},
		func(state intent.State) (intent.State, error) {
			next := state.Undrain(places...)
			if len(next.Drains) == len(state.Drains) {
				return state, api.Errorf(api.NotFound, "%s is not drained", inspect.EndName(end))
			}
			return next, nil
		}, func(a *sm.Applied) error { return a.CheckRoutes(places[0]) })
}

// absentDrains is those of nodes that are not on the fabric, by the node's GUID or the name that it had.
func absentDrains(s *inspect.Subnet, state intent.State, name string) []intent.Place {
	return slices.DeleteFunc(state.Places(), func(place intent.Place) bool {
		node, matches := name, true
		if place.Port != 0 {
			node, matches = strings.CutSuffix(name, fmt.Sprintf(":%d", place.Port))
		}
		guid, _ := ib.ParseGUID(node)
		_, present := s.FindNode(place.Node)
		return present || !matches || guid != place.Node && node != state.Drains[place].Name
	})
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
