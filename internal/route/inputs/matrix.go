package inputs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/textfile"
)

// noPath is the hop count of a port that does not lead to a LID.
const noPath = 0xff

// Matrix is what opensm-lid-matrix.dump says: for each switch and LID, the ports with the fewest hops.
type Matrix struct {
	// Owners has the port GUID of each LID for which the dump names one.
	Owners map[ib.LID]ib.GUID
	// best has indexes into sets, as few sets differ. Set 0 is empty.
	best  map[place]int32
	sets  []graph.PortSet
	index map[graph.PortSet]int32
}

type place struct {
	at  ib.GUID
	lid ib.LID
}

// Best is empty for a switch or LID that the dump lacks.
func (m *Matrix) Best(at ib.GUID, lid ib.LID) *graph.PortSet { return &m.sets[m.best[place{at, lid}]] }

// ParseMatrix reads UTF-8 text with \n line ends. An error has the name and the line.
func ParseMatrix(name, text string) (*Matrix, error) {
	m := &Matrix{Owners: map[ib.LID]ib.GUID{}, best: map[place]int32{}, sets: make([]graph.PortSet, 1), index: map[graph.PortSet]int32{{}: 0}}
	var at ib.GUID
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, comment, _ := strings.Cut(line, "#")
		var err error
		switch words := strings.Fields(strings.ReplaceAll(line, ":", " ")); {
		case len(words) == 0:
		case len(words) == 3 && strings.EqualFold(words[0], "Switch") && strings.EqualFold(words[1], "guid"):
			at, err = parseGUID(words[2])
		case at == 0:
			err = fmt.Errorf("expected Switch: guid 0x..., not %s", textfile.Quote(strings.TrimSpace(line)))
		default:
			err = m.addRow(at, words, strings.Fields(comment))
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	if len(m.best) == 0 {
		return nil, fmt.Errorf("%s: has no hop counts", name)
	}
	return m, nil
}

func (m *Matrix) addRow(at ib.GUID, words, comment []string) error {
	lid, ok := textfile.Number(words[0])
	if !ok || lid == 0 || lid >= uint64(ib.MinMulticastLID) {
		return fmt.Errorf("expected a LID and its hop counts, not %s", textfile.Quote(words[0]))
	}
	best, err := fewestHops(words[1:])
	if err != nil {
		return err
	}
	if _, known := m.index[best]; !known {
		m.index[best], m.sets = int32(len(m.sets)), append(m.sets, best)
	}
	m.best[place{at, ib.LID(lid)}] = m.index[best]
	if len(comment) > 1 && strings.EqualFold(comment[0], "portguid") {
		m.Owners[ib.LID(lid)], err = parseGUID(comment[1])
	}
	return err
}

func fewestHops(counts []string) (best graph.PortSet, err error) {
	if len(counts) == 0 || len(counts) > int(ib.NoRoute) {
		return best, errors.New("expected a hop count for each of up to 255 ports")
	}
	least := uint64(noPath)
	for port, word := range counts {
		hops, err := strconv.ParseUint(word, 16, 8)
		if err != nil {
			return best, fmt.Errorf("expected a hop count from 00 to ff, not %s", textfile.Quote(word))
		}
		if hops < least {
			best, least = graph.PortSet{}, hops
		}
		if hops == least && hops != noPath {
			best.Add(ib.PortNum(port))
		}
	}
	return best, nil
}
