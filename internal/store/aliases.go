package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"weft/internal/fault"
	"weft/internal/ib"
)

// aliasFile has a line for each alias GUID: the alias, its port's GUID, and its index in that port's table.
const aliasFile = "aliases"

type aliasPlace struct {
	port  ib.GUID
	index uint8
}

// LoadAliases reads the GUID tables of the ports that have aliases. A line that makes no sense costs only itself.
func (d Dir) LoadAliases() (map[ib.GUID][]ib.GUID, fault.List) {
	var faults fault.List
	text, err := d.read(aliasFile)
	if err != nil {
		faults.Add(fault.StateFile, "cannot read the stored alias GUIDs, so only ports in service keep theirs: %v", err)
	}
	tables, problems := parseAliases(text)
	d.reportDamage(aliasFile, problems, &faults)
	return tables, faults
}

// SaveAliases replaces the stored tables.
func (d Dir) SaveAliases(tables map[ib.GUID][]ib.GUID) error {
	var text []byte
	for _, port := range slices.Sorted(maps.Keys(tables)) {
		for index, alias := range tables[port] {
			if index > 0 && alias != 0 {
				text = fmt.Appendf(text, "%v %v %d\n", alias, port, index)
			}
		}
	}
	return d.write(aliasFile, text, public)
}

func parseAliases(text string) (map[ib.GUID][]ib.GUID, []error) {
	places, problems := parseEntries(text, parseAliasLine, func(alias ib.GUID, earlier aliasPlace) error {
		return fmt.Errorf("%v is port %v's on an earlier line", alias, earlier.port)
	})
	tables := map[ib.GUID][]ib.GUID{}
	for _, alias := range slices.Sorted(maps.Keys(places)) {
		at := places[alias]
		table := make([]ib.GUID, max(int(at.index)+1, len(tables[at.port])))
		copy(table, tables[at.port])
		table[0], table[at.index] = at.port, alias
		tables[at.port] = table
	}
	return tables, problems
}

func parseAliasLine(words []string) (ib.GUID, aliasPlace, error) {
	if len(words) == 3 {
		alias, aliasErr := ib.ParseGUID(words[0])
		port, portErr := ib.ParseGUID(words[1])
		index, indexErr := strconv.ParseUint(words[2], 10, 8)
		if errors.Join(aliasErr, portErr, indexErr) == nil && alias != 0 && port != 0 && index != 0 {
			return alias, aliasPlace{port, uint8(index)}, nil
		}
	}
	return 0, aliasPlace{}, errors.New("expected an alias GUID, its port's GUID, and an index from 1 to 255")
}
