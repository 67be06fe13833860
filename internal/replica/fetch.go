package replica

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"weft/internal/mad"
	"weft/internal/smp"
)

// partsAtOnce are fetched before a newer summary gets its turn.
const partsAtOnce = 64

var errTooLarge = errors.New("the copy is larger than any subnet's")

// fetchSection is nil, with no error, if it has given way.
func (l *link) fetchSection(ctx context.Context, top Ref) (*Section, error) {
	l.limitLoose()
	s := &Section{top: top, blobs: map[ID][]byte{}}
	refs := []Ref{top}
	// The top lists the lists, and those the parts.
	for range 2 {
		if err := l.fetch(ctx, refs, s.blobs); err != nil {
			return nil, err
		}
		var listed []Ref
		for _, ref := range refs {
			content, err := l.unpacker.unpack(ref.ID, s.blobs[ref.ID])
			if err != nil || len(content)%refSize != 0 || len(listed)+len(content)/refSize > maxParts {
				return nil, cmp.Or(err, errTooLarge)
			}
			listed = slices.Grow(listed, len(content)/refSize)
			for entry := range slices.Chunk(content, refSize) {
				listed = append(listed, parseRef(entry))
			}
		}
		refs = listed
	}
	total := 0
	for _, ref := range refs {
		if s.parts, total = append(s.parts, ref.ID), total+int(min(ref.Size, maxSection+1)); total > maxSection {
			return nil, errTooLarge
		}
	}
	for missing := l.takeKnown(refs, s.blobs); len(missing) > 0; {
		batch := missing[:min(len(missing), partsAtOnce)]
		if err := l.fetch(ctx, batch, s.blobs); err != nil {
			return nil, err
		}
		if missing = missing[len(batch):]; len(missing) > 0 && len(l.woken) > 0 {
			return nil, nil
		}
	}
	return s, nil
}

// limitLoose keeps a peer whose sections never become whole from filling the memory.
func (l *link) limitLoose() {
	size := 0
	for _, packed := range l.loose {
		size += len(packed)
	}
	if size > maxSection || len(l.loose) > 2*maxParts {
		clear(l.loose)
	}
}

// takeKnown puts into blobs those that this manager has, from whomever, and returns the others.
func (l *link) takeKnown(refs []Ref, blobs map[ID][]byte) (missing []Ref) {
	known := []*Section{{blobs: l.loose}}
	l.x.mu.Lock()
	for _, sections := range append([]map[Kind]*Section{l.x.offered.sections, l.x.before.sections}, l.x.copies()...) {
		for _, section := range sections {
			known = append(known, section)
		}
	}
	l.x.mu.Unlock()
	for _, ref := range refs {
		if at := slices.IndexFunc(known, func(s *Section) bool { return s.blob(ref.ID) != nil }); at >= 0 {
			blobs[ref.ID] = known[at].blob(ref.ID)
		} else {
			missing = append(missing, ref)
		}
	}
	return missing
}

func (x *Exchange) copies() (all []map[Kind]*Section) {
	for _, l := range x.links {
		all = append(all, l.state.Sections)
	}
	return all
}

func (l *link) fetchOne(ctx context.Context, ref Ref) ([]byte, error) {
	blobs := map[ID][]byte{}
	defer delete(l.loose, ref.ID)
	if err := l.fetch(ctx, []Ref{ref}, blobs); err != nil {
		return nil, err
	}
	return l.unpacker.unpack(ref.ID, blobs[ref.ID])
}

// fetch puts blobs into a map, each only if it is what its ID says.
func (l *link) fetch(ctx context.Context, refs []Ref, blobs map[ID][]byte) error {
	missing, total := l.takeKnown(refs, blobs), 0
	for _, ref := range missing {
		if total += int(min(ref.Size, maxSection)); ref.Size > 2*maxBlob || total > maxSection {
			return errTooLarge
		}
	}
	// A size is only the peer's word, so room is made for little more than has come.
	for len(missing) > 0 {
		count := 0
		for size := uint32(0); count < len(missing) && size < maxBlob; count++ {
			size += missing[count].Size
		}
		if err := l.fetchAtOnce(ctx, missing[:count], blobs); err != nil {
			return err
		}
		missing = missing[count:]
	}
	return nil
}

func (l *link) fetchAtOnce(ctx context.Context, refs []Ref, blobs map[ID][]byte) error {
	type piece struct {
		id     ID
		offset int
		into   []byte
	}
	var pieces []piece
	fetched := map[ID][]byte{}
	for _, ref := range refs {
		fetched[ref.ID] = make([]byte, ref.Size)
		for offset := 0; offset < int(ref.Size); offset += len(mad.SMData{}) {
			pieces = append(pieces, piece{ref.ID, offset, fetched[ref.ID][offset:]})
		}
	}
	own := l.x.passFor(l.state.GUID)
	var failure error
	smp.Stream(pieces, func(p piece, next func()) {
		data := l.request()
		copy(data[passAt:], own[:])
		copy(data[idAt:], p.id[:])
		binary.BigEndian.PutUint32(data[offsetAt:], uint32(p.offset))
		l.client.Ask(l.route, fetchModifier, data, func(err error) {
			if failure = cmp.Or(failure, err); failure == nil {
				copy(p.into, data[:])
				next()
			}
		})
	})
	if err := l.client.Wait(ctx); err != nil {
		return err
	}
	for id, packed := range fetched {
		if _, err := l.unpacker.unpack(id, packed); err != nil {
			failure = cmp.Or(failure, err)
		} else {
			blobs[id], l.loose[id] = packed, packed
		}
	}
	return failure
}
