package discover

import (
	"fmt"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/smp"
)

// AdaptiveSettings are a switch's answers about adaptive routing. What it does not declare is zero.
type AdaptiveSettings struct {
	Info    mad.ARInfo
	Private mad.PrivateLFTInfo
}

// IsOff reports whether the switch forwards by its LFT.
func (s *AdaptiveSettings) IsOff() bool { return !s.Info.UsesARTable() && s.Private.Mode == 0 }

// AskAdaptive asks a switch for the settings that it has declared. IsSilence judges the error.
func AskAdaptive(client *smp.Client, route mad.Route, caps *mad.VendorCaps, done func(*AdaptiveSettings, error)) {
	settings := new(AdaptiveSettings)
	var declared []mad.Attribute
	if caps.Has(mad.VendorAR) || caps.Has(mad.VendorOlderAR) {
		declared = append(declared, &settings.Info)
	}
	if caps.Has(mad.VendorPrivateLFT) {
		declared = append(declared, &settings.Private)
	}
	var askFrom func(int)
	askFrom = func(i int) {
		if i == len(declared) {
			done(settings, nil)
			return
		}
		askVendor(client, route, 0, declared[i], func(err error) {
			if err != nil {
				done(settings, fmt.Errorf("attribute %#04x: %w", uint16(declared[i].ID()), err))
				return
			}
			askFrom(i + 1)
		})
	}
	askFrom(0)
}

// readUnicast reads what a switch forwards by. It asks about adaptive routing only when the LFT cannot be carried over.
func readUnicast(client *smp.Client, f *fabric.Fabric, id fabric.SwitchID, faults *fault.List) {
	r := &unicastReader{client: client, fabric: f, id: id, faults: faults, Switch: &f.Switches[id], route: f.Switches[id].Route}
	switch state := r.Adaptive.State; {
	case state == fabric.AdaptiveOff || !mayRouteAdaptively(&f.Node(r.Node).Info):
		readLinearTable(client, f, id, faults)
	case state == fabric.AdaptiveUnasked || state == fabric.AdaptiveUnread:
		r.LFT, r.Adaptive = fabric.LFT{}, fabric.Adaptive{State: fabric.AdaptiveUnread}
		askCaps(client, r.route, &r.Adaptive.Caps, func(err error) {
			if err != nil {
				r.judge(nil, err)
				return
			}
			AskAdaptive(client, r.route, &r.Adaptive.Caps, r.judge)
		})
	}
}

// unicastReader reads one switch that may route adaptively.
type unicastReader struct {
	*fabric.Switch
	client *smp.Client
	fabric *fabric.Fabric
	id     fabric.SwitchID
	route  mad.Route
	faults *fault.List
}

func (r *unicastReader) judge(settings *AdaptiveSettings, err error) {
	switch {
	case IsSilence(err):
		r.giveUp(err)
	// A switch that has never been routed has no old groups.
	case err == nil && settings.IsOff() || err != nil && r.Info.TopLID() == 0:
		r.Adaptive.State = fabric.AdaptiveOff
		readLinearTable(r.client, r.fabric, r.id, r.faults)
	case err != nil:
		r.Adaptive.State = fabric.AdaptiveUnknown
		r.readFromLFT()
	case r.Adaptive.Caps.Has(mad.VendorAR):
		r.Adaptive.State = fabric.AdaptiveOn
		r.readFromARTable(settings.Info.Subgroups)
	default:
		r.Adaptive.State = fabric.AdaptiveOn
		r.readFromLFT()
	}
}

func (r *unicastReader) giveUp(err error) {
	r.Adaptive.State = fabric.AdaptiveUnread
	r.faults.Add(fault.Unreadable, "cannot read the unicast routes of %s: %v", r.fabric.Node(r.Node).Name(), err)
}
