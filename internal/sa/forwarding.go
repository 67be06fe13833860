package sa

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

func linearTableRecords(q *query) error {
	var want, record mad.LinearTableRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matches := q.matcher(&want, mad.RecordLID)
	for lid, sw := range q.visibleSwitches(want.LID) {
		for block := range sw.LFT.Blocks() {
			if !sw.LFT.Knows(block) {
				continue
			}
			record.LID, record.Block = lid, uint16(block)
			for i := copy(record.Table[:], sw.LFT.Slice(block)); i < len(record.Table); i++ {
				record.Table[i] = ib.NoRoute
			}
			if err := q.answer.add(&record, matches); err != nil {
				return err
			}
		}
	}
	return nil
}

func multicastTableRecords(q *query) error {
	var want, record mad.MulticastTableRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matches := q.matcher(&want, mad.RecordLID)
	for lid, sw := range q.visibleSwitches(want.LID) {
		positions := q.Node(sw.Node).Positions()
		for block := range blocksInUse(sw.Multicast, positions) {
			for position := range positions {
				cell := sw.Multicast.Cell(fabric.MulticastCell{Block: block, Position: position})
				if cell == nil {
					continue
				}
				record.LID, record.Block, record.Position, record.Table = lid, block, position, *cell
				if err := q.answer.add(&record, matches); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// blocksInUse is the number of blocks up to the last that forwards anything.
func blocksInUse(table fabric.MFT, positions uint8) uint16 {
	for blocks := table.Blocks(); blocks > 0; blocks-- {
		for position := range positions {
			if cell := table.Cell(fabric.MulticastCell{Block: blocks - 1, Position: position}); cell != nil && *cell != (mad.MulticastBlock{}) {
				return blocks
			}
		}
	}
	return 0
}
