package subnet

import (
	"errors"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

var errNoPartition = errors.New("weft's port shares no partition with it")

// AgentOf is the way to an end port's agents on QP1: in the default partition if that will do, and on a level that the routes allow.
func (v *View) AgentOf(end fabric.PortID) (transport.Address, error) {
	own, theirs := v.Port(v.Local).OwnPKeys(), v.Keys(end)
	talks := func(key ib.PKey) bool { return slices.ContainsFunc(theirs, key.MayTalk) }
	index := slices.Index(own, ib.DefaultPKey)
	// A port with no table is in the default partition.
	if len(theirs) > 0 && (index < 0 || !talks(ib.DefaultPKey)) {
		index = slices.IndexFunc(own, talks)
	}
	if index < 0 && len(own) > 0 {
		return transport.Address{}, errNoPartition
	}
	return transport.Address{
		LID: v.Port(end).Info.LID, QP: ib.QP1, PKeyIndex: ib.PKeyIndex(max(index, 0)),
		SL: v.Paths.Level(v.Fabric, v.Local, end, v.Policy.ManagerSL),
	}, nil
}

// HasOtherManager reports whether an end port has IsSM, and is not that of the master whose view this is.
func (v *View) HasOtherManager(end fabric.PortID) bool {
	return v.Port(end).Info.CapMask.Has(mad.CapIsSM) && (end != v.Local || v.Observed != nil)
}
