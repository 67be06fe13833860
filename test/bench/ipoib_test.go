package bench_test

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

// joinTimeout is how long a host waits for an answer other than "busy" before it asks again.
// It is an assumption about the kernel's client.
const joinTimeout = 3 * time.Second

// The groups that every IP host of the default partition joins.
var (
	broadcastMGID = ib.GID{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 12: 0xff, 0xff, 0xff, 0xff}
	allHostsMGID  = ib.GID{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 15: 1}
	allNodesMGID  = ib.GID{0xff, 0x12, 0x60, 0x1b, 0xff, 0xff, 15: 1}
)

func solicitedNodeMGID(port ib.GUID) ib.GID {
	mgid := ib.GID{0xff, 0x12, 0x60, 0x1b, 0xff, 0xff, 11: 1}
	binary.BigEndian.PutUint32(mgid[12:], 0xff000000|uint32(port))
	return mgid
}

// ipoibHost joins groups from its own port. It is much lighter than satest's client, as there are so many.
type ipoibHost struct {
	name, leaf string
	port       *sim.Attachment
	gid        ib.GID
	sa         transport.Address
	// turns takes what the host has to send. One goroutine does that for all, as so many would keep the simulator's own from running.
	turns chan<- func()
	// answers is indexed by TID.
	answers []joinAnswer
	sent    atomic.Int64
}

type joinAnswer struct {
	status mad.Status
	group  mad.MCMemberRecord
}

// start joins the broadcast group, and then the others together, with what that one's answer said.
func (h *ipoibHost) start() error {
	if err := h.join(mad.MemberJoin|mad.MemberPKey, mad.MCMemberRecord{PKey: ib.DefaultPKey}, broadcastMGID); err != nil {
		return err
	}
	const mask = mad.MemberCreate | mad.MemberHopLimit | mad.MemberMTUSelector | mad.MemberMTU | mad.MemberRateSelector | mad.MemberRate
	return h.join(mask, h.answers[0].group, allHostsMGID, allNodesMGID, solicitedNodeMGID(h.gid.GUID()))
}

// join returns when each request has been granted or refused, or the port is closed.
func (h *ipoibHost) join(mask mad.ComponentMask, record mad.MCMemberRecord, mgids ...ib.GID) error {
	// open has the requests that wait for an answer, by TID. mu guards it.
	var mu sync.Mutex
	open := map[uint32][]byte{}
	for _, mgid := range mgids {
		record.MGID, record.PortGID, record.JoinState = mgid, h.gid, mad.JoinFull
		request := mad.NewSARequest(mad.MethodSet, &record, mask)
		header := mad.PeekSAHeader(request)
		header.TID = mad.TID(len(h.answers))
		mad.Encode(&header, request)
		open[uint32(header.TID)], h.answers = request, append(h.answers, joinAnswer{})
	}
	var send func()
	timer := time.AfterFunc(time.Hour, func() { h.turns <- send })
	defer timer.Stop()
	send = func() {
		mu.Lock()
		defer mu.Unlock()
		for _, tid := range slices.Sorted(maps.Keys(open)) {
			h.sent.Add(1)
			_ = h.port.Send(transport.Packet{Peer: h.sa, MAD: open[tid]}) // Receive fails too.
			timer.Reset(joinTimeout)
		}
	}
	h.turns <- send
	for left := len(mgids); left > 0; {
		packet, err := h.port.Receive()
		if err != nil {
			return err
		}
		header := mad.PeekSAHeader(packet.MAD)
		mu.Lock()
		if tid := uint32(header.TID); open[tid] != nil && header.Status != mad.StatusBusy {
			delete(open, tid)
			left, h.answers[tid].status = left-1, header.Status
			if header.Status == mad.StatusOK {
				err = mad.Decode(&h.answers[tid].group, packet.MAD[mad.SAHeaderSize:])
			}
		}
		mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}
