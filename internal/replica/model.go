package replica

import (
	"encoding/binary"
	"errors"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// A fabric's section has two parts for each switch: its LFT, and its ports with those of its hosts. Each is a row of these records.
// It has what the SA answers from, and no M_Key.
const nodeRecord, portRecord, lftRecord = 'N', 'P', 'L'

// The flags of a port's record.
const (
	isEnd = 1 << iota
	isReady
	isFDR10
	hasPKeys
	hasSLToVL
)

// Model makes the sections of one snapshot after another, at the cost of what has changed. The zero value is ready.
type Model struct {
	last     *fabric.Snapshot
	switches map[ib.GUID]switchParts
}

type switchParts struct {
	ports, lft Part
	info       mad.SwitchInfo
	entries    []ib.PortNum
}

// Section leaves out an LFT that is not known in full.
func (m *Model) Section(s *fabric.Snapshot) *Section {
	changed := map[fabric.NodeID]bool{}
	for _, p := range s.PortsIn(s.ChangedSince(m.last)) {
		changed[p.Node] = true
	}
	var parts []Part
	next := make(map[ib.GUID]switchParts, len(s.Switches))
	for i := range s.Switches {
		sw := &s.Switches[i]
		guid := s.Node(sw.Node).Info.NodeGUID
		held, known := m.switches[guid]
		if !known || changed[sw.Node] || held.info != sw.Info {
			held.ports, held.info = NewPart(formatSwitch(s, sw)), sw.Info
		}
		if parts = append(parts, held.ports); len(sw.LFT.Entries) > 0 && len(sw.LFT.Unknown()) == 0 {
			if len(held.entries) != len(sw.LFT.Entries) || &held.entries[0] != &sw.LFT.Entries[0] {
				held.lft, held.entries = NewPart(appendLFT(nil, guid, sw.LFT.Entries)), sw.LFT.Entries
			}
			parts = append(parts, held.lft)
		}
		next[guid] = held
	}
	m.last, m.switches = s, next
	return NewSection(parts)
}

func appendLFT(to []byte, guid ib.GUID, entries []ib.PortNum) []byte {
	to = binary.BigEndian.AppendUint64(append(slices.Grow(to, 9+len(entries)), lftRecord), uint64(guid))
	for _, port := range entries {
		to = append(to, byte(port))
	}
	return to
}

func appendFormat(to []byte, f mad.Format) []byte {
	to = append(to, make([]byte, mad.SizeOf(f))...)
	mad.Encode(f, to[len(to)-mad.SizeOf(f):])
	return to
}

func formatSwitch(s *fabric.Snapshot, sw *fabric.Switch) (to []byte) {
	appendNode := func(node *fabric.Node) {
		to = appendFormat(appendFormat(append(to, nodeRecord), &node.Info), &node.Description)
	}
	appendNode(s.Node(sw.Node))
	to = appendFormat(to, &sw.Info)
	for id := range s.PortsOf(sw.Node) {
		to = appendPort(to, s, id)
	}
	for id, p := range s.PortsOf(sw.Node) {
		if s.FacesHost(id) {
			appendNode(s.NodeOf(p.Peer))
			to = appendPort(to, s, p.Peer)
		}
	}
	return to
}

func appendPort(to []byte, s *fabric.Snapshot, id fabric.PortID) []byte {
	p, info := s.Port(id), s.Port(id).Info
	var peer ib.NodePort
	if p.Peer != fabric.NoPort {
		peer = s.NameOf(p.Peer)
	}
	var flags byte
	for bit, set := range [...]bool{p.IsEnd, s.Ready(id), p.FDR10.Active, p.PKeys != nil, p.VLTables != nil && p.VLTables.HasSLToVL} {
		if set {
			flags |= 1 << bit
		}
	}
	to = binary.BigEndian.AppendUint64(append(to, portRecord, byte(p.Num), flags), uint64(p.GUID))
	to = append(binary.BigEndian.AppendUint64(to, uint64(peer.Node)), byte(peer.Port))
	info.MKey = 0
	keys := p.PKeys
	for len(keys) > 0 && !keys[len(keys)-1].IsValid() {
		keys = keys[:len(keys)-1]
	}
	to = binary.BigEndian.AppendUint16(appendFormat(to, &info), uint16(len(keys)))
	for _, key := range keys {
		to = binary.BigEndian.AppendUint16(to, uint16(key))
	}
	if flags&hasSLToVL != 0 {
		to = appendFormat(appendFormat(to, &p.VLTables.SLToVL), &p.VLTables.FromPort0)
	}
	return to
}

var errBadModel = errors.New("the copy of the fabric makes no sense")

// modelReader builds a fabric of records.
type modelReader struct {
	*fabric.InForce
	// rest is what is left of a part, and short says that it has ended too soon.
	rest  []byte
	short bool
	peers map[fabric.PortID]ib.NodePort
	// tables holds each distinct set of maps once.
	tables map[[2]mad.SLToVL]*fabric.VLTables
}

// ReadModel is the fabric in a section, as the manager on another port would have it.
func ReadModel(section *Section, local ib.GUID) (*fabric.InForce, error) {
	r := &modelReader{InForce: fabric.NewInForce(fabric.New()), peers: map[fabric.PortID]ib.NodePort{}, tables: map[[2]mad.SLToVL]*fabric.VLTables{}}
	if err := section.Each(r.readPart); err != nil {
		return nil, err
	}
	r.Local = fabric.NoPort
	for id, p := range r.AllPorts() {
		if far := r.FindPort(r.peers[id].Node, r.peers[id].Port); far != fabric.NoPort && far != id && p.Num != 0 && r.Port(far).Num != 0 && r.peers[far] == r.NameOf(id) {
			p.Peer = far
		}
		if p.IsEnd && p.GUID == local {
			r.Local = id
		}
	}
	if r.Local == fabric.NoPort {
		return nil, errors.New("the copy of the fabric lacks this manager's port")
	}
	if slices.Contains(r.Reach(nil), false) {
		return nil, errBadModel
	}
	r.MarkClashingLIDs()
	return r.InForce, nil
}

func (r *modelReader) take(n int) []byte {
	if r.short = r.short || len(r.rest) < n; r.short {
		return make([]byte, n)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// decode cannot fail, as take gives as much as it is asked for.
func (r *modelReader) decode(f mad.Format) { _ = mad.Decode(f, r.take(mad.SizeOf(f))) }

func (r *modelReader) guid() ib.GUID { return ib.GUID(binary.BigEndian.Uint64(r.take(8))) }

func (r *modelReader) readPart(content []byte) error {
	var node *fabric.Node
	for r.rest = content; len(r.rest) > 0; {
		ok := false
		switch kind := r.take(1)[0]; {
		case kind == nodeRecord:
			node, ok = r.readNode()
		case kind == portRecord && node != nil:
			ok = r.readPort(node)
		case kind == lftRecord:
			ok = r.readLFT()
		}
		if !ok || r.short {
			return errBadModel
		}
	}
	return nil
}

func (r *modelReader) readNode() (*fabric.Node, bool) {
	var node fabric.Node
	var info mad.SwitchInfo
	r.decode(&node.Info)
	if r.decode(&node.Description); node.Info.Type == ib.Switch {
		r.decode(&info)
	}
	// No subnet has so many: there are fewer LIDs.
	if !node.Info.Type.IsValid() || node.Info.NumPorts > ib.MaxPortNum || r.NodeIDs() > int(ib.MaxUnicastLID) || r.PortIDs() > 1<<20 {
		return nil, false
	}
	// Out of order, each switch would move all the others.
	if last := len(r.Switches) - 1; node.Info.Type == ib.Switch && last >= 0 && node.Info.NodeGUID <= r.Node(r.Switches[last].Node).Info.NodeGUID {
		return nil, false
	}
	held := r.Node(r.Add(node, &info))
	return held, held.Info.Type == node.Info.Type && held.Info.NumPorts == node.Info.NumPorts
}

func (r *modelReader) readPort(node *fabric.Node) bool {
	head := r.take(2)
	num, flags := ib.PortNum(head[0]), head[1]
	if num > node.Info.NumPorts || (flags&isEnd != 0) != ((num == 0) == (node.Info.Type == ib.Switch)) {
		return false
	}
	id := node.Port0 + fabric.PortID(num)
	if _, repeated := r.peers[id]; repeated {
		return false
	}
	p := r.Port(id)
	p.IsEnd, p.FDR10.Active, p.GUID = flags&isEnd != 0, flags&isFDR10 != 0, r.guid()
	r.SetReady(id, flags&isReady != 0)
	r.peers[id] = ib.NodePort{Node: r.guid(), Port: ib.PortNum(r.take(1)[0])}
	r.decode(&p.Info)
	keys := make([]ib.PKey, binary.BigEndian.Uint16(r.take(2)))
	for i := range keys {
		keys[i] = ib.PKey(binary.BigEndian.Uint16(r.take(2)))
	}
	if flags&hasPKeys != 0 {
		p.PKeys = keys
	}
	if flags&hasSLToVL != 0 {
		var maps [2]mad.SLToVL
		r.decode(&maps[0])
		if r.decode(&maps[1]); r.tables[maps] == nil {
			r.tables[maps] = &fabric.VLTables{HasSLToVL: true, SLToVL: maps[0], FromPort0: maps[1]}
		}
		p.VLTables = r.tables[maps]
	}
	return true
}

func (r *modelReader) readLFT() bool {
	node, found := r.FindNode(r.guid())
	if !found || r.Node(node).Switch == fabric.NoSwitch || len(r.rest) > int(ib.MaxUnicastLID)+1 {
		return false
	}
	lft := fabric.LFT{Entries: make([]ib.PortNum, len(r.rest))}
	for lid, port := range r.take(len(r.rest)) {
		lft.Entries[lid] = ib.PortNum(port)
	}
	for b := range lft.Blocks() {
		lft.Confirm(b)
	}
	r.Switches[r.Node(node).Switch].LFT = lft
	return true
}
