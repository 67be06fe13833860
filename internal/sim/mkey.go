package sim

import (
	"encoding/binary"
	"math"
	"time"

	"weft/internal/mad"
)

const trapBadMKey mad.TrapNumber = 256

// The protection levels from which a Get without the key reads it as zero, and is dropped.
const levelHidden, levelSilent = 1, 2

// lease counts down from a request that lacked the port's key.
type lease struct{ _ byte }

// admits checks an SMP against the key of the port that it arrived by, or of a switch's port 0.
func (n *Network) admits(f *flight, at arrival) bool {
	p := at.port.end()
	info := &p.info
	if info.MKey == 0 || f.MKey == info.MKey {
		p.lease = nil
		return true
	}
	if f.Method == mad.MethodGet && info.MKeyProtection < levelSilent {
		return true
	}
	if info.MKeyViolations < math.MaxUint16 {
		info.MKeyViolations++
	}
	n.startLease(p)
	// A new trap for each bad TrapRepress would never end.
	if key := (trapKey{p, trapBadMKey}); n.traps[key] == nil {
		n.raiseWith(key, describeBadKey(f, at))
	}
	return false
}

// startLease leaves the key in place when the lease runs out. Anyone can then read it.
func (n *Network) startLease(p *port) {
	if p.lease != nil || p.info.MKeyLeasePeriod == 0 {
		return
	}
	running := new(lease)
	p.lease = running
	n.after(time.Duration(p.info.MKeyLeasePeriod)*time.Second, func() {
		if p.lease == running {
			p.lease, p.info.MKeyProtection = nil, 0
		}
	})
}

func (c *call) hidesKey(p *port) bool {
	return !c.isSet() && p.info.MKeyProtection >= levelHidden && c.request.MKey != p.info.MKey
}

// describeBadKey is the details of trap 256.
func describeBadKey(f *flight, at arrival) []byte {
	const directed, truncated, pathRoom = 0x80, 0x40, 30
	details := make([]byte, 24, 24+pathRoom)
	binary.BigEndian.PutUint16(details[2:], uint16(at.peer.LID))
	details[6] = byte(f.Method)
	binary.BigEndian.PutUint16(details[8:], uint16(f.Attr))
	binary.BigEndian.PutUint32(details[10:], f.Modifier)
	binary.BigEndian.PutUint64(details[14:], uint64(f.MKey))
	if f.Class != mad.ClassDirectedSMP {
		return details
	}
	binary.BigEndian.PutUint16(details[4:], uint16(f.DrSLID))
	if details[23] = directed | f.HopCount; f.HopCount >= pathRoom {
		details[23] |= truncated
	}
	for _, number := range f.ReturnPath[:min(f.HopCount+1, pathRoom)] {
		details = append(details, byte(number))
	}
	return details
}
