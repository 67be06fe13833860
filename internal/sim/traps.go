package sim

import (
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// minTrapInterval keeps a port whose SubnetTimeout is tiny from taking a whole processor.
const minTrapInterval = 10 * time.Millisecond

// trapKey names a trap that is not yet repressed. A newer event replaces an older one.
type trapKey struct {
	from   *port
	number mad.TrapNumber
}

type trap struct {
	trapKey
	tid uint32
	// queued is whether it is in Network.raised.
	queued bool
	// details is set for a trap that tells of one packet or vport.
	details []byte
}

func (n *Network) raiseLinkTrap(p *port) { n.raise(trapKey{p, mad.TrapLinkStateChanged}) }

func (n *Network) raiseCapabilityTrap(p *port) {
	if p.info.CapMask.Has(mad.CapMaskNotice) {
		n.raise(trapKey{p, mad.TrapLocalChange})
	}
}

// raise does nothing on a port that knows no manager yet.
func (n *Network) raise(key trapKey) {
	info := &key.from.info
	if pending := n.traps[key]; pending != nil && pending.queued || !info.CapMask.Has(mad.CapTrap) || info.MasterSMLID == 0 {
		return
	}
	n.lastTrap++
	t := &trap{trapKey: key, tid: n.lastTrap, queued: true}
	n.traps[key] = t
	n.raised = append(n.raised, t)
}

func (n *Network) raiseWith(key trapKey, details []byte) {
	if n.raise(key); n.traps[key] != nil {
		n.traps[key].details = details
	}
}

func (n *Network) sendRaisedTraps() {
	raised := n.raised
	n.raised = nil
	for _, t := range raised {
		t.queued = false
		n.sendTrap(t)
	}
}

// sendTrap sends t now and at every subnet timeout, until it is repressed or replaced.
func (n *Network) sendTrap(t *trap) {
	if n.traps[t.trapKey] != t {
		return
	}
	info := &t.from.info
	f := &flight{
		SMP:  mad.NewSMP(mad.MethodTrap, mad.AttrNotice, 0),
		from: t.from,
		to:   transport.Address{LID: info.MasterSMLID, QP: ib.QP0},
	}
	f.TID = mad.TID(t.tid)
	mad.Encode(t.notice(), f.Data[:])
	n.stats.Traps++
	n.carry(f, n.route(f))
	n.after(max(4096*time.Nanosecond<<(info.SubnetTimeout&31), minTrapInterval), func() { n.sendTrap(t) })
}

func (t *trap) notice() *mad.Notice {
	info := &t.from.info
	notice := &mad.Notice{Generic: true, Producer: uint32(t.from.node.Type), Trap: t.number, IssuerLID: info.LID}
	switch t.number {
	case trapBadMKey:
		notice.Type = mad.NoticeSecurity
		copy(notice.Details[:], t.details)
	case mad.TrapVPortChange, mad.TrapVPortStateChange, mad.TrapVPortBadPKey:
		t.vportNotice(notice)
	case mad.TrapLinkStateChanged:
		notice.Type = mad.NoticeUrgent
		mad.Encode(&mad.LinkStateChange{SwitchLID: info.LID}, notice.Details[:])
	default:
		notice.Type = mad.NoticeInformational
		mad.Encode(&mad.LocalChange{LID: info.LID, CapMask: info.CapMask, CapMask2: info.CapMask2}, notice.Details[:])
	}
	return notice
}

var trapNumbers = [...]mad.TrapNumber{
	mad.TrapLinkStateChanged, mad.TrapLocalChange, trapBadMKey, mad.TrapVPortChange, mad.TrapVPortStateChange, mad.TrapVPortBadPKey,
}

// repress compares the low half of the TID only, since the stock library writes into the rest.
func (n *Network) repress(p *port, f *flight) {
	for _, number := range trapNumbers {
		key := trapKey{p, number}
		if t := n.traps[key]; t != nil && t.tid == uint32(f.TID) && f.Class == mad.ClassSMP && f.Attr == mad.AttrNotice {
			delete(n.traps, key)
			n.stats.Repressed++
		}
	}
}

func (n *Network) forgetTraps(p *port) {
	for _, number := range trapNumbers {
		delete(n.traps, trapKey{p, number})
	}
}
