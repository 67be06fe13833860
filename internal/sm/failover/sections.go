package failover

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/replica"
	"weft/internal/route/graph"
	"weft/internal/sa/registry"
	"weft/internal/sm/health"
	"weft/internal/smp/mkey"
	"weft/internal/store"
)

// appendLines gives each record a line of JSON, so that a change of one changes one part of a section.
func appendLines[T any](text []byte, records []T) []byte {
	for i := range records {
		// Nothing in them can fail to be written.
		line, _ := json.Marshal(&records[i])
		text = append(append(text, line...), '\n')
	}
	return text
}

func parseLines[T any](text []byte) (records []T, err error) {
	for line := range bytes.Lines(text) {
		records = append(records, *new(T))
		if err := json.Unmarshal(line, &records[len(records)-1]); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// formatRoutes has a line for all but the hosts, and then one for each host.
func formatRoutes(p *plan.Predecessor) []byte {
	if p == nil {
		return nil
	}
	head := *p
	head.Hosts = nil
	return appendLines(appendLines(nil, []plan.Predecessor{head}), p.Hosts)
}

func parseRoutes(text []byte) (p *plan.Predecessor, err error) {
	if len(text) == 0 {
		return nil, nil
	}
	head, hosts, _ := bytes.Cut(text, []byte("\n"))
	p = new(plan.Predecessor)
	if err = json.Unmarshal(head, p); err == nil {
		p.Hosts, err = parseLines[graph.End](hosts)
	}
	return p, err
}

// read parses a section. The result is the zero value if there is none, or with an error.
func read[T any](s *replica.State, kind replica.Kind, parse func([]byte) (T, error)) (value T, err error) {
	if s.Sections[kind] == nil {
		return value, nil
	}
	text, err := s.Sections[kind].Text()
	if err == nil {
		value, err = parse(text)
	}
	if err != nil {
		return *new(T), fmt.Errorf("cannot read the copy of the %s from the manager on %s: %w", kind, s.Name, err)
	}
	return value, nil
}

// Registrations is nil if a master has given none.
func Registrations(s *replica.State) (*registry.Dump, error) {
	return read(s, replica.Registry, func(text []byte) (*registry.Dump, error) {
		dump, passedOver, err := registry.Parse("copy", string(text))
		if len(passedOver) > 0 {
			err = errors.New(passedOver[0].Text)
		}
		return dump, err
	})
}

// Routes is nil unless auto has made them.
func Routes(s *replica.State) (*plan.Predecessor, error) { return read(s, replica.Routes, parseRoutes) }

// Health is a master's record of links that misbehave.
func Health(s *replica.State) ([]health.Run, error) {
	return read(s, replica.Health, parseLines[health.Run])
}

// LIDs is a master's guid2lid.
func LIDs(s *replica.State) (map[ib.GUID]ib.LIDRange, error) {
	return read(s, replica.LIDs, store.ParseLIDs)
}

// keyLine has plain numbers, as an M_Key hides itself when it is printed.
type keyLine struct {
	Port      ib.GUID
	Key, Next uint64
}

// KeySection leaves out what a ring notes of its own configuration. earlier may be nil.
func KeySection(keys mkey.Keys, earlier *replica.Section) *replica.Section {
	var lines []keyLine
	for _, port := range slices.Sorted(maps.Keys(keys)) {
		if mkey.IsPort(port) {
			lines = append(lines, keyLine{port, uint64(keys[port].Key), uint64(keys[port].Next)})
		}
	}
	return replica.NewText(appendLines(nil, lines), earlier)
}

// Keys are the M_Keys that a master's ports hold, or are about to.
func Keys(s *replica.State) (mkey.Keys, error) {
	lines, err := read(s, replica.Keys, parseLines[keyLine])
	keys := make(mkey.Keys, len(lines))
	for _, line := range lines {
		keys[line.Port] = mkey.Held{Key: ib.MKey(line.Key), Next: ib.MKey(line.Next)}
	}
	maps.DeleteFunc(keys, func(port ib.GUID, _ mkey.Held) bool { return !mkey.IsPort(port) })
	return keys, err
}

// NeighborSection has the format of the file. earlier may be nil.
func NeighborSection(links mkey.Links, earlier *replica.Section) *replica.Section {
	return replica.NewText(store.FormatLinks(links), earlier)
}

// Neighbors are the links that a master knows.
func Neighbors(s *replica.State) (mkey.Links, error) {
	return read(s, replica.Neighbors, store.ParseLinks)
}
