package perf

import (
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/subnet"
	"weft/internal/transport"
)

// redirectedTo is the way to the queue pair that an agent has named.
func redirectedTo(view *subnet.View, to *mad.Destination) (transport.Address, error) {
	end := view.ByLID(to.LID)
	if to.LID == 0 {
		end = view.ByGUID(to.GID.GUID())
	}
	own := view.Port(view.Local).OwnPKeys()
	index := slices.Index(own, to.PKey.Full())
	if index < 0 {
		index = slices.IndexFunc(own, to.PKey.SamePartition)
	}
	switch {
	case end == fabric.NoPort:
		return transport.Address{}, fmt.Errorf("it redirects to LID %d and GID %v, which is no port of this subnet", to.LID, to.GID)
	case to.QP == ib.QP0 || to.QKey != ib.ManagementQKey:
		return transport.Address{}, fmt.Errorf("it redirects to QP %d with Q_Key %#x, which weft cannot send to", to.QP, uint32(to.QKey))
	case index < 0 || !to.PKey.IsValid():
		return transport.Address{}, fmt.Errorf("it redirects to P_Key %v, which the manager's port does not hold", to.PKey)
	}
	lid := to.LID
	if lid == 0 {
		lid = view.Port(end).Info.LID
	}
	return transport.Address{LID: lid, QP: to.QP, PKeyIndex: ib.PKeyIndex(index), SL: view.Paths.Level(view.Fabric, view.Local, end, to.SL)}, nil
}
