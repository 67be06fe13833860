package torus

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/textfile"
)

const (
	// MaxFileSize is the most that Parse takes, in bytes.
	MaxFileSize = 1 << 20
	// maxCells is the most switches that can have a LID each.
	maxCells = int(ib.MaxUnicastLID)
)

// Config is a torus-2QoS.conf. It never changes.
type Config struct {
	name string
	grid
	// seeds are in the order in which they are tried. There is at least one.
	seeds []seed
	// portOrder has the ports whose hosts come first when parallel cables are dealt out.
	portOrder []ib.PortNum
}

// parser holds what the lines so far have said.
type parser struct {
	Config
	// shapeLine is that of the keyword torus or mesh, or 0.
	shapeLine int
	// drafts has at least one entry.
	drafts []draft
}

// Parse reads a torus-2QoS.conf, which is UTF-8 with \n line ends. An error starts with name and the line.
func Parse(name, text string) (*Config, error) {
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("%s: the file is larger than %d bytes", name, MaxFileSize)
	}
	p := parser{Config: Config{name: name}, drafts: make([]draft, 1)}
	for number, words := range textfile.Words(text) {
		if err := p.statement(number, words[0], words[1:]); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	if p.shapeLine == 0 {
		return nil, fmt.Errorf("%s:1: the file must start with the shape, such as \"torus 6 5 1\"", name)
	}
	if line, err := p.finishSeeds(); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	return &p.Config, nil
}

func (p *parser) statement(line int, keyword string, args []string) error {
	current := &p.drafts[len(p.drafts)-1]
	for d := range directions {
		switch keyword {
		case linkKeyword(d):
			return current.readLink(line, d, args)
		case datelineKeyword(d.dim()):
			return current.readDateline(line, d.dim(), args)
		}
	}
	switch keyword {
	case "torus", "mesh":
		return p.readShape(line, keyword, args)
	case "next_seed":
		if current.line != 0 {
			p.drafts = append(p.drafts, draft{})
		}
		return nil
	case "port_order":
		return p.readPortOrder(args)
	case "portgroup_max_ports", "max_changes":
		// They size OpenSM's arrays and its log. Nothing here has such a limit.
		if _, ok := textfile.Number(first(args)); !ok {
			return fmt.Errorf("%s needs a number, not %s", keyword, textfile.Quote(first(args)))
		}
		return nil
	default:
		return fmt.Errorf("unknown keyword %s", textfile.Quote(keyword))
	}
}

func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

func (p *parser) readShape(line int, keyword string, args []string) error {
	if p.shapeLine != 0 {
		return fmt.Errorf("line %d has already given the shape", p.shapeLine)
	}
	if len(args) < dimensions {
		return fmt.Errorf("%s needs three radixes, with 1 for a dimension that is not used", keyword)
	}
	p.shapeLine = line
	for dim, word := range args[:dimensions] {
		digits, suffix := word[:len(word)-1], strings.ToLower(word[len(word)-1:])
		if suffix != "m" && suffix != "t" {
			digits, suffix = word, keyword[:1]
		}
		radix, ok := textfile.Number(digits)
		if !ok || radix == 0 || radix > uint64(maxCells) {
			return fmt.Errorf("%s is no radix: expected a number from 1 to %d, which m or t may follow", textfile.Quote(word), maxCells)
		}
		p.radix[dim], p.isMesh[dim] = int(radix), suffix == "m"
	}
	if size := p.size(); size < 2 || size > maxCells {
		return fmt.Errorf("a torus has from 2 to %d switches, and %v makes %d", maxCells, &p.grid, size)
	}
	return nil
}

// readPortOrder stops at the first word that is no number, as any line may end in free text.
func (p *parser) readPortOrder(args []string) error {
	p.portOrder = nil
	for _, word := range args {
		port, ok := textfile.Number(word)
		switch {
		case !ok && (word[0] < '0' || word[0] > '9'):
			return nil
		case !ok || port > uint64(ib.MaxPortNum):
			return fmt.Errorf("%s is no port: expected numbers up to %d, with spaces between them", textfile.Quote(word), ib.MaxPortNum)
		case !slices.Contains(p.portOrder, ib.PortNum(port)):
			p.portOrder = append(p.portOrder, ib.PortNum(port))
		}
	}
	return nil
}
