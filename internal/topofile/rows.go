package topofile

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"weft/internal/ib"
)

// row is a line of ibnetdiscover -p, iblinkinfo or opensm-subnet.lst, which list ports and not nodes.
type row struct {
	line        int
	near, far   connector
	description string
	// farDescription is not kept from ibnetdiscover.
	farDescription string
	can            abilities
}

// connector is one side of a row. The far one is zero without a cable.
type connector struct {
	kind ib.NodeType
	lid  ib.LID
	port ib.PortNum
	guid ib.GUID
	// node is zero unless the file gives it.
	node identity
}

var rowKeywords = map[string]ib.NodeType{"SW": ib.Switch, "CA": ib.Adapter, "RT": ib.Router}

// parseRow reads a port with a cable, or without:
//
//	CA 3 1 0x0002c9030000b001 4x QDR - SW 9 7 0x0002c9030000a000 ( 'host 1' - 'leaf 1' )
//	SW 9 8 0x0002c9030000a000 4x SDR 'leaf 1'
func (p *parser) parseRow(s scanner) error {
	if len(p.rows) == MaxPorts {
		return fmt.Errorf("more than the limit of %d ports", MaxPorts)
	}
	r := row{line: p.line, can: defaultAbilities}
	if err := r.near.parse(&s); err != nil {
		return err
	}
	text := string(s)
	first, last := strings.IndexByte(text, '\''), strings.LastIndexByte(text, '\'')
	if first == last {
		return errors.New("expected a description in single quotes: is the line cut short?")
	}
	r.description, s = text[first+1:last], scanner(text[:first])
	if strings.Contains(string(s), "-") {
		if err := r.parseCable(s); err != nil {
			return err
		}
	}
	p.rows = append(p.rows, r)
	return nil
}

func (r *row) parseCable(s scanner) error {
	r.description, _, _ = strings.Cut(r.description, "' - '")
	if err := r.can.parseLink(&s); err != nil {
		return err
	}
	s.accept("-")
	return r.far.parse(&s)
}

func (c *connector) parse(s *scanner) error {
	word := s.word()
	if c.kind = rowKeywords[word]; c.kind == 0 {
		return fmt.Errorf("unknown kind of node %s: expected SW, CA or RT", excerpt(word))
	}
	lid, err := s.number("the LID", math.MaxUint16)
	if err != nil {
		return err
	}
	c.lid = ib.LID(lid)
	if c.port, err = parsePortNum("the port", s.field()); err != nil {
		return err
	}
	c.guid, err = parseGUID(s.field())
	return err
}

// nodeKey is the same for the rows of one node. Most rows hold no node GUID, so two
// ports are one adapter's if they share a description and their GUIDs count up with them.
type nodeKey struct {
	kind        ib.NodeType
	guid        ib.GUID
	description string
}

func (r *row) key() nodeKey {
	if r.near.node.ports != 0 {
		return nodeKey{kind: r.near.kind, guid: r.near.node.guid}
	}
	if r.near.kind == ib.Switch {
		return nodeKey{kind: ib.Switch, guid: r.near.guid}
	}
	return nodeKey{r.near.kind, r.near.guid - ib.GUID(r.near.port), r.description}
}

var idPrefixes = [...]string{ib.Adapter: "H", ib.Switch: "S", ib.Router: "R"}

// id is the name that ibnetdiscover would give a node with this GUID.
func (c connector) id() string { return fmt.Sprintf("%s-%016x", idPrefixes[c.kind], uint64(c.guid)) }

// addRows turns the rows into nodes and cable ends.
func (p *parser) addRows() error {
	if err := p.joinLinkInfo(); err != nil {
		return err
	}
	if len(p.rows) > 0 && len(p.nodes) > 0 {
		return p.errorAt(p.rows[0].line, fmt.Errorf("a list of ports is mixed with the node on line %d: keep one form", p.lines[0]))
	}
	// nodeOf is keyed by the id of each port, which for most is the node's own.
	nodeOf := map[string]int{}
	for _, rows := range groupRows(p.rows) {
		node := nodeFromRows(rows)
		if err := p.addNode(rows[0].line, &node); err != nil {
			return p.errorAt(rows[0].line, err)
		}
		for _, r := range rows {
			nodeOf[r.near.id()] = len(p.nodes) - 1
		}
	}
	for i := range p.rows {
		r := &p.rows[i]
		if r.far.port == 0 {
			continue
		}
		e := end{
			line: r.line, node: nodeOf[r.near.id()], port: r.near.port, own: Port{GUID: r.near.guid, LID: r.near.lid},
			peerID: r.far.id(), peerPort: r.far.port, can: r.can, reported: true,
		}
		if peer, ok := nodeOf[e.peerID]; ok {
			e.peerID = p.nodes[peer].ID
		}
		if err := p.addEnd(&e); err != nil {
			return p.errorAt(r.line, err)
		}
	}
	return nil
}

func groupRows(rows []row) [][]*row {
	var groups [][]*row
	index := map[nodeKey]int{}
	for i := range rows {
		at, ok := index[rows[i].key()]
		if !ok {
			at, groups = len(groups), append(groups, nil)
			index[rows[i].key()] = at
		}
		groups[at] = append(groups[at], &rows[i])
	}
	return groups
}

// nodeFromRows gives the node the GUID of its lowest port, for want of its own.
func nodeFromRows(rows []*row) Node {
	lowest, count := rows[0].near, rows[0].near.port
	for _, r := range rows {
		count = max(count, r.near.port, r.near.node.ports)
		if r.near.port < lowest.port {
			lowest = r.near
		}
	}
	node := Node{
		ID: lowest.id(), Description: rows[0].description, Type: lowest.kind,
		GUID: lowest.guid, SystemImageGUID: lowest.guid, Ports: numberedPorts(lowest.kind, lowest.guid, count),
	}
	if own := lowest.node; own.ports != 0 {
		node.ID = connector{kind: lowest.kind, guid: own.guid}.id()
		node.GUID, node.SystemImageGUID, node.VendorID, node.DeviceID = own.guid, own.systemImage, own.vendorID, own.deviceID
		if node.Type != ib.Switch {
			node.Ports = numberedPorts(node.Type, own.guid, count)
		}
	}
	if node.Type == ib.Switch {
		node.Ports[0].LID = lowest.lid
	}
	return node
}
