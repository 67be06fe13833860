// Package intent is what a running manager has to remember: the members of partitions, drains, disabled ports and jobs that
// operators have asked for, and the ports that copied a GUID. It has their stored form, and does no I/O.
package intent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"weft/internal/ib"
)

// The limits. Those of jobs, and the others together, each fit one request to etcd.
const (
	MaxPartitions = 4096
	// MaxMembers counts a GUID once for each of its partitions.
	MaxMembers  = 65_536
	MaxDrains   = 1024
	MaxDisabled = 1024
	MaxCopies   = 2048
	MaxJobs     = 4096
	// MaxJobPorts is for all jobs together. A subnet has no more LIDs.
	MaxJobPorts = 49_152
	// MaxName is the bytes of a partition's or a job's name.
	MaxName = 64
	// MaxText is the bytes of a drain's name or reason.
	MaxText = 200
)

// State is never changed once it is made: its methods return another. The zero value is empty.
type State struct {
	// Partitions are by key, without the membership bit.
	Partitions map[ib.PKey]Partition
	Drains     map[Place]Drain
	// Disabled are by the switch port that is written.
	Disabled map[Place]Disabled
	Copies   map[Copy]bool
	// Jobs are by name.
	Jobs map[string]Job
}

// Partition adds to the partition file's, or stands by itself.
type Partition struct {
	Name  string
	IPoIB bool
	Flags
	Members map[ib.GUID]Member
}

// Member is the terms of a port GUID or an alias.
type Member struct {
	Full bool
	// Index0 asks for the key to come first. A GUID has it in one partition at most.
	Index0 bool
	// Isolated makes a port a limited member of the default partition.
	Isolated bool
}

// Place is the link at a port of a node, or with port 0 a whole switch.
type Place struct {
	Node ib.GUID
	Port ib.PortNum
}

// Drain keeps routes off a Place.
type Drain struct {
	// Name is the node's, for while it is away.
	Name   string
	Reason string
	Since  time.Time
}

// Places are the drained ones, in order.
func (s State) Places() []Place {
	return slices.SortedFunc(maps.Keys(s.Drains), Place.compare)
}

func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Node, other.Node), cmp.Compare(p.Port, other.Port))
}

// Isolated is the GUIDs that any partition isolates.
func (s State) Isolated() map[ib.GUID]bool {
	isolated := map[ib.GUID]bool{}
	for _, p := range s.Partitions {
		for guid, member := range p.Members {
			if member.Isolated {
				isolated[guid] = true
			}
		}
	}
	return isolated
}

// Equal reports whether both ask for the same.
func (s State) Equal(other State) bool {
	return maps.Equal(s.Copies, other.Copies) && maps.EqualFunc(s.Drains, other.Drains, Drain.equal) && maps.EqualFunc(s.Disabled, other.Disabled, Disabled.equal) &&
		maps.EqualFunc(s.Partitions, other.Partitions, Partition.equal) && maps.EqualFunc(s.Jobs, other.Jobs, Job.equal)
}

func (d Drain) equal(other Drain) bool {
	return d.Name == other.Name && d.Reason == other.Reason && d.Since.Equal(other.Since)
}

func (p Partition) equal(other Partition) bool {
	return p.Name == other.Name && p.IPoIB == other.IPoIB && p.Flags == other.Flags && maps.Equal(p.Members, other.Members)
}

func checkKey(key ib.PKey) error {
	switch {
	case !key.IsValid():
		return fmt.Errorf("%v is no P_Key: expected 0x0001 to 0x7ffe", key)
	case key.SamePartition(ib.DefaultPKey):
		return errors.New("the default partition's members are set in a partition file; isolating a member of another partition makes it limited there")
	default:
		return nil
	}
}

func checkText(what, text string, limit int) error {
	if len(text) > limit || !utf8.ValidString(text) || ib.Printable(text) != text {
		return fmt.Errorf("%s must be printable text of at most %d bytes", what, limit)
	}
	return nil
}

func (p Partition) check(key ib.PKey) error {
	if _, zero := p.Members[0]; zero {
		return errors.New("zero is no port's GUID")
	}
	return cmp.Or(checkKey(key), p.Flags.check(), checkText("a partition's name", p.Name, MaxName))
}

func (d Drain) check(place Place) error {
	if place.Node == 0 {
		return errors.New("zero is no node's GUID")
	}
	return cmp.Or(checkText("a node's name", d.Name, MaxText), checkText("a reason", d.Reason, MaxText))
}

func (s State) checkSize() error {
	members := 0
	for _, p := range s.Partitions {
		members += len(p.Members)
	}
	switch {
	case len(s.Partitions) > MaxPartitions:
		return fmt.Errorf("the API keeps at most %d partitions", MaxPartitions)
	case members > MaxMembers:
		return fmt.Errorf("the API keeps at most %d members, in all partitions together", MaxMembers)
	case len(s.Drains) > MaxDrains:
		return fmt.Errorf("there can be at most %d drains", MaxDrains)
	case len(s.Disabled) > MaxDisabled:
		return fmt.Errorf("at most %d ports can be disabled", MaxDisabled)
	case len(s.Jobs) > MaxJobs:
		return fmt.Errorf("there can be at most %d jobs", MaxJobs)
	case s.jobPorts() > MaxJobPorts:
		return fmt.Errorf("jobs can have at most %d ports, all together", MaxJobPorts)
	case len(s.Copies) > MaxCopies:
		return fmt.Errorf("at most %d copies of GUIDs are remembered", MaxCopies)
	default:
		return nil
	}
}
