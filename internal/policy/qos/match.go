// Package qos reads OpenSM's QoS options and policy file, and picks the level for a path. It does no I/O.
package qos

import (
	"slices"

	"weft/internal/ib"
)

// Policy is a whole qos-policy.conf. It is never changed once it is made.
type Policy struct {
	Groups []*PortGroup
	// Levels are those of qos-levels.
	Levels []*Level
	// Rules are in order of precedence: those of qos-match-rules, and then those of qos-ulps.
	Rules []*Rule
	// Default is for a query that no rule matches.
	Default *Level

	file      string
	usesNames bool
}

// Port is one end of a path, as far as a rule can name it.
type Port struct {
	// GUID is the port's own, not an alias.
	GUID ib.GUID
	Type ib.NodeType
	Num  ib.PortNum
	// Description is the node's, raw and without its padding.
	Description string
	IsManager   bool
	// Keys are those that the port holds.
	Keys []ib.PKey
}

// Request is what a path query says. A field counts only with its Has.
type Request struct {
	Source, Destination *Port
	ServiceID           uint64
	Class               uint16
	PKey                ib.PKey

	HasServiceID, HasClass, HasPKey bool
}

// Level is what a rule gives to a path. An MTU or Rate of zero is no limit.
type Level struct {
	Name               string
	SL                 ib.SL
	MTU                ib.MTU
	Rate               ib.Rate
	Lifetime           uint8
	HasSL, HasLifetime bool
	// PKeys, unless empty, are the only partitions that the path may use. OpenSM picks the lowest that both ends share.
	PKeys Ranges
	// Rule says what chose the level, in a result of LevelFor.
	Rule string
}

// Rule gives a level to the queries that meet all its conditions. An empty condition is met.
type Rule struct {
	Line                       int
	Use                        string
	Sources, Destinations      []*PortGroup
	Classes, ServiceIDs, PKeys Ranges
	Level                      *Level
}

// PortGroup is the ports that any of its fields takes in.
type PortGroup struct {
	// Name is empty for the GUIDs of a rule in qos-ulps.
	Name, Use    string
	GUIDs, PKeys Ranges
	Names        map[PortName]bool
	Types        []ib.NodeType
	HasManager   bool

	switchNames map[string]bool
}

// PortName is a node's description and the number of one of its ports.
type PortName struct {
	Description string
	Num         ib.PortNum
}

// LevelFor is the level of the first rule that matches, or else the default one. It is nil without a policy.
func (p *Policy) LevelFor(r *Request) *Level {
	if p == nil {
		return nil
	}
	for _, rule := range p.Rules {
		if rule.matches(r) {
			return rule.Level
		}
	}
	return p.Default
}

// UsesNames reports whether LevelFor looks at Port.Description.
func (p *Policy) UsesNames() bool { return p != nil && p.usesNames }

// RestrictsPKeys reports whether the level lists the partitions that a path may use.
func (l *Level) RestrictsPKeys() bool { return l != nil && len(l.PKeys) > 0 }

// AllowsPKey reports whether a path of this level may use key's partition. Without a list, any may be used.
func (l *Level) AllowsPKey(key ib.PKey) bool { return !l.RestrictsPKeys() || l.PKeys.HasPKey(key) }

func (rule *Rule) matches(r *Request) bool {
	return (len(rule.Classes) == 0 || r.HasClass && rule.Classes.Has(uint64(r.Class))) &&
		(len(rule.ServiceIDs) == 0 || r.HasServiceID && rule.ServiceIDs.Has(r.ServiceID)) &&
		(len(rule.PKeys) == 0 || r.HasPKey && rule.PKeys.HasPKey(r.PKey)) &&
		admits(rule.Sources, r.Source) && admits(rule.Destinations, r.Destination)
}

func admits(groups []*PortGroup, port *Port) bool {
	for _, g := range groups {
		if port != nil && g.Has(port) {
			return true
		}
	}
	return len(groups) == 0
}

// Has reports whether the port is in the group.
func (g *PortGroup) Has(port *Port) bool {
	if slices.Contains(g.Types, port.Type) || g.HasManager && port.IsManager || g.GUIDs.Has(uint64(port.GUID)) || g.hasName(port) {
		return true
	}
	if len(g.PKeys) > 0 {
		for _, key := range port.Keys {
			if key.IsValid() && g.PKeys.HasPKey(key) {
				return true
			}
		}
	}
	return false
}

// hasName lets any port of a switch stand for its port 0, as they share one GUID.
func (g *PortGroup) hasName(port *Port) bool {
	if port.Type == ib.Switch {
		return g.switchNames[port.Description]
	}
	return g.Names[PortName{port.Description, port.Num}]
}
