package operate

import (
	"context"
	"fmt"
	"slices"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/nodename"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

func (b *Backend) describeCopies(a *subnet.View, copies []intent.Copy) []api.Copy {
	list := []api.Copy{}
	for _, c := range copies {
		entry := api.Copy{End: b.endOf(a.Fabric, c.At, c.At.Node.String()), GUID: c.GUID.String(), LeftOut: a.Copies[c.At]}
		if c.GUID == intent.AnyGUID {
			entry.GUID = "any"
		}
		list = append(list, entry)
	}
	return list
}

// Copies implements api.Backend.
func (b *Backend) Copies() ([]api.Copy, error) {
	a, err := b.applied()
	if err != nil {
		return nil, err
	}
	return b.describeCopies(a, b.Manager.Intent().SortedCopies()), nil
}

// findPort takes NODE:PORT. With a GUID, the node may be absent.
func findPort(s *inspect.Subnet, name string) (intent.Place, error) {
	node, port, hasPort := nodename.CutPort(name)
	if !hasPort {
		return intent.Place{}, api.Errorf(api.Invalid, "expected the switch port that the device is cabled to, as SWITCH:PORT; weft accept lists them")
	}
	if guid, isGUID := nodename.AsGUID(node); isGUID {
		return intent.Place{Node: guid, Port: port}, nil
	}
	found, err := s.Find(node)
	if err != nil {
		return intent.Place{}, err
	}
	return intent.Place{Node: s.Node(found.Node).Info.NodeGUID, Port: port}, nil
}

// Accept implements api.Backend.
func (b *Backend) Accept(ctx context.Context, name string) (accepted []api.Copy, err error) {
	s, err := b.inspect()
	if err != nil {
		return nil, err
	}
	at, err := findPort(s, name)
	if err != nil {
		return nil, err
	}
	end := b.endOf(s.Fabric, at, at.Node.String())
	var copies []intent.Copy
	c := change{touches: []entry{{}}}
	c.edit = func(state intent.State) (intent.State, error) {
		if copies = slices.DeleteFunc(state.SortedCopies(), func(c intent.Copy) bool { return c.At != at }); len(copies) == 0 {
			return state, api.Errorf(api.NotFound, "no copy of a GUID is remembered behind %s", inspect.EndName(end))
		}
		return state.Accept(at), nil
	}
	c.inForce = func(a *subnet.View) error {
		if a.Copies[at] {
			return api.Errorf(api.Conflict, "the device behind %s is not accepted: another on the fabric still has its GUID; unplug that one, or change either GUID", inspect.EndName(end))
		}
		accepted = b.describeCopies(a, copies)
		return nil
	}
	c.event = func() api.Event {
		return api.Event{Kind: "accept", Ends: []api.End{end}, Text: fmt.Sprintf("the device behind %s is accepted", inspect.EndName(end))}
	}
	if err := b.change(ctx, c); err != nil {
		return nil, err
	}
	return accepted, nil
}
