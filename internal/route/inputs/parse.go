package inputs

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/textfile"
)

// Format says what a line holds. Each starts with a GUID.
type Format int

// The formats.
const (
	// Nodes are switches, or adapters that stand for their switch. Words after the GUID are a comment.
	Nodes Format = iota
	// Ports are port GUIDs, likewise.
	Ports
	// SwitchIDs have a switch and a number.
	SwitchIDs
	// SwitchPorts have a switch and a port.
	SwitchPorts
	// PortWeights have a switch, a port and a weight.
	PortWeights
	// PortOrders have a switch and any number of its ports.
	PortOrders
)

// field is a number on a line.
type field struct {
	name        string
	least, most uint64
}

var (
	portField = field{"a port", 1, 254}
	fields    = map[Format][]field{
		SwitchIDs:   {{"an ID", 0, math.MaxUint64}},
		SwitchPorts: {portField},
		PortWeights: {portField, {"a weight", 1, 255}},
	}
)

// Parse reads UTF-8 text with \n line ends. An error has the name and the line.
func Parse(name, text string, format Format) (*File, error) {
	file := &File{Name: name, Format: format}
	for number, words := range textfile.Words(text) {
		entry, err := format.parseLine(words)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		entry.Line = number
		file.Entries = append(file.Entries, entry)
	}
	return file, nil
}

func (f Format) parseLine(words []string) (entry Entry, err error) {
	if entry.GUID, err = parseGUID(words[0]); err != nil {
		return entry, err
	}
	words = words[1:]
	wanted := fields[f]
	if f == PortOrders {
		wanted = slices.Repeat([]field{portField}, max(len(words), 1))
	}
	for i, field := range wanted {
		if i == len(words) {
			return entry, fmt.Errorf("expected %s, and the line ends", field.name)
		}
		value, ok := textfile.Number(words[i])
		if !ok || value < field.least || value > field.most {
			return entry, fmt.Errorf("expected %s from %d to %d, not %s", field.name, field.least, field.most, textfile.Quote(words[i]))
		}
		if f == PortOrders && slices.Contains(entry.Values, value) {
			return entry, fmt.Errorf("port %d is listed twice", value)
		}
		entry.Values = append(entry.Values, value)
	}
	return entry, f.checkRest(words[len(wanted):])
}

// checkRest lets a name follow, as sites write them, but nothing that looks as if it were meant to count.
func (f Format) checkRest(words []string) error {
	if len(words) == 0 {
		return nil
	}
	if _, isNumber := textfile.Number(words[0]); isNumber && len(fields[f]) > 0 {
		return fmt.Errorf("expected the end of the line, not %s", textfile.Quote(words[0]))
	}
	if _, err := parseGUID(words[0]); err == nil && strings.HasPrefix(strings.ToLower(words[0]), "0x") {
		return errors.New("expected one GUID on each line")
	}
	return nil
}

// parseGUID takes sixteen digits without 0x, as ibstat and sysfs print them, for hexadecimal.
func parseGUID(word string) (ib.GUID, error) {
	const digits = 16
	number := word
	if bare := strings.ReplaceAll(word, ":", ""); len(bare) == digits && !strings.ContainsAny(bare, "xX") {
		number = "0x" + bare
	}
	value, ok := textfile.Number(number)
	if !ok {
		return 0, fmt.Errorf("expected a GUID such as 0x0002c90300001234, not %s", textfile.Quote(word))
	}
	return ib.GUID(value), nil
}
