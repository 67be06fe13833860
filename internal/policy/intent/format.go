package intent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"weft/internal/ib"
)

// The version rises with any change that an older weft would misread. A state is stored in the oldest
// that can hold it, so that an older standby reads it for as long as possible.
const (
	firstVersion = 1
	// copiesVersion adds isolated members, and copies.
	copiesVersion = 2
	jobsVersion   = 3
	// version 4 adds disabled ports, and partitions' flags.
	version = 4
)

type storedState struct {
	Version    int               `json:"version"`
	Partitions []storedPartition `json:"partitions"`
	Drains     []storedDrain     `json:"drains"`
	Copies     []storedCopy      `json:"copies,omitempty"`
	Jobs       []storedJob       `json:"jobs,omitempty"`
	Disabled   []storedDisabled  `json:"disabled,omitempty"`
}

type storedPartition struct {
	PKey  string  `json:"pkey"`
	Name  string  `json:"name,omitempty"`
	IPoIB bool    `json:"ipoib,omitempty"`
	MTU   int     `json:"mtu,omitempty"`
	Gbps  float64 `json:"gbps,omitempty"`
	SL    int     `json:"sl,omitempty"`
	storedMembers
	Isolated storedMembers `json:"isolated,omitzero"`
}

// storedMembers has a list for each kind of terms, so that each GUID is stored once.
type storedMembers struct {
	Full          []string `json:"full,omitempty"`
	Limited       []string `json:"limited,omitempty"`
	FullIndex0    []string `json:"full_index0,omitempty"`
	LimitedIndex0 []string `json:"limited_index0,omitempty"`
}

func (p *storedPartition) list(terms Member) *[]string {
	lists := &p.storedMembers
	if terms.Isolated {
		lists = &p.Isolated
	}
	switch {
	case terms.Full && terms.Index0:
		return &lists.FullIndex0
	case terms.Index0:
		return &lists.LimitedIndex0
	case terms.Full:
		return &lists.Full
	default:
		return &lists.Limited
	}
}

type storedCopy struct {
	Node string     `json:"node"`
	Port ib.PortNum `json:"port"`
	GUID string     `json:"guid"`
}

func (s State) leastVersion() int {
	for _, p := range s.Partitions {
		if p.Flags != (Flags{}) {
			return version
		}
	}
	switch {
	case len(s.Disabled) > 0:
		return version
	case len(s.Jobs) > 0:
		return jobsVersion
	case len(s.Copies) > 0 || len(s.Isolated()) > 0:
		return copiesVersion
	default:
		return firstVersion
	}
}

type storedDrain struct {
	Node string `json:"node"`
	// Port is a pointer because one that is left out must not stand for the whole switch.
	Port   *ib.PortNum `json:"port"`
	Name   string      `json:"name,omitempty"`
	Reason string      `json:"reason,omitempty"`
	Since  time.Time   `json:"since"`
}

// Format is the stored form, which is the same for equal States.
func (s State) Format() ([]byte, error) {
	stored := storedState{Version: s.leastVersion(), Partitions: []storedPartition{}, Drains: []storedDrain{}}
	for _, key := range slices.Sorted(maps.Keys(s.Partitions)) {
		p := s.Partitions[key]
		entry := storedPartition{PKey: key.String(), Name: p.Name, IPoIB: p.IPoIB, MTU: p.MTU.Bytes(), Gbps: p.Gbps(), SL: int(p.SL)}
		for _, guid := range slices.Sorted(maps.Keys(p.Members)) {
			list := entry.list(p.Members[guid])
			*list = append(*list, guid.String())
		}
		stored.Partitions = append(stored.Partitions, entry)
	}
	for _, place := range s.Places() {
		d := s.Drains[place]
		stored.Drains = append(stored.Drains, storedDrain{place.Node.String(), &place.Port, d.Name, d.Reason, d.Since.UTC()})
	}
	for _, c := range s.SortedCopies() {
		stored.Copies = append(stored.Copies, storedCopy{c.At.Node.String(), c.At.Port, c.GUID.String()})
	}
	for _, name := range s.JobNames() {
		stored.Jobs = append(stored.Jobs, s.Jobs[name].stored(name))
	}
	for _, place := range s.DisabledPorts() {
		stored.Disabled = append(stored.Disabled, s.Disabled[place].stored(place))
	}
	text, err := json.MarshalIndent(stored, "", "\t")
	return append(text, '\n'), err
}

// Parse reads the stored form, whole or not at all.
func Parse(text []byte) (State, error) {
	var head struct{ Version int }
	if err := json.Unmarshal(text, &head); err != nil {
		return State{}, damaged(text, err)
	}
	if head.Version > version {
		return State{}, fmt.Errorf("it has version %d, from a newer weft, and this one reads up to version %d", head.Version, version)
	}
	var stored storedState
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	s := emptyState()
	err := decoder.Decode(&stored)
	if err == nil {
		err = s.fill(&stored)
	}
	if err != nil {
		return State{}, damaged(text, err)
	}
	return s, nil
}

// damaged says where a slip in an edit is, which encoding/json does not.
func damaged(text []byte, err error) error {
	lineOf := func(offset int64) int {
		return 1 + bytes.Count(text[:min(max(int(offset)-1, 0), len(text))], []byte("\n"))
	}
	if bad, is := errors.AsType[*json.SyntaxError](err); is {
		err = fmt.Errorf("line %d: %w", lineOf(bad.Offset), err)
	} else if bad, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		err = fmt.Errorf("line %d: %w", lineOf(bad.Offset), err)
	} else if bad, is := errors.AsType[*time.ParseError](err); is {
		err = fmt.Errorf("%.40q is no time: expected one like 2026-12-01T08:00:00Z", bad.Value)
	}
	return fmt.Errorf("it is damaged: %s", ib.Printable(fmt.Sprintf("%.200s", err)))
}

func (s State) fill(stored *storedState) error {
	if stored.Version < firstVersion || stored.Partitions == nil || stored.Drains == nil {
		return errors.New(`expected "version", "partitions" and "drains"`)
	}
	first := map[ib.GUID]bool{}
	for _, p := range stored.Partitions {
		if err := s.fillPartition(&p, first); err != nil {
			return fmt.Errorf("partition %.20q: %w", p.PKey, err)
		}
	}
	for _, d := range stored.Drains {
		if err := s.fillDrain(&d); err != nil {
			return fmt.Errorf("the drain of %.20q: %w", d.Node, err)
		}
	}
	for _, c := range stored.Copies {
		if err := s.fillCopy(&c); err != nil {
			return fmt.Errorf("the copy of %.20q: %w", c.GUID, err)
		}
	}
	for _, j := range stored.Jobs {
		if err := s.fillJob(&j); err != nil {
			return fmt.Errorf("job %.20q: %w", j.Name, err)
		}
	}
	for _, d := range stored.Disabled {
		if err := s.fillDisabled(&d); err != nil {
			return fmt.Errorf("the disabled port of %.20q: %w", d.Node, err)
		}
	}
	if stored.Version < s.leastVersion() {
		return fmt.Errorf(`"isolated" and "copies" need version %d, "jobs" need version %d, and "disabled", "mtu", "gbps" and "sl" need version %d`,
			copiesVersion, jobsVersion, version)
	}
	return s.checkSize()
}

func (s State) fillCopy(stored *storedCopy) error {
	node, badNode := ib.ParseGUID(stored.Node)
	guid, badGUID := ib.ParseGUID(stored.GUID)
	c := Copy{Place{node, stored.Port}, guid}
	s.Copies[c] = true
	return cmp.Or(badNode, badGUID, c.check())
}

// fillPartition adds to first the GUIDs that ask for index 0.
func (s State) fillPartition(stored *storedPartition, first map[ib.GUID]bool) error {
	number, err := strconv.ParseUint(stored.PKey, 0, 15)
	key := ib.PKey(number)
	if _, repeated := s.Partitions[key]; err != nil || repeated {
		return errors.New("expected a P_Key from 0x0001 to 0x7ffe that no other has")
	}
	p := Partition{Name: stored.Name, IPoIB: stored.IPoIB, Members: map[ib.GUID]Member{}}
	if p.Flags, err = FlagsOf(stored.MTU, stored.Gbps, stored.SL); err != nil {
		return err
	}
	for bits := range 8 {
		terms := Member{Full: bits&1 != 0, Index0: bits&2 != 0, Isolated: bits&4 != 0}
		for _, word := range *stored.list(terms) {
			guid, err := ib.ParseGUID(word)
			if _, repeated := p.Members[guid]; err != nil || repeated || terms.Index0 && first[guid] {
				return cmp.Or(err, fmt.Errorf("%v is listed twice", guid))
			}
			p.Members[guid], first[guid] = terms, first[guid] || terms.Index0
		}
	}
	s.Partitions[key] = p
	return p.check(key)
}

func (s State) fillDrain(stored *storedDrain) error {
	node, err := ib.ParseGUID(stored.Node)
	if err != nil || stored.Port == nil {
		return cmp.Or(err, errors.New(`expected a "port", which is 0 for a whole switch`))
	}
	place, d := Place{node, *stored.Port}, Drain{stored.Name, stored.Reason, stored.Since}
	if _, repeated := s.Drains[place]; repeated {
		return errors.New("it is listed twice")
	}
	s.Drains[place] = d
	return d.check(place)
}
