package apply

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// SetPhysState disables a port, or with Polling has it train. route must not cross the port's link, or the answer is lost.
// The port is read first, as the fabric keeps only the states of one that is Down.
func (w *Writer) SetPhysState(f *fabric.Fabric, id fabric.PortID, route mad.Route, state ib.PhysState, done func(error)) {
	info, modifier := new(mad.PortInfo), f.PortInfoModifier(id)
	w.client.Get(route, modifier, info, func(err error) {
		if err != nil {
			done(err)
			return
		}
		set := toSet(info, &mad.PortInfo{NeighborMTU: ib.MTU256, OperationalVLs: ib.VLs1}, nil)
		if set.PhysState = state; info.IsUp() {
			set.State = ib.StateDown
		}
		w.client.Set(route, modifier, &set, func(err error) {
			if err == nil {
				f.Port(id).Observe(&set)
			}
			done(err)
		})
	})
}
