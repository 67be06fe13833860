package mad

import "weft/internal/ib"

// AttrMultiPathRecord asks for paths between sets of ports. It is answered with PathRecords.
const AttrMultiPathRecord AttrID = 0x003a

// MultiPathRecord asks for paths from any of some GIDs to any of others.
type MultiPathRecord struct {
	// Path has what is asked of each path. Its addresses and Preference are not part of the record.
	Path         PathRecord
	Independence uint8
	reserved     uint8
	// There are at most 255 of each.
	SGIDs, DGIDs []ib.GID
}

// The components of a MultiPathRecord. Those below the ServiceID are a
// PathRecord's, from PathRawTraffic on, shifted down.
const (
	MultiPathServiceIDHigh ComponentMask = 1 << 16
	MultiPathSGIDCount     ComponentMask = 1 << 19
	MultiPathDGIDCount     ComponentMask = 1 << 20
	MultiPathServiceIDLow  ComponentMask = 1 << 21

	multiPathShift = 6
)

// PathMask is the mask that asks of a PathRecord what m asks of a MultiPathRecord's paths.
func (m ComponentMask) PathMask() ComponentMask {
	path := m & (MultiPathServiceIDHigh - 1) << multiPathShift
	if m.Has(MultiPathServiceIDHigh) {
		path |= PathServiceIDHigh
	}
	if m.Has(MultiPathServiceIDLow) {
		path |= PathServiceIDLow
	}
	return path
}

// ID implements Attribute.
func (*MultiPathRecord) ID() AttrID { return AttrMultiPathRecord }

func (r *MultiPathRecord) layout(c cursor) cursor {
	const lowBits = 56
	p := &r.Path
	high, low := p.ServiceID>>lowBits, p.ServiceID
	sources, targets := uint8(len(r.SGIDs)), uint8(len(r.DGIDs))
	c = p.termsLayout(c)
	field(&c, &high, 64-lowBits)
	field(&c, &r.Independence, 2)
	field(&c, &r.reserved, 6)
	field(&c, &sources, 8)
	field(&c, &targets, 8)
	field(&c, &low, lowBits)
	if c.mode == decoding {
		p.ServiceID, r.SGIDs, r.DGIDs = high<<lowBits|low, make([]ib.GID, sources), make([]ib.GID, targets)
	}
	for _, gids := range [][]ib.GID{r.SGIDs, r.DGIDs} {
		for i := range gids {
			octets(&c, gids[i][:])
		}
	}
	return c
}
