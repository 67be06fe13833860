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
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

// trainingPatience is how long a link is waited for. One that takes longer comes into service all the same.
const trainingPatience = time.Minute

// portChange is a request, and what its edit has made of it.
type portChange struct {
	change
	cable
	request api.PortRequest
	changed bool
}

// SetPort implements api.Backend.
func (b *Backend) SetPort(ctx context.Context, request api.PortRequest) (api.PortOutcome, error) {
	c, err := b.portChange(request)
	if err == nil {
		// This comes first, or the link would be an alarm from the end of its disabling until it has trained.
		if request.Action == api.Enable && c.isStored(b.Manager.Intent()) {
			b.history.ledger.NoteEnabled(ib.NodePort(placeOfEnd(c.near)), time.Now())
		}
		err = b.change(ctx, c.change)
	}
	if err != nil {
		return api.PortOutcome{}, err
	}
	if err := b.retrain(ctx, c); err != nil {
		return api.PortOutcome{}, err
	}
	patience := time.After(trainingPatience)
	for {
		status := b.Manager.Status()
		if status.View == nil {
			return api.PortOutcome{}, api.Errorf(api.Unavailable, "%s is written, but this manager is no longer the master", inspect.EndName(c.near))
		}
		outcome := api.PortOutcome{SwitchPort: b.describePort(&status.View.View, status.View.Intent, c.cable), Changed: c.changed}
		if request.Action == api.Disable || outcome.Peer == nil || outcome.State == "active" || outcome.State == "absent" {
			return outcome, nil
		}
		select {
		case <-status.Superseded():
		case <-patience:
			return outcome, nil
		case <-ctx.Done():
			return outcome, nil
		}
	}
}

// retrain does what the stored state has no part in: it resets a port, or enables one that something else has disabled.
func (b *Backend) retrain(ctx context.Context, c *portChange) error {
	ports := c.reset
	if view := b.Manager.View(); view != nil && c.request.Action == api.Enable {
		ports = slices.DeleteFunc(c.places(), func(place intent.Place) bool { return !isDisabled(view.Fabric, place) })
	}
	for _, place := range ports {
		if err := b.Manager.Retrain(ctx, ib.NodePort(place)); err != nil {
			return api.Errorf(api.Unavailable, "%s is not %s: %s", inspect.EndName(c.near), c.participle(), ib.Printable(err.Error()))
		}
	}
	if len(ports) > 0 && !c.changed {
		c.changed = true
		b.announce(c.event())
	}
	return nil
}

func (c *portChange) participle() string {
	if c.request.Action == api.Reset {
		return api.Reset
	}
	return c.request.Action + "d"
}

func (b *Backend) portChange(request api.PortRequest) (*portChange, error) {
	switch {
	case !slices.Contains([]string{api.Disable, api.Enable, api.Reset}, request.Action):
		return nil, api.Errorf(api.Invalid, "expected the action disable, enable or reset, not %.40q", request.Action)
	case request.Name == "":
		return nil, api.Errorf(api.Invalid, "expected the name of a port, as NODE:PORT")
	case request.Reason != "" && request.Action != api.Disable:
		return nil, api.Errorf(api.Invalid, "only a port that is disabled keeps a reason")
	}
	s, err := b.inspect()
	if err != nil {
		return nil, err
	}
	c := &portChange{change: change{touches: []entry{{}}}, request: request}
	if c.cable, err = findCable(s, b.Manager.Intent(), request.Name); err != nil {
		return nil, err
	}
	since := time.Now().UTC().Truncate(time.Second)
	c.edit = func(state intent.State) (next intent.State, err error) {
		a, err := b.applied()
		if err != nil {
			return state, err
		}
		if request.Action == api.Enable {
			next, err = c.enable(a, state)
		} else {
			next, err = c.takeDown(a, state, since)
		}
		c.changed = !next.Equal(state)
		return next, err
	}
	c.inForce = func(a *subnet.View) error { return b.checkPort(a, c) }
	c.event = func() api.Event {
		event := api.Event{Kind: "port", Ends: []api.End{c.near}, Text: c.subject()}
		if c.far != nil {
			event.Ends = append(event.Ends, *c.far)
		}
		event.Text = strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", event.Text, c.participle(), request.Reason), ": ")
		return event
	}
	switch request.Action {
	case api.Reset:
		c.reset = c.places()[:1]
	case api.Enable:
		c.enables = &c.cable
	}
	return c, nil
}

func (c *portChange) enable(a *subnet.View, state intent.State) (intent.State, error) {
	if !c.isStored(state) && !c.isDisabled(a.Fabric) {
		return state, api.Errorf(api.NotFound, "%s is not disabled", c.subject())
	}
	return state.Enable(c.places()...), nil
}

// takeDown is the edit that disables a port, and the checks before a reset.
func (c *portChange) takeDown(a *subnet.View, state intent.State, since time.Time) (intent.State, error) {
	place := placeOfEnd(c.near)
	id, isStored := a.FindPort(place.Node, place.Port), c.isStored(state)
	var why error
	switch {
	case c.request.Action == api.Reset && (isStored || c.isDisabled(a.Fabric)):
		return state, api.Errorf(api.Conflict, "%s is disabled; enable it instead", c.subject())
	case isStored:
	case id == fabric.NoPort || !a.OnSwitch(id):
		return state, api.Errorf(api.Conflict, "%s is not %s: neither end of its link is on a switch that is present", inspect.EndName(c.near), c.participle())
	default:
		why = checkCut(a, state, id)
	}
	if why != nil {
		return state, api.Errorf(api.Conflict, "%s is not %s: %s", c.subject(), c.participle(), ib.Printable(why.Error()))
	}
	if c.request.Action == api.Reset {
		return state, nil
	}
	d := intent.Disabled{Drain: intent.Drain{Name: storedName(c.near.Name), Reason: c.request.Reason, Since: since}}
	if c.far != nil {
		d.Peer, d.PeerName = placeOfEnd(*c.far), storedName(c.far.Name)
		if id != fabric.NoPort && a.FacesHost(id) {
			d.PeerGUID = a.Port(a.Port(id).Peer).GUID
		}
		// Another request may have named the other end meanwhile.
		if _, isThere := state.Disabled[d.Peer]; isThere {
			place = d.Peer
		}
	}
	return state.Disable(place, d)
}

// checkCut says why the managers cannot do without a link, beside those that are to be disabled already.
func checkCut(a *subnet.View, state intent.State, id fabric.PortID) error {
	for _, m := range a.OtherManagers {
		if m.Port == a.Port(id).Peer && m.Info.State != ib.SMNotActive && !m.Distrusted {
			return fmt.Errorf("it is the link of another manager, on %s; stop that one first", a.PortName(m.Port))
		}
	}
	cut := fabric.NewCut(a.Fabric)
	for _, place := range state.DisabledPorts() {
		if earlier := a.FindPort(place.Node, place.Port); earlier != fabric.NoPort {
			// The loop leaves up one that it cannot do without.
			_ = cut.Add(earlier)
		}
	}
	return cut.Add(id)
}

func (b *Backend) checkPort(a *subnet.View, c *portChange) error {
	port := b.describePort(a, a.Intent, c.cable)
	switch {
	case c.request.Action == api.Disable && port.State != "disabled" && port.State != "absent":
		return cmp.Or(whyNotDisabled(a, c.near), fmt.Errorf("%s has not been disabled; the alarms say why", inspect.EndName(c.near)))
	case c.request.Action == api.Enable && c.changed && port.State == "disabled":
		return fmt.Errorf("%s is still disabled; the alarms say why", inspect.EndName(c.near))
	default:
		return nil
	}
}

// whyNotDisabled is for a link between switches that the routes have not left. Its alarm ends when the change is taken back.
func whyNotDisabled(a *subnet.View, end api.End) error {
	place := placeOfEnd(end)
	if id := a.FindPort(place.Node, place.Port); a.IsInterSwitch(id) {
		return a.CheckLeft(place)
	}
	return nil
}
