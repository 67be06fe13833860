package topofile

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"weft/internal/ib"
)

// parseNode reads the first line of a record:
//
//	Switch 36 "S-0002c9030000a000" # "leaf 1" enhanced port 0 lid 9 lmc 0
func (p *parser) parseNode(s scanner) error {
	word := s.word()
	kind, ok := nodeKeywords[strings.ToLower(word)]
	if !ok {
		return fmt.Errorf("unknown kind of node %s: expected Switch, Ca, Hca or Rt", excerpt(word))
	}
	ports, err := parsePortNum("the number of ports", s.digits())
	if err != nil {
		return err
	}
	node := p.settings.newNode(kind, ports)
	if node.ID, err = parseID(&s); err != nil {
		return err
	}
	comment, err := s.comment()
	if err != nil {
		return err
	}
	description, details := splitDescription(comment)
	node.Description = description
	if kind == ib.Switch {
		node.EnhancedPort0 = strings.Contains(details, "enhanced port 0")
		if err := parseAddress(details, &node.Ports[0]); err != nil {
			return err
		}
	}
	p.inRecord = true
	return p.addNode(p.line, &node)
}

func parseID(s *scanner) (string, error) {
	id, ok := s.between(`"`, `"`)
	if !ok {
		return "", errNoID
	}
	return id, checkID(id)
}

func checkID(id string) error {
	switch {
	case id == "" || len(id) > maxNameSize:
		return fmt.Errorf("node ID %s: expected 1 to %d bytes", excerpt(id), maxNameSize)
	case strings.ContainsAny(id, "#@"):
		return fmt.Errorf("node ID %q: # and @ belong to ibsim's modules and aliases, which are not supported", id)
	case ib.Printable(id) != id || strings.Contains(id, `"`):
		return fmt.Errorf("node ID %q: expected printable text without quotes", id)
	}
	return nil
}

// splitDescription takes a node's comment apart. ibnetdiscover escapes nothing,
// so a description ends at the last quote. Its early versions used no quotes.
func splitDescription(comment string) (description, details string) {
	if last := strings.LastIndexByte(comment, '"'); last > 0 && comment[0] == '"' {
		return comment[1:last], comment[last+1:]
	}
	comment = " " + comment
	for _, start := range [...]string{" enhanced port ", " base port ", " lid ", " lmc "} {
		if at := strings.Index(comment, start); at >= 0 {
			return strings.TrimSpace(comment[:at]), comment[at:]
		}
	}
	return comment[1:], ""
}

// after finds a word that is followed by a number, and scans from that number.
func after(text, word string) (scanner, bool) {
	for s := scanner(text); s != ""; {
		if s.field() == word {
			if rest := s; rest.digits() != "" {
				return s, true
			}
		}
	}
	return "", false
}

// parseAddress reads "lid 9 lmc 0", of which either part may be missing.
func parseAddress(text string, port *Port) error {
	if s, ok := after(text, "lid"); ok {
		lid, err := s.number("lid", math.MaxUint16)
		if err != nil {
			return err
		}
		port.LID = ib.LID(lid)
	}
	if s, ok := after(text, "lmc"); ok {
		lmc, err := s.number("lmc", uint64(ib.MaxLMC))
		if err != nil {
			return err
		}
		port.LMC = ib.LMC(lmc)
	}
	return nil
}

// parsePort reads one end of a cable, in either style:
//
//	[1](2c9030000b001) "S-0002c9030000a000"[7] # lid 3 lmc 0 "leaf 1" lid 9 4xQDR
//	[1] "Switch1"[7] w=2 s=4
func (p *parser) parsePort(s scanner) error {
	if !p.inRecord {
		return errors.New("a port with no Switch, Ca or Rt line above it")
	}
	e := end{line: p.line, node: len(p.nodes) - 1, peerPort: 1, can: p.settings.link}
	if err := e.parseCable(&s); err != nil {
		return err
	}
	if err := e.can.parseOptions(&s); err != nil {
		return err
	}
	comment, err := s.comment()
	if err != nil {
		return err
	}
	if err := e.parseComment(comment); err != nil {
		return err
	}
	return p.addEnd(&e)
}

func (e *end) parseCable(s *scanner) (err error) {
	if e.port, e.own.GUID, err = parseConnector(s, "the port"); err != nil {
		return err
	}
	if e.peerID, err = parseID(s); err != nil {
		return err
	}
	if s.peek("[") {
		e.peerPort, e.peerGUID, err = parseConnector(s, "the remote port")
	}
	return err
}

// parseConnector reads [7], then a chassis's own label [ext 3] and a (GUID) if they are there.
func parseConnector(s *scanner, what string) (ib.PortNum, ib.GUID, error) {
	text, ok := s.between("[", "]")
	if !ok {
		return 0, 0, fmt.Errorf("%s has no closing ]", what)
	}
	port, err := parsePortNum(what, text)
	if err != nil {
		return 0, 0, err
	}
	s.between("[ext", "]")
	guid, err := s.guid()
	return port, guid, err
}

// parseComment reads this end's address from before the peer's description, and the link from after it.
func (e *end) parseComment(comment string) error {
	own, _, _ := strings.Cut(comment, `"`)
	if err := parseAddress(own, &e.own); err != nil {
		return err
	}
	tail := comment[strings.LastIndexByte(comment, '"')+1:]
	for s, ok := after(tail, "lid"); ok; s, ok = after(string(s), "lid") {
		s.field()
		if rest := s; rest.peek("??") || rest.digits() != "" && (rest.peek("x") || rest.peek("X")) {
			e.reported = true
			return e.can.parseLink(&s)
		}
	}
	return e.parseCommentOptions(tail)
}

// parseCommentOptions follows ibsim, which obeys w=, s= and e= in a comment too.
func (e *end) parseCommentOptions(text string) error {
	for field := range strings.FieldsSeq(text) {
		option, mask, _ := strings.Cut(field, "=")
		if (option == "w" || option == "s" || option == "e") && strings.IndexFunc(mask, isDigit) == 0 {
			s := scanner(field)
			if err := e.can.parseOptions(&s); err != nil {
				return err
			}
		}
	}
	return nil
}
