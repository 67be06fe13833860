package sa_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// walked is the trip that a Walk makes, from the ports themselves.
func walked(s *fabric.Snapshot, source, target fabric.PortID) fabric.Trip {
	trip := fabric.Trip{Limits: fabric.Limits{MTU: s.Port(source).MTUCap(), Rate: s.Rate(source)}}
	trip.Narrow(fabric.Limits{MTU: s.Port(target).MTUCap(), Rate: s.Rate(target)})
	trip.Arrives = s.Walk(source, target, s.Port(target).Info.LID, func(out fabric.PortID) {
		trip.Narrow(s.PortLimits(out))
		trip.Narrow(s.PortLimits(s.Port(out).Peer))
		if lanes := s.Port(out).VLTables; lanes != nil {
			trip.Dropped |= 1 << slices.Index(lanes.SLToVL[:], 15)
		}
		trip.Links++
	})
	return trip
}

// damage makes loops, dead ends, unknown blocks, and links that are down, slow, or drop a level.
func damage(f *fabric.InForce, random *rand.Rand) {
	for range 8 {
		table := &f.Switches[random.IntN(len(f.Switches))].LFT
		table.Entries = slices.Clone(table.Entries)
		table.Entries[random.IntN(len(table.Entries))] = ib.PortNum(random.IntN(6))
		id := fabric.PortID(random.IntN(f.PortIDs()))
		switch p := f.Port(id); random.IntN(8) {
		case 0:
			table.Forget(0)
		case 1:
			f.SetReady(id, false)
		case 2:
			p.Info.State = ib.StateDown
		case 3:
			p.Info.NeighborMTU = ib.MTU512
		case 4:
			p.Info.WidthActive = 1
		default:
			if !p.IsEnd {
				p.VLTables = &fabric.VLTables{HasSLToVL: true}
				p.VLTables.SLToVL[random.IntN(16)] = 15
			}
		}
	}
}

func TestARoundTripSumsUpTwoWalks(t *testing.T) {
	sound, random := newSubnet(t, setup{shape: "fattree:3x4"}), rand.New(rand.NewPCG(1, 0))
	for range 100 {
		f := sound.Clone()
		damage(f, random)
		s := fabric.NewSnapshot(f)
		check := func(got fabric.Trip, from, to fabric.PortID) {
			if want := walked(s, from, to); got.Arrives != want.Arrives || got.Arrives && got != want {
				t.Fatalf("from %s to %s: got %+v, want %+v", s.PortName(from), s.PortName(to), got, want)
			}
		}
		damage(f, random)
		s = s.Next(f, fabric.Scope{})
		for _, a := range s.Ends {
			for _, b := range s.Ends {
				there, back := s.RoundTrip(a, b, s.LIDs(a).Base, s.LIDs(b).Base)
				check(there, a, b)
				check(back, b, a)
			}
		}
	}
}
