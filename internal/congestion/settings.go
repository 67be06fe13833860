package congestion

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// setting is one Set that a device is to get.
type setting struct {
	name     string
	attr     mad.AttrID
	modifier uint32
	// data is the encoded attribute, shared by all the devices that have taken it.
	data string
	// keptIn reports whether the answer of a device with that many ports shows what the Set selected.
	keptIn func(answer []byte, ports ib.PortNum) bool
}

// slot is the part of a device that a setting fills.
type slot struct {
	attr     mad.AttrID
	modifier uint32
}

func (s *setting) slot() slot { return slot{s.attr, s.modifier} }

func newSetting(name string, value mad.Attribute, modifier int, keptIn func([]byte, ib.PortNum) bool) setting {
	return setting{name, value.ID(), uint32(modifier), string(mad.Marshal(value)), keptIn}
}

// settings has what each type of node gets, in order.
func (r *Rules) settings() map[ib.NodeType][]setting {
	// Linux's qib driver puts an adapter's setting into force when it gets the table, so that comes second.
	adapter := []setting{newSetting("CACongestionSetting", &r.Adapter, 0, r.adapterKeptIn)}
	delays := r.Delays
	if len(delays) <= 1 {
		// As in OpenSM, a limit of 0 stands for no table, and comes with no delay.
		delays = []mad.Delay{{}}
	}
	for first := 0; first < len(delays); first += mad.CongestionBlockSize {
		block := &mad.CongestionBlock{Limit: uint16(len(delays) - 1)}
		used := copy(block.Delays[:], delays[first:])
		adapter = append(adapter, newSetting("CongestionControlTable", block, first/mad.CongestionBlockSize, func(answer []byte, _ ib.PortNum) bool {
			var got mad.CongestionBlock
			err := mad.Decode(&got, answer)
			clear(got.Delays[used:])
			return err == nil && got.Limit == block.Limit && got.Delays == block.Delays
		}))
	}
	return map[ib.NodeType][]setting{
		ib.Switch:  {newSetting("SwitchCongestionSetting", &r.Switch, 0, r.switchKeptIn)},
		ib.Adapter: adapter,
	}
}

func (r *Rules) switchKeptIn(answer []byte, ports ib.PortNum) bool {
	var got mad.SwitchCongestion
	if mad.Decode(&got, answer) != nil {
		return false
	}
	want := &r.Switch
	kept := func(selector uint32, same bool) bool { return same || want.ControlMap&selector == 0 }
	return kept(mad.SelectVictims, samePorts(&got.Victims, &want.Victims, ports)) &&
		kept(mad.SelectStarved, samePorts(&got.Starved, &want.Starved, ports)) &&
		kept(mad.SelectThreshold, got.Threshold == want.Threshold && got.PacketSize == want.PacketSize) &&
		kept(mad.SelectStarvation, got.StarvationThreshold == want.StarvationThreshold && got.StarvationDelay == want.StarvationDelay) &&
		kept(mad.SelectMarkingRate, got.MarkingRate == want.MarkingRate)
}

// samePorts looks at connectors only: one mask serves switches of every size, with or without an enhanced port 0.
func samePorts(a, b *mad.PortSet, ports ib.PortNum) bool {
	for below := range ports {
		if a.Has(below+1) != b.Has(below+1) {
			return false
		}
	}
	return true
}

func (r *Rules) adapterKeptIn(answer []byte, _ ib.PortNum) bool {
	var got mad.AdapterCongestion
	if mad.Decode(&got, answer) != nil {
		return false
	}
	for level, want := range r.Adapter.Levels {
		if r.Adapter.ControlMap>>level&1 != 0 && got.Levels[level] != want {
			return false
		}
	}
	return got.PortControl == r.Adapter.PortControl
}
