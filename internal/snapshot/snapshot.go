// Package snapshot is the file that holds what a fabric's devices answered. It knows
// wire formats and nothing of managing, so the simulator may read it. docs/watch.md has the format.
package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Snapshot is a fabric as it answered at one time.
type Snapshot struct {
	Taken time.Time
	// By is the version of the weft that took it.
	By         string
	Anonymised bool
	// Devices are in the order in which they were met. The first is the one that it was taken on, by LocalPort.
	Devices   []Device
	LocalPort ib.PortNum
}

// Device is one switch, adapter or router. Several may have one GUID.
type Device struct {
	Type ib.NodeType
	// Peers is indexed by port number, from 0 to the highest. A port that is up has none if nothing answered behind it.
	Peers   []Place
	Answers map[Question]Answer
}

// Place is a port of a device. As a peer, the zero Place is none.
type Place struct {
	Device int
	Port   ib.PortNum
}

// NewDevice has no cables and no answers yet.
func NewDevice(kind ib.NodeType, ports ib.PortNum) Device {
	return Device{Type: kind, Peers: make([]Place, int(ports)+1), Answers: map[Question]Answer{}}
}

// IsSwitch tells a device that has one agent from one that has an agent on each port.
func (d *Device) IsSwitch() bool { return d.Type == ib.Switch }

// Agent is the port that answers for another: port 0 on a switch, and elsewhere the port itself.
func (d *Device) Agent(port ib.PortNum) ib.PortNum {
	if d.IsSwitch() {
		return 0
	}
	return port
}

// Questions lists those that were asked, in the order of the file.
func (d *Device) Questions() []Question {
	return slices.SortedFunc(maps.Keys(d.Answers), Question.Compare)
}

// Get fills attr from an SMP of a port's agent, and reports whether there was a good answer.
func (d *Device) Get(port ib.PortNum, modifier uint32, attr mad.Attribute) bool {
	answer, found := d.Answers[SMP(d.Agent(port), attr.ID(), modifier)]
	return found && answer.Decode(attr)
}

// PortInfo is a port's, with its extended speeds if it would tell them.
func (d *Device) PortInfo(port ib.PortNum) (info mad.PortInfo, found bool) {
	found = d.Get(port, mad.ExtendedSpeedsModifier|uint32(port), &info) || d.Get(port, uint32(port), &info)
	return info, found
}

// NodeInfo is as a port's agent gave it. It is zero for a port of an adapter that was not reached.
func (d *Device) NodeInfo(port ib.PortNum) (info mad.NodeInfo, found bool) {
	found = d.Get(port, 0, &info)
	return info, found
}

// Agents lists the ports whose agents were reached.
func (d *Device) Agents() (ports []ib.PortNum) {
	if d.IsSwitch() {
		return []ib.PortNum{0}
	}
	for port := 1; port < len(d.Peers); port++ {
		if _, found := d.NodeInfo(ib.PortNum(port)); found {
			ports = append(ports, ib.PortNum(port))
		}
	}
	return ports
}

// Identity is the NodeInfo and description of the device's first agent.
func (d *Device) Identity() (info mad.NodeInfo, description mad.NodeDescription) {
	if agents := d.Agents(); len(agents) > 0 {
		d.Get(agents[0], 0, &info)
		d.Get(agents[0], 0, &description)
	}
	return info, description
}

// Manager is the SMInfo of a port, if a manager answered there.
func (d *Device) Manager(port ib.PortNum) (info mad.SMInfo, found bool) {
	found = d.Get(port, 0, &info)
	return info, found
}

// Find is the first port that has a GUID, or for zero the one that the snapshot was taken on.
func (s *Snapshot) Find(guid ib.GUID) (Place, bool) {
	if guid == 0 {
		return Place{Port: s.LocalPort}, true
	}
	for i := range s.Devices {
		for _, port := range s.Devices[i].Agents() {
			if info, _ := s.Devices[i].NodeInfo(port); info.PortGUID == guid {
				return Place{i, port}, true
			}
		}
	}
	return Place{}, false
}

// Count is how many answers there are, and how many questions had none.
func (s *Snapshot) Count() (answers, silences int) {
	for i := range s.Devices {
		for _, answer := range s.Devices[i].Answers {
			if answer.Silent {
				silences++
			} else {
				answers++
			}
		}
	}
	return answers, silences
}

// SilentPorts have a link behind which nothing answered.
func (s *Snapshot) SilentPorts() (ports []Place) {
	for i := range s.Devices {
		for number, peer := range s.Devices[i].Peers {
			if info, _ := s.Devices[i].PortInfo(ib.PortNum(number)); number != 0 && peer.Port == 0 && info.IsUp() {
				ports = append(ports, Place{i, ib.PortNum(number)})
			}
		}
	}
	return ports
}

// Compare orders questions as the file does.
func (q Question) Compare(other Question) int {
	return cmp.Or(cmp.Compare(q.Agent, other.Agent), cmp.Compare(q.Class, other.Class), cmp.Compare(q.Attr, other.Attr),
		cmp.Compare(q.Modifier, other.Modifier), cmp.Compare(q.Data, other.Data))
}
