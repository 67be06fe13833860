package apply

import (
	"context"
	"fmt"
	"slices"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/smp"
)

// switchesAtOnce fills the window. A switch may lose routes from its first block to its last, and more at once would only stretch that time.
const switchesAtOnce = 32

// EndAdaptive makes each switch that may route adaptively forward by its LFT, with the routes that
// it has now. One whose routes are not known has to wait until Routes has given it some.
// It returns the switches that it has finished with, and those of them on which adaptive routing was on and is off.
func (r *Round) EndAdaptive(ctx context.Context) (finished, turnedOff []fabric.SwitchID, err error) {
	var due []fabric.SwitchID
	for id := range r.fabric.Switches {
		if sw := &r.fabric.Switches[id]; sw.Adaptive.IsDue() && sw.LFT.Blocks() > 0 && len(sw.LFT.Unknown()) == 0 {
			due = append(due, fabric.SwitchID(id))
		}
	}
	for batch := range slices.Chunk(due, switchesAtOnce) {
		ends := make([]adaptiveEnd, len(batch))
		for i, id := range batch {
			sw := &r.fabric.Switches[id]
			ends[i] = adaptiveEnd{Round: r, Switch: sw, id: id, route: r.fabric.Switches[id].Route, wasOn: sw.Adaptive.State == fabric.AdaptiveOn}
			ends[i].writeLFT()
		}
		if err := r.client.Wait(ctx); err != nil {
			return nil, nil, err
		}
		for _, end := range ends {
			if !end.Adaptive.IsDue() {
				finished = append(finished, end.id)
			}
			if end.wasOn && end.Adaptive.State == fabric.AdaptiveOff {
				turnedOff = append(turnedOff, end.id)
			}
		}
	}
	return finished, turnedOff, nil
}

// adaptiveEnd takes one switch round a cycle, with no pause: write the whole LFT, ask what is still on,
// and turn one such thing off. A manager that dies on the way leaves what the next one finds by the same questions.
type adaptiveEnd struct {
	*Round
	*fabric.Switch
	id    fabric.SwitchID
	route mad.Route
	wasOn bool
	// infoSets and modeSets count the Sets of ARInfo and of PrivateLFTInfo.
	infoSets, modeSets int
}

// writeLFT stops at silence only: while groups are in use, a refusal or a wrong answer says nothing of what follows.
func (e *adaptiveEnd) writeLFT() {
	smp.Each(e.LFT.AllBlocks(), func(b fabric.Block, done func(error)) { e.writeBlock(e.id, &e.LFT, b, attempts, done) }, func(err error) {
		switch {
		case err != nil:
			e.putOff(err)
		case e.Adaptive.State == fabric.AdaptiveUnknown:
			e.Adaptive.Failure = "it does not answer the vendor's attributes"
		default:
			discover.AskAdaptive(e.client, e.route, &e.Adaptive.Caps, e.judge)
		}
	})
}

// putOff leaves the switch due, so that the next sweep starts over.
func (e *adaptiveEnd) putOff(err error) {
	e.faults.Add(fault.SetFailed, "cannot turn adaptive routing off on %s: %v", e.fabric.Node(e.Node).Name(), err)
}

func (e *adaptiveEnd) judge(now *discover.AdaptiveSettings, err error) {
	switch {
	case discover.IsSilence(err):
		e.putOff(err)
	case err != nil:
		e.Adaptive.State, e.Adaptive.Failure = fabric.AdaptiveUnknown, fmt.Sprintf("its settings cannot be read back (%v)", err)
	case now.IsOff():
		e.readBack()
	case !e.Adaptive.Checked:
		e.Adaptive.Failure = "its AR table does not read as weft expects, so weft writes no vendor attribute to it"
	case now.Info.UsesARTable():
		now.Info.TurnOff()
		e.set("ARInfo", &now.Info, &e.infoSets)
	default:
		// The maps go first, as nothing would show afterwards that they were the private LFTs'.
		e.flattenSLToVL(func() {
			now.Private.Mode = 0
			e.set("PrivateLFTInfo", &now.Private, &e.modeSets)
		})
	}
}

// set goes on after silence, since the Set may have worked.
func (e *adaptiveEnd) set(name string, attr mad.Attribute, count *int) {
	if *count++; *count > attempts {
		e.Adaptive.Failure = "a Set of " + name + " has no effect"
		return
	}
	e.client.Set(e.route, 0, attr, func(err error) {
		if smp.Refused(err) {
			e.Adaptive.Failure = fmt.Sprintf("it refuses a Set of %s (%v)", name, err)
			return
		}
		e.writeLFT()
	})
}

// flattenSLToVL maps every SL to VL 0, which every link has. QoS, if it is on, writes its own maps later.
func (e *adaptiveEnd) flattenSLToVL(then func()) {
	var modifiers []uint32
	for _, out := range e.fabric.PortsOf(e.Node) {
		out.VLTables = nil
		for in := 0; out.Num != 0 && in <= int(e.fabric.Node(e.Node).Info.NumPorts); in++ {
			modifiers = append(modifiers, uint32(in)<<8|uint32(out.Num))
		}
	}
	flat := func() mad.Attribute { return new(mad.SLToVL) }
	smp.Each(modifiers, func(modifier uint32, done func(error)) {
		// A switch that refuses a map has none to leave behind.
		e.writeInTurn(e.route, []write{{modifier: modifier, attr: flat, excuse: func() {}}}, attempts, done)
	}, func(err error) {
		if err != nil {
			e.putOff(err)
			return
		}
		then()
	})
}

// readBack leaves a block that is wrong to Routes, which writes it once more and reports a switch that does not keep it.
func (e *adaptiveEnd) readBack() {
	e.Adaptive.State, e.Adaptive.Groups = fabric.AdaptiveOff, nil
	smp.Stream(e.LFT.AllBlocks(), func(b fabric.Block, next func()) {
		block := new(mad.LinearBlock)
		e.client.Get(e.route, uint32(b), block, func(err error) {
			if err != nil || !e.LFT.Matches(b, block) {
				e.LFT.Forget(b)
			}
			next()
		})
	})
}
