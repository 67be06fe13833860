package cabling

import (
	"regexp"
	"slices"
	"strings"
)

// side has the columns of one end, or -1 for those that the sheet lacks.
type side struct{ device, guid, adapter, port int }

var noSide = side{-1, -1, -1, -1}

// columns is where a sheet has what.
type columns struct {
	sides        [2]side
	speed, label int
}

// field is what a column holds.
type field int

const (
	other field = iota
	device
	adapter
	port
	guid
	label
	speedField
)

// fieldWords are those that a heading may be made of. The highest field among its words counts, so "Switch port" is a port.
var fieldWords = wordsOf(map[field]string{
	device:     "device dev node name host hostname switch sw system server leaf spine core description desc equipment machine",
	adapter:    "hca adapter adaptor nic card ca",
	port:       "port ports portnum interface if intf connector",
	guid:       "guid nodeguid portguid",
	label:      "label cable tag",
	speedField: "speed rate bandwidth",
})

// sideWords give the first end as 0.
var sideWords = wordsOf(map[int]string{
	0: "from source src a local start near origin left this von quelle",
	1: "to destination dest dst b z remote far peer target neighbor neighbour right other nach ziel",
})

var (
	// fillers change nothing in a heading.
	fillers     = strings.Fields("end side point endpoint number num no nr id ib fields connected connects link expected gb gbps s")
	headingWord = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\pL+|\d+`)
	// capitals splits AEnd and HCAPort.
	capitals = regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll})`)
)

func wordsOf[Meaning comparable](lists map[Meaning]string) map[string]Meaning {
	words := map[string]Meaning{}
	for meaning, list := range lists {
		for word := range strings.FieldsSeq(list) {
			words[word] = meaning
		}
	}
	return words
}

// heading is a header's cell. side is -1 if it names neither end.
type heading struct {
	field field
	side  int
	// numbered is the heading's other words, if a 1 or a 2 gives its side.
	numbered string
}

// parseHeading gives other for one with any word that it does not know, as in "Source rack" or "Port type".
func parseHeading(cell string) heading {
	words := headingWord.FindAllString(capitals.ReplaceAllString(cell, "$1 $2"), -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	if len(words) == 1 {
		words = splitJoined(words[0])
	}
	h := heading{side: -1}
	for i, word := range words {
		if f, known := fieldWords[word]; known {
			h.field = max(h.field, f)
		} else if which, known := sideWords[word]; known {
			h.side = which
		} else if (word == "1" || word == "2") && i > 0 {
			h.side, h.numbered = int(word[0]-'1'), strings.Join(words[:i], " ")
		} else if !slices.Contains(fillers, word) {
			return heading{side: -1}
		}
	}
	if h.side < 0 && slices.Contains(words, "end") {
		h.side = 1
	}
	if h.side >= 0 && (h.field == other || h.field == label && !slices.Contains(words, "label")) {
		h.field = device
	}
	return h
}

// splitJoined takes srcport and TOPORT apart.
func splitJoined(word string) []string {
	for at := 2; at < len(word); at++ {
		_, isSide := sideWords[word[:at]]
		if (isSide || fieldWords[word[:at]] == device) && fieldWords[word[at:]] != other {
			return []string{word[:at], word[at:]}
		}
	}
	return []string{word}
}

// parseHeader reports whether a row is one that names both ends' columns.
func parseHeader(r *row) (c columns, isHeader bool) {
	headings := make([]heading, len(r.cells))
	var numbered []string
	for i, cell := range r.cells {
		if _, port := cutPort(cell); port != "" || strings.Trim(cell, "0123456789.") == "" && cell != "" {
			return c, false
		}
		if headings[i] = parseHeading(cell); headings[i].field == device && headings[i].numbered != "" {
			numbered = append(numbered, headings[i].numbered)
		}
	}
	// "Device 1, Device 2" is a header, and "leaf1, spine2" a cable.
	if len(numbered) > 0 && len(slices.Compact(slices.Clone(numbered))) == len(numbered) {
		return c, false
	}
	c = assign(headings)
	return c, c.sides[0] != noSide && c.sides[1] != noSide
}

func assign(headings []heading) columns {
	c := columns{sides: [2]side{noSide, noSide}, speed: -1, label: -1}
	names := func(which int) bool {
		return slices.ContainsFunc(headings, func(h heading) bool { return h.side == which && h.field < label })
	}
	sided, current := names(0) && names(1), 0
	for i, h := range headings {
		switch {
		case h.field == speedField:
			takeFirst(&c.speed, i)
		case h.field == label:
			takeFirst(&c.label, i)
		case h.field == other, sided && h.side < 0 && h.field == device:
			// The latter is such as a description of the cable.
		case h.side >= 0:
			current = h.side
			takeFirst(c.sides[current].column(h.field), i)
		case h.field == port && c.sides[current].port >= 0 && c.sides[0].port < 0:
			// Both devices came first, and now both ports.
			c.sides[0].port, c.sides[1].port = c.sides[1].port, i
		default:
			// Without words for the ends, the second begins where a field comes again, or at an adapter after a port.
			if at := &c.sides[current]; !sided && (*at.column(h.field) >= 0 || h.field == adapter && at.port >= 0) {
				current = 1
			}
			takeFirst(c.sides[current].column(h.field), i)
		}
	}
	for i := range c.sides {
		if s := &c.sides[i]; s.device < 0 {
			s.device, s.adapter = s.adapter, -1
		}
	}
	return c
}

func (s *side) column(f field) *int {
	return map[field]*int{device: &s.device, adapter: &s.adapter, port: &s.port, guid: &s.guid}[f]
}

func takeFirst(column *int, index int) {
	if *column < 0 {
		*column = index
	}
}
