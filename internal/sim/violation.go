package sim

import (
	"fmt"
	"slices"

	"weft/internal/ib"
)

// maxViolations is how many are kept. Stats counts them all.
const maxViolations = 1000

// Rule names something that hardware demands of a manager.
type Rule string

// The rules that a single message can break.
const (
	RuleHeader        Rule = "header"
	RuleAddress       Rule = "address"
	RuleDirectedRoute Rule = "directed-route"
	RuleModifier      Rule = "modifier"
	RuleTableSize     Rule = "table-size"
	RuleNoSuchPort    Rule = "no-such-port"
	// RuleStateRepeated is also broken by the retry of a Set whose reply was
	// lost, so it is the one rule that a correct manager breaks on a lossy fabric.
	RuleStateRepeated   Rule = "state-repeated"
	RuleStateTransition Rule = "state-transition"
	// RulePortDown can also mean that a cable was pulled, or a function taken down, during a sweep.
	RulePortDown     Rule = "port-down"
	RulePeerNotArmed Rule = "peer-not-armed"
	RulePhysState    Rule = "physical-state"
	RuleStepsMerged  Rule = "steps-merged"
	RuleOwnPortFirst Rule = "own-port-first"
	RuleReregister   Rule = "reregister"
	RuleWidth        Rule = "width"
	RuleSpeed        Rule = "speed"
	// RuleWrongVPort is broken by a Set that has its index in the high half of the modifier, on a device that reads the low one.
	RuleWrongVPort Rule = "wrong-vport"
	// RulePacketLoop is broken by the tables that send an injected packet round a loop.
	RulePacketLoop Rule = "packet-loop"
)

// The rules that both a message and the state of a fabric can break.
const (
	RuleLID           Rule = "lid"
	RuleMasterSM      Rule = "master-sm"
	RuleMTU           Rule = "mtu"
	RuleVLs           Rule = "vls"
	RuleMulticastLoop Rule = "multicast-loop"
)

// The rules that only the state of a fabric can break.
const (
	RuleNotActive        Rule = "not-active"
	RuleNotRetrained     Rule = "not-retrained"
	RuleDownDefault      Rule = "down-default"
	RulePrefix           Rule = "prefix"
	RuleDefaultPKey      Rule = "default-pkey"
	RuleThresholds       Rule = "thresholds"
	RuleLifetimes        Rule = "lifetimes"
	RuleLinearTop        Rule = "linear-top"
	RuleLinearCap        Rule = "linear-cap"
	RuleGarbageRoutes    Rule = "garbage-routes"
	RuleGarbageMulticast Rule = "garbage-multicast"
	RulePortStateChange  Rule = "port-state-change"
	RuleVPortNotActive   Rule = "vport-not-active"
	RulePKeyUnion        Rule = "pkey-union"
	RuleAdaptiveLeftOn   Rule = "adaptive-left-on"
)

// Violation is one breach of a rule.
type Violation struct {
	Node string
	Port ib.PortNum
	Rule Rule
	Text string
}

func (v Violation) String() string {
	return fmt.Sprintf("%v: %s: %s", Place{v.Node, v.Port}, v.Rule, v.Text)
}

// Violations lists the first 1000 messages that hardware refuses or punishes, oldest first.
func (n *Network) Violations() []Violation {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.violations)
}

func (n *Network) violate(p *port, rule Rule, format string, args ...any) {
	n.stats.Violations++
	if len(n.violations) < maxViolations {
		n.violations = append(n.violations, Violation{p.node.ID, p.number, rule, fmt.Sprintf(format, args...)})
	}
}
