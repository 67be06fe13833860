package replica

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"

	"weft/internal/ib"
	"weft/internal/mad"
)

// The modifiers of a Get of SMInfo. The specification gives them no meaning, and OpenSM answers as if there were none.
// Each request starts with the asker's port GUID.
const (
	// probeModifier asks what a manager is. weft adds to its SMInfo a mark, the checksum of its pass for the asker, and its summary's Ref.
	probeModifier = 0x77660001
	// pokeModifier also says that the asker has a new summary.
	pokeModifier = 0x77660002
	// fetchModifier asks for 64 bytes of a blob, with the asker's pass, the blob's ID and an offset.
	fetchModifier = 0x77660003
)

// mark ends in the version of this protocol.
const mark = "wft\x01"

// Where the fields start, in the answer to a probe and in a fetch.
const (
	markAt, checksumAt, rootAt = 24, 28, 44
	passAt, idAt, offsetAt     = 8, 24, 36
)

// pass proves who is fetching. Any host can send a request in another's name, but only a port can answer by its route. So each manager
// tells the checksum of its pass in its answers, and the other compares the pass in a fetch with the checksum that it was told.
type pass [16]byte

func (x *Exchange) passFor(peer ib.GUID) pass {
	h := hmac.New(sha256.New, x.secret[:])
	h.Write(binary.BigEndian.AppendUint64(nil, uint64(peer)))
	return pass(h.Sum(nil))
}

func (p pass) checksum() pass {
	sum := sha256.Sum256(p[:])
	return pass(sum[:])
}

// IsRequest reports whether a Get of SMInfo with that modifier is for Answer.
func IsRequest(modifier uint32) bool { return modifier >= probeModifier && modifier <= fetchModifier }

// Answer replaces a request's data. self is what a plain Get would be told. It never blocks for long.
func (x *Exchange) Answer(modifier uint32, data *mad.SMData, self *mad.SMInfo) mad.Status {
	request := *data
	asker := ib.GUID(binary.BigEndian.Uint64(request[:]))
	*data = mad.SMData{}
	x.mu.Lock()
	defer x.mu.Unlock()
	l := x.links[asker]
	if modifier == fetchModifier {
		checksum, offset := pass(request[passAt:]).checksum(), int(binary.BigEndian.Uint32(request[offsetAt:]))
		if l == nil || !hmac.Equal(checksum[:], l.checksum[:]) {
			// It may have restarted.
			if l != nil {
				l.wake()
			}
			return mad.StatusInvalidField
		}
		blob := x.offeredBlob(ID(request[idAt:]))
		if offset < 0 || offset >= len(blob) {
			return mad.StatusUnsupportedAttribute
		}
		copy(data[:], blob[offset:])
		return mad.StatusOK
	}
	switch {
	case l == nil:
		x.stranger = asker
		signal(x.Changed)
	case modifier == pokeModifier:
		l.state.Outdated, l.poked = true, true
		l.wake()
	case l.state.Contact != Reached:
		l.wake()
	}
	checksum := x.passFor(asker).checksum()
	mad.Encode(self, data[:markAt])
	copy(data[markAt:], mark)
	copy(data[checksumAt:], checksum[:])
	copy(data[rootAt:], x.offered.root.ref().append(nil))
	return mad.StatusOK
}

func (x *Exchange) offeredBlob(id ID) []byte {
	for _, o := range [...]*offer{&x.offered, &x.before} {
		if o.root.id == id {
			return o.root.packed
		}
		for _, section := range o.sections {
			if blob := section.blob(id); blob != nil {
				return blob
			}
		}
	}
	return nil
}
