package apply

import (
	"cmp"
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

// multicastStep is the state of Round.Multicast.
type multicastStep struct {
	*Round
	// stuck marks the MLIDs for which some switch may still hold part of an old tree.
	stuck map[ib.LID]bool
}

// Multicast writes the cells of the MFTs that differ from the plan.
//
// Part of an old tree and part of a new one can make a cycle, which copies
// packets for ever. So first every tree is cut back to what both have, and
// only when all switches have confirmed that does it grow.
func (r *Round) Multicast(ctx context.Context, want *plan.Multicast) error {
	s := &multicastStep{Round: r, stuck: map[ib.LID]bool{}}
	var due []int
	for i, id := range want.Switches {
		if sw := &r.fabric.Switches[id]; want.Due[i] {
			// Snapshots share the table as it is now.
			sw.Multicast, due = sw.Multicast.Edit(r.fabric.Node(sw.Node).Positions()), append(due, i)
		}
	}
	faultsBefore := len(*r.faults)
	for _, phase := range []func(fabric.SwitchID, fabric.MFT){s.cut, s.grow} {
		for _, i := range due {
			phase(want.Switches[i], want.Tables[i])
		}
		if err := r.client.Wait(ctx); err != nil {
			return err
		}
	}
	// One switch's failure may have held back any other's tree.
	if len(*r.faults) == faultsBefore {
		clear(want.Due)
	}
	return nil
}

// cellWrite is a cell, and what it is to hold.
type cellWrite struct {
	cell    fabric.MulticastCell
	content *mad.MulticastBlock
}

func (s *multicastStep) cut(id fabric.SwitchID, want fabric.MFT) {
	held := s.fabric.Switches[id].Multicast
	var writes []cellWrite
	for cell := range held.Cells(s.fabric.ForwardingBlocks(id)) {
		most, _ := held.AtMost(cell)
		wanted := want.CellOrEmpty(cell)
		if most == wanted {
			continue
		}
		var common mad.MulticastBlock
		for i := 0; most != nil && i < len(common); i++ {
			common[i] = most[i] & wanted[i]
		}
		if most == nil || common != *most {
			writes = append(writes, cellWrite{cell, &common})
		}
	}
	s.writeCells(id, writes, func(failed fabric.MulticastCell, err error) {
		s.reportCell(id, err)
		most, _ := s.fabric.Switches[id].Multicast.AtMost(failed)
		interSwitchPorts := s.interSwitchPorts(id, failed)
		for i, wanted := range want.CellOrEmpty(failed) {
			if most == nil || most[i]&^wanted&interSwitchPorts != 0 {
				s.stuck[failed.FirstMLID()+ib.LID(i)] = true
			}
		}
	}, func() {})
}

// interSwitchPorts marks the ports of a cell that lead to switches. Only those can be part of a cycle.
func (s *multicastStep) interSwitchPorts(id fabric.SwitchID, cell fabric.MulticastCell) (mask mad.PortMask) {
	for portID, p := range s.fabric.PortsOf(s.fabric.Switches[id].Node) {
		if uint8(p.Num/fabric.PortsPerPosition) == cell.Position && s.fabric.IsInterSwitch(portID) {
			mask |= 1 << (p.Num % fabric.PortsPerPosition)
		}
	}
	return mask
}

// grow writes what is missing, with every position of each block. What lies
// above MulticastFDBTop may be anything, so it is written before that is raised.
func (s *multicastStep) grow(id fabric.SwitchID, want fabric.MFT) {
	sw := &s.fabric.Switches[id]
	blocks := want.Blocks()
	report := func(_ fabric.MulticastCell, err error) { s.reportCell(id, err) }
	top := ib.MinMulticastLID + ib.LID(min(int(blocks)*mad.MulticastBlockSize, sw.MulticastRoom())) - 1
	switch {
	case sw.RefusesMulticastTop:
		s.writeCells(id, s.missing(id, want, sw.MulticastBlocks()), report, func() {
			if sw.Info.MulticastFDBTop != 0 && !s.hasDeclined(s.fabric.Port0(id), noMulticastTopField, 0) {
				s.setMulticastTop(id, 0, func() {})
			}
		})
	case !s.fabric.HasMulticastTop(id) || blocks == 0 || s.fabric.ForwardingBlocks(id) > 0 && top <= sw.Info.MulticastFDBTop:
		s.writeCells(id, s.missing(id, want, blocks), report, func() {})
	default:
		// A switch that keeps nothing above its top gets those cells again afterwards.
		s.writeCells(id, s.missing(id, want, blocks), func(fabric.MulticastCell, error) {}, func() {
			s.setMulticastTop(id, top, func() { s.grow(id, want) })
		})
	}
}

func (s *multicastStep) missing(id fabric.SwitchID, want fabric.MFT, blocks uint16) []cellWrite {
	held := s.fabric.Switches[id].Multicast
	var writes []cellWrite
	for cell := range held.Cells(blocks) {
		old, wanted := held.Cell(cell), want.CellOrEmpty(cell)
		if old != wanted && len(s.stuck) > 0 {
			wanted = s.holdBack(id, cell, *wanted)
		}
		if old != wanted && (old == nil || *old != *wanted) {
			writes = append(writes, cellWrite{cell, wanted})
		}
	}
	return writes
}

// holdBack is wanted, less the new cables of the trees that are stuck.
func (s *multicastStep) holdBack(id fabric.SwitchID, cell fabric.MulticastCell, wanted mad.MulticastBlock) *mad.MulticastBlock {
	held, interSwitchPorts := s.fabric.Switches[id].Multicast.CellOrEmpty(cell), s.interSwitchPorts(id, cell)
	for i := range wanted {
		if s.stuck[cell.FirstMLID()+ib.LID(i)] {
			wanted[i] &= held[i] | ^interSwitchPorts
		}
	}
	return &wanted
}

// writeCells calls done when all of the writes have finished, well or not.
func (s *multicastStep) writeCells(id fabric.SwitchID, writes []cellWrite, failed func(fabric.MulticastCell, error), done func()) {
	left := len(writes)
	if left == 0 {
		done()
		return
	}
	table, route := &s.fabric.Switches[id].Multicast, s.fabric.Switches[id].Route
	smp.Stream(writes, func(w cellWrite, next func()) {
		answer := *w.content
		s.client.Set(route, w.cell.Modifier(), &answer, func(err error) {
			if err == nil && answer == *w.content {
				table.Record(w.cell, w.content)
			} else {
				if !smp.Refused(err) {
					table.Forget(w.cell, w.content)
				}
				failed(w.cell, cmp.Or(err, errNotKept))
			}
			if left--; left == 0 {
				done()
			}
			next()
		})
	})
}

// reportCell takes a switch that refuses its MFT, and holds no tree, for one that has no MFT.
func (s *multicastStep) reportCell(id fabric.SwitchID, err error) {
	sw := &s.fabric.Switches[id]
	if !smp.Refused(err) || !sw.Multicast.SeemsEmpty() {
		s.faults.Add(fault.SetFailed, "cannot write the multicast table of %s: %v", s.fabric.Node(sw.Node).Name(), err)
		return
	}
	s.withoutMFT[s.fabric.NameOf(s.fabric.Port0(id))], s.Outdated = true, true
}

// markMulticastRefusals tells a new model what switches have refused before.
func (r *Round) markMulticastRefusals() {
	if !r.Scope.IsEverything() && len(r.withoutMFT) == 0 {
		// The switches are those that an earlier round has marked.
		return
	}
	for i := range r.fabric.Switches {
		id, sw := fabric.SwitchID(i), &r.fabric.Switches[i]
		port0 := r.fabric.Port0(id)
		if sw.Info.TopLID() == 0 {
			delete(r.withoutMFT, r.fabric.NameOf(port0))
		}
		if sw.RefusesMFT = r.withoutMFT[r.fabric.NameOf(port0)]; sw.RefusesMFT {
			sw.Multicast = fabric.MFT{}
			r.faults.Add(fault.ValueNotKept, "%s refuses its MFT, so multicast goes round it and does not reach its hosts, until it reboots",
				r.fabric.Node(sw.Node).Name())
		}
		if r.hasDeclined(port0, multicastTopField, 0) {
			r.fabric.DropMulticastTop(id)
		}
	}
}
