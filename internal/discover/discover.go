// Package discover is the observe step: it asks devices what they are and
// hold, over directed routes, and builds a fabric.Fabric of the answers. Its
// only write acknowledges a switch's PortStateChange.
package discover

import (
	"context"
	"errors"
	"fmt"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// ErrLocalPort is wrapped by the error for a manager's own port that cannot be read.
var ErrLocalPort = errors.New("cannot read the manager's own port")

// Options say what discovery has to respect.
type Options struct {
	// Previous is the fabric as this manager left it, or nil.
	Previous *fabric.Fabric
	// IDs, if not nil, is a fabric whose nodes and ports keep their IDs.
	IDs *fabric.Fabric
	// Earlier, if not nil, has the PortStateChange flags that have been cleared since the last sweep. The result gets them too.
	Earlier *fabric.Fabric
	// Renumber says that the LIDs in use are about to be replaced.
	Renumber bool
	// ReadOnly leaves PortStateChange set, for the manager whose subnet this is.
	ReadOnly bool
	// Observes is for a program that manages nothing, and so keeps no device out.
	Observes bool
	// Unsure is for a manager that is not master. It does so on the switches that have been
	// routed, as the subnet may turn out to have a manager, and on those that may have planes.
	Unsure bool
	// Names is the node name map, or nil.
	Names map[ib.GUID]string
	// Planes is brought up to date. It may be nil.
	Planes *Planes
	// Identities is brought up to date. It may be nil.
	Identities *Identities
	// LeftOut has the reasons to leave out switches, for as long as they have neither rebooted nor come into service.
	LeftOut map[ib.GUID]string
}

// Fabric finds every node and link, but reads no tables. What cannot be read
// or told apart is left out, and named among the faults.
func Fabric(ctx context.Context, client *smp.Client, options Options) (*fabric.Fabric, fault.List, error) {
	client.ForgetDetours()
	if options.Identities == nil {
		options.Identities = new(Identities)
	}
	e := &explorer{Options: options, client: client}
	if err := e.explore(ctx); err != nil {
		return nil, nil, err
	}
	e.keepFlags()
	faults, err := e.surveyPlanes(ctx)
	if err != nil {
		return nil, nil, err
	}
	if e.local.err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrLocalPort, e.local.err)
	}
	if !options.Renumber {
		e.excludeSmallSwitches()
	}
	e.excludeLeftOut()
	s, f := newSurvey(e.local, &e.Options), options.IDs.Blank()
	options.Identities.note(s)
	place(f, s.kept)
	f.Local, f.Unanswered = e.local.end().id(), s.unanswered
	return f, append(s.faults, faults...), nil
}

// ask is a Get with a second round of tries, since a device that is wrongly
// given up loses its routes.
func ask(client *smp.Client, route mad.Route, modifier uint32, attr mad.Attribute, done func(error)) {
	client.Get(route, modifier, attr, func(err error) {
		if err == nil || smp.Refused(err) {
			done(err)
			return
		}
		client.Get(route, modifier, attr, done)
	})
}

// Acknowledges reports whether a discovery clears that switch's PortStateChange.
func (o *Options) Acknowledges(node *mad.NodeInfo, info *mad.SwitchInfo) bool {
	return !o.ReadOnly && (!o.Unsure || info.TopLID() == 0 && !isXDRGeneration(node))
}

// readSwitchInfo clears PortStateChange before it calls done, and so before the
// caller reads the ports: a link that changes after that sets the bit again.
func readSwitchInfo(client *smp.Client, route mad.Route, node *mad.NodeInfo, info *mad.SwitchInfo, options *Options, done func(error)) {
	ask(client, route, 0, info, func(err error) {
		if err != nil || !info.PortStateChange || !options.Acknowledges(node, info) {
			done(err)
			return
		}
		set := info.ForSet()
		set.PortStateChange = true
		client.Set(route, 0, &set, func(err error) {
			// If the bit stays set, the next poll only sweeps once more.
			if err == nil {
				*info = set
				// The fabric keeps the sign that a link changed.
				info.PortStateChange = true
			}
			done(nil)
		})
	})
}

// keepFlags gives the switches the PortStateChange flags that an earlier partial sweep has seen, and so cleared.
func (e *explorer) keepFlags() {
	if e.Earlier == nil {
		return
	}
	for _, was := range e.Earlier.Switches {
		if d := e.switches[e.Earlier.Node(was.Node).Info.NodeGUID]; d != nil && was.Info.PortStateChange {
			d.switchInfo.PortStateChange = true
		}
	}
}
