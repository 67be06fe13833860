package dryrun

import (
	"slices"

	"weft/internal/cli/offline"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// noteUnseen says where the copy is not the fabric.
func (r *run) noteUnseen(nodes []sim.NodeState) {
	var silent, unanswered, hidden, locked []offline.Device
	for i := range r.fabric.Devices {
		d := &r.fabric.Devices[i]
		for number := range d.Peers {
			info, known := d.PortInfo(ib.PortNum(number))
			isEnd := known && d.Agent(ib.PortNum(number)) == ib.PortNum(number)
			switch {
			case isEnd && info.HidesKey():
				hidden = append(hidden, r.place(&nodes[i], number))
			case isEnd && info.MKey != 0:
				locked = append(locked, r.place(&nodes[i], number))
			}
		}
		for q, answer := range d.Answers {
			if answer.Silent && q.Class == mad.ClassSMP && q.Attr != mad.AttrSMInfo {
				unanswered = append(unanswered, r.place(&nodes[i], 0))
				break
			}
		}
	}
	for _, at := range r.fabric.SilentPorts() {
		silent = append(silent, r.place(&nodes[at.Device], int(at.Port)))
	}
	r.unseenAt(silent, "whatever is behind %s, where nothing answers, as when it has an M_Key that is not known", "port")
	r.unseenAt(unanswered, "what %s did not answer, and is taken never to", "device")
	if r.restoring().HiddenIsZero {
		r.unseenAt(hidden, "whether %s hide an M_Key or have none, which only a Set shows; they are taken to have none", "port")
	} else {
		r.unseenAt(hidden, "whether %s hide an M_Key or have none, which only a Set shows; they are taken to be locked", "port")
	}
	if r.Snapshot != nil {
		r.unseenAt(locked, "the M_Keys of %s, as a snapshot has none; they are taken to be the stored ones, or else m_key", "port")
	}
	if r.fabric.Anonymised {
		r.unseen("which ports the GUIDs and names in the options, the policy files and the state folder mean, as the snapshot is anonymised")
	}
	if slices.ContainsFunc(nodes, func(node sim.NodeState) bool { return node.Adaptive }) {
		r.unseen("what adaptive routing gains now: the scores before are those of the static ports")
	}
	if r.Config.Congestion.On {
		r.unseen("the present congestion settings, which weft would replace with those of the options")
	}
	r.unseen("how firmware takes the Sets: the simulator stands in for it")
}

// unseenAt puts a count of the places into the format, and names the first.
func (r *run) unseenAt(places []offline.Device, format, noun string) {
	if len(places) > 0 {
		r.unseen(format+"; the first is %v", offline.Count(len(places), noun), places[0])
	}
}
