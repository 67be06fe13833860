package cabling

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"weft/internal/nodename"
)

// maxTitleRows is how far down a header is looked for.
const maxTitleRows = 50

// findColumns returns the rows below any titles and header, and the header if there is one.
func findColumns(name string, rows []row) (c columns, header *row, body []row, err error) {
	for i := range rows[:min(len(rows), maxTitleRows)] {
		c, isHeader := parseHeader(&rows[i])
		if !isHeader {
			continue
		}
		// Under a row of "Source" and "Destination", each merged over several columns, comes the real one.
		if i+1 < len(rows) && !strings.ContainsAny(strings.Join(rows[i+1].cells, ""), "0123456789") {
			if finer, isHeader := parseHeader(&rows[i+1]); isHeader {
				c, i = finer, i+1
			}
		}
		// Cables above it would be lost.
		if !slices.ContainsFunc(rows[:i], c.isCableWithPorts) {
			return c, &rows[i], rows[i+1:], nil
		}
		break
	}
	if c, err = guessColumns(rows[:min(len(rows), sampleRows)]); err != nil {
		return c, nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	// Titles, and a header in unknown words, have no port where the cables have one.
	first := slices.IndexFunc(rows, func(r row) bool {
		return slices.ContainsFunc(c.sides[:], func(s side) bool { return contentOf(r.cell(s.device)) == wholeEnd || hasDigit(r.cell(s.port)) })
	})
	if first < 0 || first > maxTitleRows {
		first = 0
	}
	for first > 0 && c.mayBeCable(&rows[first-1]) {
		first--
	}
	return c, nil, rows[first:], nil
}

func hasDigit(cell string) bool { return strings.ContainsFunc(cell, unicode.IsDigit) }

func (c columns) mayBeCable(r *row) bool {
	return hasDigit(r.cell(c.sides[0].device)) && hasDigit(r.cell(c.sides[1].device))
}

func (c columns) isCableWithPorts(r row) bool {
	a, errA := parseEnd(&r, c.sides[0])
	b, errB := parseEnd(&r, c.sides[1])
	return errA == nil && errB == nil && !a.isEmpty() && !b.isEmpty() && a.port != 0 && hasDigit(b.name)
}

// content is what a cell looks like.
type content int

const (
	nothing content = iota
	number
	adapterOnly
	speedOnly
	bareName
	wholeEnd
	contents
)

func contentOf(cell string) content {
	name, port := cutPort(cell)
	_, isSpeed := parseSpeed(cell)
	switch {
	case nodename.IsAddress(cell), scientific.MatchString(cell):
		return bareName
	case portCell.MatchString(cell):
		return number
	case unused.MatchString(cell), !strings.ContainsFunc(name, unicode.IsLetter) && !nodename.IsAddress(name):
		return nothing
	case isSpeed:
		return speedOnly
	case adapterCell.MatchString(cell) && !strings.HasPrefix(strings.ToLower(cell), "ib"):
		// Switches are often called ib1 too.
		return adapterOnly
	case port != "":
		return wholeEnd
	default:
		return bareName
	}
}

// columnContents goes by most of each column's cells, but a few ends with ports make it one of ends.
func columnContents(rows []row) []content {
	var counts [][contents]int
	for _, r := range rows {
		for i, cell := range r.cells {
			if i == len(counts) {
				counts = append(counts, [contents]int{})
			}
			if len(r.cells) > 1 && !r.isComment() {
				counts[i][contentOf(cell)]++
			}
		}
	}
	all := make([]content, len(counts))
	for i, count := range counts {
		count[nothing], count[number], count[adapterOnly] = 0, count[number]+count[adapterOnly], 0
		if all[i] = content(slices.Index(count[:], slices.Max(count[:]))); all[i] == bareName && count[wholeEnd] > 0 {
			all[i] = wholeEnd
		}
	}
	return all
}

func (r *row) isComment() bool {
	return r.cells[0] == "#" || strings.HasPrefix(r.cells[0], "#") && !portCell.MatchString(r.cells[0])
}

// guessColumns is for a sheet without a header. It refuses one that can be read in two ways.
func guessColumns(rows []row) (columns, error) {
	c, all := columns{speed: -1, label: -1}, columnContents(rows)
	var withPorts, without []side
	for i, holds := range all {
		s := noSide
		switch s.device = i; {
		case holds == speedOnly:
			takeFirst(&c.speed, i)
		case holds == wholeEnd:
			withPorts = append(withPorts, s)
		case holds == bareName && i+1 < len(all) && all[i+1] == number:
			s.port = i + 1
			withPorts = append(withPorts, s)
		case holds == bareName:
			without = append(without, s)
		}
	}
	if len(withPorts) == 1 && len(without) > 1 {
		// The host follows its switch's port.
		next := max(withPorts[0].device, withPorts[0].port) + 1
		if without = slices.DeleteFunc(without, func(s side) bool { return s.device != next }); len(without) == 0 {
			return c, errWhichColumns
		}
	}
	if len(withPorts) < 2 {
		withPorts = append(withPorts, without...)
	}
	switch {
	case len(withPorts) < 2:
		return c, errNoCables
	case len(withPorts) > 2:
		return c, errWhichColumns
	}
	slices.SortFunc(withPorts, func(a, b side) int { return a.device - b.device })
	c.sides = [2]side(withPorts)
	return c, nil
}

var (
	errNoCables     = errors.New("no cables: expected a topology, or CSV with a row for each cable, such as L2:2,H9 or L2,2,H9,1")
	errWhichColumns = errors.New("cannot tell which columns are the ends of the cables: head them From, From port, To and To port")
)
