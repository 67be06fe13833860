package sa

import (
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

func guidBlocks(entries int) int { return (entries + mad.GUIDBlockSize - 1) / mad.GUIDBlockSize }

// guidRecord is one block of a port's table, which is nil if the port has no alias.
func guidRecord(p *fabric.Port, table []ib.GUID, block int) mad.GUIDInfoRecord {
	record := mad.GUIDInfoRecord{LID: p.Info.LID, Block: uint8(block)}
	copy(record.GUIDs[:], table[min(block*mad.GUIDBlockSize, len(table)):])
	if block == 0 {
		record.GUIDs[0] = p.GUID
	}
	return record
}

func guidRecords(q *query) error {
	var want mad.GUIDInfoRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matches := q.matcher(&want, mad.GUIDRecordLID)
	for _, id := range q.endsByLID(mad.GUIDRecordLID, want.LID) {
		if !q.sees(id.Endpoint()) {
			continue
		}
		p := q.Port(id)
		q.state.mu.RLock()
		table := q.state.aliases.Table(p.GUID)
		q.state.mu.RUnlock()
		for block := range guidBlocks(int(p.Info.GUIDCap)) {
			record := guidRecord(p, table, block)
			if err := q.answer.add(&record, matches); err != nil {
				return err
			}
		}
	}
	return nil
}

// aliasChange is a Set or a Delete of a GUIDInfoRecord.
type aliasChange struct {
	*query
	want mad.GUIDInfoRecord
	id   fabric.PortID
	port *fabric.Port
	// indexes are the entries of the port's table that the mask selects.
	indexes []int
}

func newAliasChange(q *query) (*aliasChange, error) {
	c, mask := &aliasChange{query: q}, q.header.Mask
	if err := mad.Decode(&c.want, q.data); err != nil {
		return nil, err
	}
	id := q.ByLID(c.want.LID)
	switch {
	case !mask.Has(mad.GUIDRecordLID | mad.GUIDRecordBlock):
		return nil, mad.StatusInsufficientComponents
	case id == fabric.NoPort || !q.sees(id.Endpoint()):
		return nil, mad.StatusNoRecords
	case id.Endpoint() != q.requester && !q.trusted:
		return nil, mad.StatusDenied
	case int(c.want.Block) >= guidBlocks(int(q.Port(id).Info.GUIDCap)):
		return nil, mad.StatusNoRecords
	case c.want.Block == 0 && mask.Has(mad.GUIDRecordFirst):
		return nil, mad.StatusRequestInvalid
	}
	c.id, c.port = id, q.Port(id)
	for i := range mad.GUIDBlockSize {
		if index := int(c.want.Block)*mad.GUIDBlockSize + i; mask.Has(mad.GUIDRecordFirst<<i) && index < int(c.port.Info.GUIDCap) {
			c.indexes = append(c.indexes, index)
		}
	}
	return c, nil
}

// respond gives the block as it now is, which is how a host sees that one of its GUIDs was refused.
func (c *aliasChange) respond() error {
	c.want.GUIDs = guidRecord(c.port, c.state.aliases.Table(c.port.GUID), int(c.want.Block)).GUIDs
	return c.answer.add(&c.want, nil)
}

func setAliases(q *query) error {
	c, err := newAliasChange(q)
	if err != nil {
		return err
	}
	s, port := q.state, c.port.GUID
	for _, index := range c.indexes {
		alias := c.want.GUIDs[index%mad.GUIDBlockSize]
		if alias == 0 && s.aliases.At(port, index) == 0 {
			alias = registry.Invent(port, index, q.Rules.AssignedGUIDByte, s.isFreeGUID)
		}
		switch {
		case alias == 0 || alias == s.aliases.At(port, index):
		case s.mayTake(c.id, alias, q.trusted):
			s.setAlias(port, index, alias)
		case s.isFreeGUID(alias):
			s.warn(fault.AliasRefused, port.String(), "port %v was refused the alias %v, which a partition names; to let it host guests, "+
				"list it in guest_host_guids%s", port, alias, s.whereIs(port))
		default:
			s.warn(fault.DuplicateGUID, port.String(), "port %v was refused the alias %v, which is in use%s", port, alias, s.whereIs(port))
		}
	}
	return c.respond()
}

func deleteAliases(q *query) error {
	c, err := newAliasChange(q)
	if err != nil {
		return err
	}
	s, port := q.state, c.port.GUID
	inGroups := map[ib.GUID]bool{}
	for _, m := range s.groups.Of(port) {
		inGroups[m.GUID] = true
	}
	for _, index := range c.indexes {
		if inGroups[s.aliases.At(port, index)] {
			return mad.StatusDenied
		}
	}
	for _, index := range c.indexes {
		s.setAlias(port, index, 0)
	}
	return c.respond()
}
