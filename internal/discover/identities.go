package discover

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
)

// maxHomes is twice the ports that a subnet has LIDs for.
const maxHomes = 2 * 49_151

// Identities is what discoveries remember, to tell a device from a copy of its GUID. The zero value knows nothing.
type Identities struct {
	// IsCopy reports whether a claim is known to be a copy. It may be nil.
	IsCopy func(intent.Copy) bool
	// LIDs are those that the port GUIDs were last given.
	LIDs map[ib.GUID]ib.LIDRange

	// homes says, by port GUID, where each was last in service.
	homes map[ib.GUID]home
	// vacated has the ports that a GUID has moved from, until another is in service there.
	vacated map[intent.Place]ib.GUID
	// last and before are the copies that the last two discoveries have proved.
	last, before []intent.Copy
	leftOut      map[intent.Place]bool
}

// home is a node, and for any but a switch the port that it is cabled to.
type home struct {
	node ib.GUID
	at   intent.Place
}

// Learn notes where the ports of a scope are in service.
func (m *Identities) Learn(f *fabric.Fabric, scope fabric.Scope) {
	if m.homes == nil || len(m.homes) > maxHomes {
		m.homes, m.vacated, scope = map[ib.GUID]home{}, map[intent.Place]ib.GUID{}, fabric.Everything
	}
	for id, p := range f.PortsIn(scope) {
		if !p.IsEnd || !f.InUse(id) {
			continue
		}
		h := home{node: f.NodeOf(id).Info.NodeGUID}
		if p.Peer != fabric.NoPort {
			h.at = intent.Place{Node: f.NodeOf(p.Peer).Info.NodeGUID, Port: f.Port(p.Peer).Num}
		}
		// One that is back where it was has been proved not to have moved.
		if was, known := m.homes[p.GUID]; known && was.at != h.at && m.vacated[h.at] != p.GUID {
			m.vacated[was.at] = p.GUID
		}
		m.homes[p.GUID] = h
		delete(m.vacated, h.at)
	}
}

// Confirmed is the copies that both of the last two discoveries saw. One alone also sees a cable that is being moved at both of its places.
func (m *Identities) Confirmed() []intent.Copy {
	return slices.DeleteFunc(slices.Clone(m.last), func(c intent.Copy) bool { return !slices.Contains(m.before, c) })
}

// LeftOut has the ports behind which the last discovery left a device out for its GUID. Nobody may change it.
func (m *Identities) LeftOut() map[intent.Place]bool { return m.leftOut }

// note takes what a discovery found.
func (m *Identities) note(s *survey) { m.before, m.last, m.leftOut = m.last, s.copies, s.leftOut }

// staysOut reports whether the device behind a port is a known copy.
func (m *Identities) staysOut(behind *port, info *mad.NodeInfo) bool {
	at := behind.place()
	return m.IsCopy != nil && (m.IsCopy(intent.Copy{At: at, GUID: info.PortGUID}) || m.IsCopy(intent.Copy{At: at, GUID: info.NodeGUID}))
}

func (p *port) place() intent.Place {
	return intent.Place{Node: p.device.node.Info.NodeGUID, Port: p.num}
}

// copyError is the trouble of a port behind which a known copy has answered.
type copyError struct{ claim *device }

func (copyError) Error() string { return "it has copied a GUID" }
