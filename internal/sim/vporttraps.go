package sim

import (
	"encoding/binary"
	"math"

	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	// vportIsSM is a capability, and changedDescription a flag of trap 1144.
	vportIsSM          mad.VPortCaps = 0x20
	changedDescription uint16        = 0x01
)

type details [len(mad.Notice{}.Details)]byte

func (d *details) put(offset int, value uint16) { binary.BigEndian.PutUint16(d[offset:], value) }

func (n *Network) raiseVPortStateChange(p *port) { n.raise(trapKey{p, mad.TrapVPortStateChange}) }

func (n *Network) raiseVPortChange(p *port, vp *vport, flags uint16) {
	if !p.virtual.enabled || vp.State == ib.StateDown {
		return
	}
	var d details
	if flags != 0 {
		d[5] = 1
	}
	d.put(6, uint16(vp.caps))
	d.put(8, flags)
	d.put(12, uint16(vp.Index))
	n.raiseWith(trapKey{p, mad.TrapVPortChange}, d[:])
}

// refuseKey counts a packet whose P_Key a function does not hold, and tells of it unless an earlier trap is outstanding.
func (n *Network) refuseKey(e endpoint, pk *packet) {
	if vp := e.function(); vp.pkeyViolations < math.MaxUint16 {
		vp.pkeyViolations++
	}
	key := trapKey{e.port, mad.TrapVPortBadPKey}
	if n.traps[key] != nil {
		return
	}
	var d details
	d.put(2, uint16(pk.SLID))
	d.put(4, uint16(pk.DLID))
	d.put(8, uint16(pk.PKey))
	d[10] = byte(pk.SL) << 4
	copy(d[18:], pk.SGID[:])
	copy(d[34:], pk.DGID[:])
	d.put(50, uint16(e.index))
	n.raiseWith(key, d[:])
}

// vportNotice completes a generic notice.
func (t *trap) vportNotice(notice *mad.Notice) {
	d := (*details)(&notice.Details)
	copy(d[:], t.details)
	if notice.Type = mad.NoticeSecurity; t.number != mad.TrapVPortBadPKey {
		notice.Type = mad.NoticeInformational
		d.put(2, uint16(t.from.info.LID))
	}
	if !t.from.virtual.GenericTraps {
		notice.Generic, notice.Producer, notice.Trap = false, mellanox, mad.TrapNumber(t.from.node.identity.DeviceID)
		d.put(52, uint16(t.number))
	}
}
