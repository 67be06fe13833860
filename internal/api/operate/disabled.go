package operate

import (
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

// cable is a link by the port that is written. far is nil if nothing is known to have been there.
type cable struct {
	near api.End
	far  *api.End
}

func (c cable) places() []intent.Place {
	if c.far == nil {
		return []intent.Place{placeOfEnd(c.near)}
	}
	return []intent.Place{placeOfEnd(c.near), placeOfEnd(*c.far)}
}

// subject starts a sentence. It has both ends, as the one that was asked about may be the far one.
func (c cable) subject() string {
	if c.far == nil {
		return inspect.EndName(c.near)
	}
	return inspect.EndName(c.near) + ", to " + inspect.EndName(*c.far) + ","
}

func (c cable) isStored(state intent.State) bool {
	return slices.ContainsFunc(c.places(), func(place intent.Place) bool { _, is := state.Disabled[place]; return is })
}

func (c cable) isDisabled(f *fabric.Fabric) bool {
	return slices.ContainsFunc(c.places(), func(place intent.Place) bool { return isDisabled(f, place) })
}

// isDisabled goes by what a switch has said of its port.
func isDisabled(f *fabric.Fabric, place intent.Place) bool {
	id := f.FindPort(place.Node, place.Port)
	return id != fabric.NoPort && place.Port != 0 && f.OnSwitch(id) && f.Port(id).Info.PhysState == ib.PhysDisabled
}

func storedName(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), intent.MaxText)], "")
}

func storedCable(s *inspect.Subnet, place intent.Place, d intent.Disabled) cable {
	c := cable{near: endOf(s.Fabric, s.Names, place, d.Name)}
	if d.Peer != (intent.Place{}) {
		c.far = new(endOf(s.Fabric, s.Names, d.Peer, d.PeerName))
	}
	return c
}

// findCable takes either end, also one that has left the fabric with the link.
func findCable(s *inspect.Subnet, state intent.State, name string) (cable, error) {
	var known, found []cable
	for _, place := range state.DisabledPorts() {
		known = append(known, storedCable(s, place, state.Disabled[place]))
	}
	for _, link := range s.Down {
		if c := (cable{link.A, &link.B}); !c.isStored(state) {
			known = append(known, c)
		}
	}
	for _, c := range known {
		if isAbsent(s, placeOfEnd(c.near), c.near.Name, name) || c.far != nil && isAbsent(s, placeOfEnd(*c.far), c.far.Name, name) {
			found = append(found, c)
		}
	}
	named, err := s.Find(name)
	switch {
	case err != nil:
	case named.Port == fabric.NoPort || s.Port(named.Port).Num == 0:
		err = api.Errorf(api.Invalid, "%s is a node; name one of its ports, as NODE:PORT", s.Names.Of(s.Node(named.Node)))
	default:
		found = append(found, cableAt(s, state, named.Port, known))
	}
	switch len(found) {
	case 0:
		return cable{}, err
	case 1:
		return found[0].fromNearEnd(s, state), nil
	default:
		return cable{}, api.Errorf(api.Invalid, "%.80q is ambiguous: it fits the links of %s and %s; name the switch's port",
			name, inspect.EndName(found[0].near), inspect.EndName(found[1].near))
	}
}

// cableAt is a port's link, or else the one that it is known to have had.
func cableAt(s *inspect.Subnet, state intent.State, id fabric.PortID, known []cable) cable {
	if s.Port(id).Peer != fabric.NoPort {
		near := s.NearEnd(id)
		return cable{s.End(near), new(s.End(s.Port(near).Peer))}
	}
	place := placeOf(s.Fabric, id)
	if d, is := state.Disabled[place]; is {
		return storedCable(s, place, d)
	}
	if at := slices.IndexFunc(known, func(c cable) bool { return slices.Contains(c.places(), place) }); at >= 0 {
		return known[at]
	}
	return cable{near: s.End(id)}
}

// fromNearEnd turns a cable round if its other end is the one that is disabled, or the only one on a switch that is present.
func (c cable) fromNearEnd(s *inspect.Subnet, state intent.State) cable {
	rank := func(end api.End) int {
		place := placeOfEnd(end)
		_, isStored := state.Disabled[place]
		switch id := s.FindPort(place.Node, place.Port); {
		case isStored:
			return 3
		case isDisabled(s.Fabric, place):
			return 2
		case id != fabric.NoPort && s.OnSwitch(id):
			return 1
		default:
			return 0
		}
	}
	if c.far != nil && rank(*c.far) > rank(c.near) {
		return cable{*c.far, &c.near}
	}
	return c
}

func (b *Backend) describePort(v *subnet.View, state intent.State, c cable) api.SwitchPort {
	place := placeOfEnd(c.near)
	port := api.SwitchPort{End: c.near, Peer: c.far, State: "absent"}
	if d, is := state.Disabled[place]; is {
		port.Disabled = &api.Disabled{Reason: d.Reason, Since: d.Since}
	}
	switch id := v.FindPort(place.Node, place.Port); {
	case id == fabric.NoPort:
	case isDisabled(v.Fabric, place):
		port.State = "disabled"
	default:
		if peer := v.Port(id).Peer; peer != fabric.NoPort {
			port.Peer = new(b.names().End(v.NodeOf(peer), v.Port(peer).Num))
		}
		port.State = strings.ToLower(v.LinkState(id).String())
	}
	return port
}

// DisabledPorts implements api.Backend.
func (b *Backend) DisabledPorts() ([]api.SwitchPort, error) {
	s, err := b.inspect()
	if err != nil {
		return nil, err
	}
	state, ports := b.Manager.Intent(), []api.SwitchPort{}
	for _, place := range state.DisabledPorts() {
		ports = append(ports, b.describePort(&s.View.View, state, storedCable(s, place, state.Disabled[place])))
	}
	for id, p := range s.AllPorts() {
		if p.Info.PhysState != ib.PhysDisabled {
			continue
		}
		if c := (cable{near: s.End(id)}); c.isDisabled(s.Fabric) && !c.isStored(state) {
			ports = append(ports, b.describePort(&s.View.View, state, c))
		}
	}
	return ports, nil
}

// addDisabled adds to the links that are down the disabled ones that went before this manager first looked.
func addDisabled(s *inspect.Subnet, state intent.State) {
	if len(state.Disabled) == 0 {
		return
	}
	listed := map[intent.Place]bool{}
	for _, link := range s.Down {
		listed[placeOfEnd(link.A)], listed[placeOfEnd(link.B)] = true, true
	}
	isFree := func(place intent.Place) bool {
		_, linked := s.PeerOf(ib.NodePort(place))
		return !linked && !listed[place]
	}
	for place, d := range state.Disabled {
		if c := storedCable(s, place, d); c.far != nil && isFree(place) && isFree(d.Peer) {
			s.Down = append(s.Down, api.Link{A: c.near, B: *c.far, State: "down", DownSince: &d.Since})
			listed[place], listed[d.Peer] = true, true
		}
	}
}

func markDisabled(link *api.Link, state intent.State) {
	if len(state.Disabled) == 0 {
		return
	}
	if d, is := state.DisabledLink(placeOfEnd(link.A), placeOfEnd(link.B)); is {
		link.Disabled = &api.Disabled{Reason: d.Reason, Since: d.Since}
	}
}

// markDisabledPorts counts them for each node, at either end of their links.
func markDisabledPorts(nodes []api.Node, state intent.State) {
	byNode := map[string]map[int]*api.Disabled{}
	for place, d := range state.Disabled {
		for _, end := range [...]intent.Place{place, d.Peer} {
			guid := end.Node.String()
			if byNode[guid] == nil {
				byNode[guid] = map[int]*api.Disabled{}
			}
			byNode[guid][int(end.Port)] = &api.Disabled{Reason: d.Reason, Since: d.Since}
		}
	}
	for i := range nodes {
		node := &nodes[i]
		node.LinksDisabled = len(byNode[node.GUID])
		for j := range node.Ports {
			node.Ports[j].Disabled = byNode[node.GUID][node.Ports[j].Number]
		}
	}
}
