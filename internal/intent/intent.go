// Package intent is what operators have asked of a running manager: members of
// partitions, and drains. It has their stored form, and does no I/O.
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

// The limits, within which a State fits one request to etcd.
const (
	MaxPartitions = 4096
	// MaxMembers counts a GUID once for each of its partitions.
	MaxMembers = 65_536
	MaxDrains  = 1024
	// MaxName is the bytes of a partition's name.
	MaxName = 64
	// MaxText is the bytes of a drain's name or reason.
	MaxText = 200
)

// State is never changed once it is made: its methods return another. The zero value is empty.
type State struct {
	// Partitions are by key, without the membership bit.
	Partitions map[ib.PKey]Partition
	Drains     map[Place]Drain
}

// Partition adds to the partition file's, or stands by itself.
type Partition struct {
	Name    string
	IPoIB   bool
	Members map[ib.GUID]Member
}

// Member is the terms of a port GUID or an alias.
type Member struct {
	Full bool
	// Index0 asks for the key to come first. A GUID has it in one partition at most.
	Index0 bool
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
	return slices.SortedFunc(maps.Keys(s.Drains), func(a, b Place) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Port, b.Port))
	})
}

// Equal reports whether both ask for the same.
func (s State) Equal(other State) bool {
	return maps.EqualFunc(s.Drains, other.Drains, func(a, b Drain) bool {
		return a.Name == b.Name && a.Reason == b.Reason && a.Since.Equal(b.Since)
	}) && maps.EqualFunc(s.Partitions, other.Partitions, func(a, b Partition) bool {
		return a.Name == b.Name && a.IPoIB == b.IPoIB && maps.Equal(a.Members, b.Members)
	})
}

func checkKey(key ib.PKey) error {
	switch {
	case !key.IsValid():
		return fmt.Errorf("%v is no P_Key: expected 0x0001 to 0x7ffe", key)
	case key.SamePartition(ib.DefaultPKey):
		return errors.New("the default partition is the partition file's alone")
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
	return cmp.Or(checkKey(key), checkText("a partition's name", p.Name, MaxName))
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
	default:
		return nil
	}
}
