package torus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/textfile"
)

// seed is a few switches whose cells the file gives. No two share a GUID or a cell.
type seed struct {
	line int
	pins []pin
}

type pin struct {
	guid ib.GUID
	cell cell
}

// draft is a seed as it is written. A line of 0 marks what the file has not given.
type draft struct {
	line  int
	links [directions]struct {
		line     int
		from, to ib.GUID
	}
	datelines [dimensions]struct{ line, shift int }
}

func linkKeyword(d direction) string { return fmt.Sprintf("%c%c_link", axes[d.dim()], "pm"[d%2]) }

func datelineKeyword(dim int) string { return axes[dim:dim+1] + "_dateline" }

func (s *draft) readLink(line int, d direction, args []string) error {
	if len(args) < 2 {
		return fmt.Errorf("%s needs the node GUIDs of two switches", linkKeyword(d))
	}
	var guids [2]ib.GUID
	for i := range guids {
		guid, ok := textfile.Number(args[i])
		if !ok || guid == 0 {
			return fmt.Errorf("%s is no GUID: expected one such as 0x0002c90200412740", textfile.Quote(args[i]))
		}
		guids[i] = ib.GUID(guid)
	}
	s.line = cmp.Or(s.line, line)
	s.links[d].line, s.links[d].from, s.links[d].to = line, guids[0], guids[1]
	return nil
}

func (s *draft) readDateline(line, dim int, args []string) error {
	digits, isNegative := strings.CutPrefix(strings.TrimPrefix(first(args), "+"), "-")
	size, ok := textfile.Number(digits)
	if !ok || size > uint64(maxCells) {
		return fmt.Errorf("%s needs a number of switches, such as -2, not %s", datelineKeyword(dim), textfile.Quote(first(args)))
	}
	s.line = cmp.Or(s.line, line)
	s.datelines[dim].line, s.datelines[dim].shift = line, int(size)
	if isNegative {
		s.datelines[dim].shift = -int(size)
	}
	return nil
}

// finishSeeds waits for the end of the file, since the shape need not come first. An error comes with its line.
func (p *parser) finishSeeds() (int, error) {
	for i := range p.drafts {
		d := &p.drafts[i]
		if d.line == 0 {
			continue
		}
		if err := d.checkComplete(&p.grid); err != nil {
			return d.line, err
		}
		s, line, err := d.finish(&p.grid)
		if err != nil {
			return line, err
		}
		p.seeds = append(p.seeds, s)
	}
	if len(p.seeds) == 0 {
		return p.shapeLine, errors.New("the shape needs a seed: a line such as \"xp_link GUID GUID\" for each dimension")
	}
	return 0, nil
}

func (s *draft) checkComplete(g *grid) error {
	for dim, radix := range g.radix {
		up, down := plus(dim), minus(dim)
		hasUp, hasDown := s.links[up].line != 0, s.links[down].line != 0
		switch {
		case radix == 4 && !g.isMesh[dim] && (!hasUp || !hasDown):
			return fmt.Errorf("the seed needs both %s and %s, as a ring of 4 looks like any other square of cables", linkKeyword(up), linkKeyword(down))
		case radix > 1 && !hasUp && !hasDown:
			return fmt.Errorf("the seed needs %s or %s", linkKeyword(up), linkKeyword(down))
		}
	}
	return nil
}

// finish works out the cells. An error comes with its line.
func (s *draft) finish(g *grid) (seed, int, error) {
	var common cell
	for dim, dateline := range s.datelines {
		radix := g.radix[dim]
		if max(dateline.shift, -dateline.shift) >= radix {
			return seed{}, dateline.line, fmt.Errorf("%s must be from %d to %d", datelineKeyword(dim), 1-radix, radix-1)
		}
		common[dim] = (radix - dateline.shift) % radix
	}
	var pins []pin
	for d := range directions {
		link := s.links[d]
		if link.line == 0 || g.radix[d.dim()] == 1 {
			continue
		}
		if pins == nil {
			pins = []pin{{link.from, common}}
		}
		if link.from != pins[0].guid {
			return seed{}, link.line, fmt.Errorf("all links of a seed must start at one switch, but there are %v and %v", pins[0].guid, link.from)
		}
		next := pin{link.to, g.step(common, d)}
		switch i := slices.IndexFunc(pins, func(p pin) bool { return p.guid == next.guid || p.cell == next.cell }); {
		case i < 0:
			pins = append(pins, next)
		case pins[i] != next:
			return seed{}, link.line, fmt.Errorf("the seed cannot have both %v at %v and %v at %v", pins[i].guid, pins[i].cell, next.guid, next.cell)
		}
	}
	return seed{line: s.line, pins: pins}, 0, nil
}
