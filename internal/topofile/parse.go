package topofile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"weft/internal/ib"
	"weft/internal/textfile"
)

// The limits of a topology. A subnet has LIDs for 49,151 ports.
const (
	MaxNodes = 100_000
	MaxPorts = 2_000_000

	maxFileSize = 128 << 20
	// maxNameSize is the room in a NodeDescription, and in ibsim for an ID.
	maxNameSize = 64
)

// ReadFile is Parse on the file at path.
func ReadFile(path string) (*Topology, error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// Parse reads the output of ibnetdiscover, with or without -g or -p, or of iblinkinfo, or
// opensm-subnet.lst, or a net file written for ibsim. An error starts with name and, if it has one, its line.
func Parse(name string, r io.Reader) (*Topology, error) {
	text, err := textfile.Decode(name, r, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(name, text)
}

// typicalLine is one that only a topology has: a node's record, or a port in one of the lists.
var typicalLine = regexp.MustCompile(`^(?:(?i:switch|ca|hca|rt)\s*\d+\s*"|(?:SW|CA|RT)\s*\d+\s+\d+\s+0x|\{ .* NodeGUID:|\d.*\]\s*==\()`)

// Resembles reports whether text is meant as one of the forms that Parse reads, even if it has mistakes.
func Resembles(text string) bool {
	for line := range strings.Lines(text) {
		if typicalLine.MatchString(strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))) {
			return true
		}
	}
	return false
}

type parser struct {
	builder
	settings settings
	rows     []row
	linkInfo linkInfo
	line     int
	// inRecord is whether a port line would belong to the last node.
	inRecord bool
	// Text of no known kind is a banner before the first statement, and a
	// prompt after the last. stray is the error for it if a statement follows.
	started bool
	stray   error
}

func parse(name, text string) (*Topology, error) {
	p := parser{builder: builder{name: name, byID: map[string]int{}, endAt: map[Peer]int{}}, settings: defaultSettings()}
	for line := range strings.Lines(text) {
		p.line++
		if err := p.parseLine(strings.TrimSpace(line)); err != nil {
			return nil, err
		}
	}
	if err := p.addRows(); err != nil {
		return nil, err
	}
	if len(p.nodes) == 0 {
		return nil, fmt.Errorf("%s: no nodes: expected the output of ibnetdiscover or iblinkinfo, opensm-subnet.lst, or an ibsim net file", name)
	}
	return p.connect()
}

func (p *parser) parseLine(line string) error {
	if isRemark(line) {
		return nil
	}
	statement := p.recognise(scanner(line))
	if statement == nil {
		if p.started && p.stray == nil {
			p.stray = p.errorAt(p.line, fmt.Errorf("%s is not a node, a port or a setting; a comment starts with #", excerpt(line)))
		}
		return nil
	}
	if p.stray != nil {
		return p.stray
	}
	p.started = true
	if err := statement(scanner(line)); err != nil {
		return p.errorAt(p.line, err)
	}
	return nil
}

// isRemark recognises comments, and ibnetdiscover's headings, progress and warnings.
func isRemark(line string) bool {
	for _, prefix := range [...]string{"#", "Chassis ", "Non-Chassis Nodes", "Hostname:", "DR path ", "ibwarn:", "src/"} {
		if strings.HasPrefix(line, prefix) {
			return true
		}
	}
	return line == ""
}

// recognise picks the parser for a line. It claims lines that only look like
// a statement, so that a misspelt one is not passed over as a banner.
func (p *parser) recognise(s scanner) func(scanner) error {
	// Mail and wikis keep such lists aligned with no-break spaces.
	line := strings.ReplaceAll(string(s), "\u00a0", " ")
	if statement := p.recogniseLinkList(line); statement != nil {
		return func(scanner) error { return statement(scanner(line)) }
	}
	if rest := s; rest.accept("[") {
		// A shell prompt starts with a bracket too.
		if strings.Contains(string(s), `"`) && p.inRecord || rest.digits() != "" && (rest == "" || rest.peek("]")) {
			return p.parsePort
		}
		return nil
	}
	if s.peek("@[") {
		return unsupported("port aliases", "name the node and port at each end of the cable")
	}
	word := s.word()
	keyword := strings.ToLower(word)
	_, isSetting := setters[keyword]
	switch {
	case word == "":
		return nil
	case keyword == "include" && s.peek(`"`):
		return unsupported("include lines", "join the files into one")
	case keyword == "module" && s.peek("="):
		return unsupported("module lines", "give each node an ID of its own")
	case keyword == "pdebug":
		return unsupported("pdebug lines", "remove the line")
	case word == "do" && strings.HasPrefix(string(s), " "), word == "do" && strings.HasPrefix(string(s), "\t"):
		return unsupported("do lines", "give the command on the simulator's console")
	case s.peek("="), isSetting && (s == "" || s.peek("+") || s.digits() != ""):
		return p.parseSetting
	}
	return p.recogniseNode(word, s)
}

func (p *parser) recogniseNode(word string, rest scanner) func(scanner) error {
	hasNumber := rest.digits() != ""
	_, isNode := nodeKeywords[strings.ToLower(word)]
	_, isRow := rowKeywords[word]
	switch {
	case rest.peek(`"`) && (hasNumber || isNode):
		return p.parseNode
	case isRow && (rest == "" || hasNumber && rest.digits() != ""):
		return p.parseRow
	case isNode && (rest == "" || hasNumber):
		return p.parseNode
	default:
		return nil
	}
}

func unsupported(what, instead string) func(scanner) error {
	return func(scanner) error { return fmt.Errorf("ibsim's %s are not supported: %s", what, instead) }
}

var nodeKeywords = map[string]ib.NodeType{"switch": ib.Switch, "ca": ib.Adapter, "hca": ib.Adapter, "rt": ib.Router}

var errNoID = errors.New("expected a node's ID in double quotes")
