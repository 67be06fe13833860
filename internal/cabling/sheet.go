package cabling

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/nodename"
)

// maxContradictions is how many one error names.
const maxContradictions = 10

var totalRow = regexp.MustCompile(`^(?i:(grand |sub)?totals?|sum|count)\b`)

// sheet makes a plan of a spreadsheet's rows.
type sheet struct {
	*Plan
	columns
	nodeOf map[end]int
	// cableAt finds the cable on a numbered port.
	cableAt map[plug]int
	// unanswered has the cables without port numbers that have not been listed from their other end.
	unanswered     map[[2]plug]int
	contradictions []string
	// halves and speeds are the lines that name only one end, and those whose speed is not understood.
	halves, speeds []int
	// above is the last row's devices, for cells that were merged downwards.
	above [2]end
}

func parseSheet(name, text string) (*Plan, error) {
	rows, err := readRows(name, text)
	if err != nil {
		return nil, err
	}
	s := sheet{Plan: &Plan{Source: name}, nodeOf: map[end]int{}, cableAt: map[plug]int{}, unanswered: map[[2]plug]int{}}
	var header *row
	if s.columns, header, rows, err = findColumns(name, rows); err != nil {
		return nil, err
	}
	for i := range rows {
		r := &rows[i]
		if r.isComment() || totalRow.MatchString(r.cells[0]) || header != nil && slices.Equal(r.cells, header.cells) {
			continue
		}
		if err := s.addRow(r); err != nil {
			return nil, errorAt(name, r.line, "%v", err)
		}
	}
	if more := len(s.contradictions) - maxContradictions; more > 0 {
		s.contradictions = append(s.contradictions[:maxContradictions], fmt.Sprintf("and %d more contradictions", more))
	}
	switch {
	case s.contradictions != nil:
		return nil, fmt.Errorf("%s:%s", name, strings.Join(s.contradictions, "; "))
	case len(s.cables) == 0:
		return nil, fmt.Errorf("%s: %w", name, errNoCables)
	}
	s.noteLines(s.halves, "Rows that do not name two ends are passed over")
	s.noteLines(s.speeds, "Speeds other than such as HDR, 4x HDR, HDR100 or 200G are not checked")
	return s.Plan, nil
}

func (s *sheet) noteLines(lines []int, text string) {
	if len(lines) > 0 {
		s.notes = append(s.notes, fmt.Sprintf("%s: line %d%s.", text, lines[0], andMore(len(lines)-1)))
	}
}

func (s *sheet) addRow(r *row) error {
	var ends [2]end
	for i, at := range s.sides {
		e, err := parseEnd(r, at)
		if err != nil {
			return err
		}
		if e.isEmpty() && e.port != 0 && r.cell(at.device) == "" && i == 0 {
			e.name, e.guid = s.above[i].name, s.above[i].guid
		}
		ends[i] = e
	}
	if s.above = ends; ends[0].isEmpty() || ends[1].isEmpty() {
		if ends != [2]end{} {
			s.halves = append(s.halves, r.line)
		}
		return nil
	}
	if isInner(ends[0].name) || isInner(ends[1].name) {
		return nil
	}
	c := cable{ends: [2]plug{s.plugOf(ends[0]), s.plugOf(ends[1])}, line: r.line, label: r.cell(s.label)}
	if text := r.cell(s.speed); !unused.MatchString(text) {
		var known bool
		if c.speed, known = parseSpeed(text); !known {
			s.speeds = append(s.speeds, r.line)
		}
	}
	s.addCable(&c)
	return nil
}

// plugOf gives one node to the spellings of a name that differ in case, and to all that have one GUID.
func (s *sheet) plugOf(e end) plug {
	key := end{guid: e.guid}
	if e.guid == 0 {
		key.name = nodename.Key(e.name)
	}
	index, known := s.nodeOf[key]
	if !known {
		index, s.nodeOf[key] = len(s.nodes), len(s.nodes)
		s.nodes = append(s.nodes, node{name: e.name})
		if e.guid != 0 {
			s.nodes[index].guids = []ib.GUID{e.guid}
		}
	}
	return plug{index, e.port}
}

// isOnePort is false for a port of a factory description, which many devices share.
func (s *sheet) isOnePort(p plug) bool {
	n := &s.nodes[p.node]
	return p.port != 0 && (n.isOneDevice() || nodename.Host(n.name) != "")
}

// addCable merges a cable that is listed again, as from its other end.
func (s *sheet) addCable(c *cable) {
	if c.ends[0] == c.ends[1] && s.isOnePort(c.ends[0]) {
		s.contradict(c.line, "%s is cabled to itself", s.plugName(c.ends[0]))
		return
	}
	index := len(s.cables)
	for i, near := range c.ends {
		at, taken := s.cableAt[near]
		if !taken {
			continue
		}
		first, far := &s.cables[at], c.ends[1-i]
		was := &first.ends[1-slices.Index(first.ends[:], near)]
		if was.node != far.node || was.port != far.port && was.port != 0 && far.port != 0 {
			s.contradict(c.line, "%s goes to %s, but on line %d to %s", s.plugName(near), s.plugName(far), first.line, s.plugName(*was))
			return
		}
		was.port, index = max(was.port, far.port), at
	}
	if !s.isOnePort(c.ends[0]) && !s.isOnePort(c.ends[1]) {
		// Two such rows in one direction are two cables.
		if back := [2]plug{c.ends[1], c.ends[0]}; s.unanswered[back] > 0 {
			s.unanswered[back]--
			return
		}
		s.unanswered[c.ends]++
	}
	if index == len(s.cables) {
		s.cables = append(s.cables, *c)
	}
	for _, p := range c.ends {
		if s.isOnePort(p) {
			s.cableAt[p] = index
		}
	}
	switch first := &s.cables[index]; {
	case first.speed == speed{}:
		first.speed = c.speed
	case c.speed.mbps != 0 && first.speed.mbps != 0 && c.speed.mbps != first.speed.mbps,
		c.speed.laneMbps != 0 && first.speed.laneMbps != 0 && c.speed.laneMbps != first.speed.laneMbps:
		s.contradict(c.line, "the cable at %s is %s, but on line %d it is %s", s.plugName(c.ends[0]), c.speed.text, first.line, first.speed.text)
	}
}

func (s *sheet) contradict(line int, format string, args ...any) {
	text := fmt.Sprintf("%d: %s", line, fmt.Sprintf(format, args...))
	if s.contradictions != nil {
		text = "line " + text
	}
	s.contradictions = append(s.contradictions, text)
}

func (p *Plan) plugName(at plug) string { return withPort(p.nodes[at.node].label(), at.port) }
