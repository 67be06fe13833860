package record

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
)

// A switch has an SL2VL map for each pair of ports, which would be nine tenths of a snapshot. Only a
// few routing engines make them depend on the input, so all are read only where a sample shows that.

func mapModifier(in, out ib.PortNum) uint32 { return uint32(in)<<8 | uint32(out) }

// sampleMaps asks each output for its maps from port 0, from the next port that faces a switch, from the
// one of those that is half way round, and from the next that faces anything else.
func (l *list) sampleMaps() {
	ports := l.upPorts()
	for i, out := range ports {
		if agent, _ := l.PortInfo(l.Agent(out)); !agent.CapMask.Has(mad.CapSLMapping) {
			continue
		}
		if !l.IsSwitch() {
			l.add(out, mad.AttrSLToVL, 0)
			continue
		}
		if info := new(mad.SwitchInfo); out == 0 && (!l.Get(0, 0, info) || !info.EnhancedPort0) {
			continue
		}
		var switches, others []ib.PortNum
		for _, in := range slices.Concat(ports[i+1:], ports[:i]) {
			if l.facesSwitch[in] {
				switches = append(switches, in)
			} else if in != 0 {
				others = append(others, in)
			}
		}
		inputs := slices.Concat([]ib.PortNum{0}, others[:min(len(others), 1)])
		if len(switches) > 0 {
			inputs = append(inputs, switches[0], switches[len(switches)/2])
		}
		slices.Sort(inputs)
		for _, in := range slices.Compact(inputs) {
			l.add(0, mad.AttrSLToVL, mapModifier(in, out))
		}
	}
}

func (l *list) remainingMaps() {
	if !l.IsSwitch() {
		return
	}
	ports, outputs, differ := l.upPorts(), map[ib.PortNum]snapshot.Answer{}, false
	for _, out := range ports {
		for _, in := range ports {
			answer, asked := l.Answers[snapshot.SMP(0, mad.AttrSLToVL, mapModifier(in, out))]
			// Nothing leaves by the port that it came in by, and managers treat what port 0 sends apart.
			if !asked || !answer.IsGood() || in == out || in == 0 {
				continue
			}
			first, seen := outputs[out]
			outputs[out], differ = answer, differ || seen && first != answer
		}
	}
	for _, out := range ports {
		if _, hasMaps := outputs[out]; differ && hasMaps {
			for _, in := range ports {
				l.add(0, mad.AttrSLToVL, mapModifier(in, out))
			}
		}
	}
}
