package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"weft/internal/policy/qos"
)

func (r *report) qos() {
	if !r.Config.Policy.QoS {
		r.heading("QoS is off, so VLs are left as they are.")
		return
	}
	r.heading("QoS")
	r.lanes()
	policy := r.Config.Policy.QoSPolicy
	if policy == nil {
		r.line(1, "There is no policy, so each path has its partition's SL.")
		return
	}
	r.heading("QoS policy, from %s", r.Config.QoSPolicyFile)
	for _, g := range policy.Groups {
		r.line(1, "port group %s: %s", g.Name, r.describeGroup(g))
	}
	for _, l := range policy.Levels {
		r.line(1, "level %s: %s", l.Name, r.describeLevel(l))
	}
	r.line(1, "A path query gets the level of the first rule that it matches:")
	for _, rule := range policy.Rules {
		use := ""
		if rule.Use != "" {
			use = " (" + rule.Use + ")"
		}
		r.line(2, "line %d%s: %s gets %s", rule.Line, use, r.describeRule(rule), levelName(rule.Level))
	}
	r.line(2, "any other query gets %s", levelName(policy.Default))
}

func levelName(l *qos.Level) string {
	if sl := fmt.Sprintf("SL %d", l.SL); l.Name != sl {
		return fmt.Sprintf("level %s (%s)", l.Name, sl)
	}
	return l.Name
}

func (r *report) describeGroup(g *qos.PortGroup) string {
	var who []string
	for _, t := range g.Types {
		who = append(who, "all "+plural(t.String()))
	}
	if g.HasManager {
		who = append(who, "the manager's port")
	}
	if len(g.PKeys) > 0 {
		who = append(who, "the members of "+r.ranges(g.PKeys, "0x%04x"))
	}
	if len(g.GUIDs) > 0 {
		who = append(who, r.ranges(g.GUIDs, "0x%016x"))
	}
	if len(g.Names) > 0 {
		names := slices.SortedFunc(maps.Keys(g.Names), func(a, b qos.PortName) int {
			return cmp.Or(cmp.Compare(a.Description, b.Description), cmp.Compare(a.Num, b.Num))
		})
		who = append(who, list(r, names, func(n qos.PortName) string { return fmt.Sprintf("%s/P%d", n.Description, n.Num) }))
	}
	return cmp.Or(strings.Join(who, "; "), "no ports")
}

func (r *report) describeLevel(l *qos.Level) string {
	parts := []string{fmt.Sprintf("SL %d", l.SL)}
	if l.MTU != 0 {
		parts = append(parts, "mtu-limit "+mtu(l.MTU))
	}
	if l.Rate != 0 {
		parts = append(parts, "rate-limit "+rate(l.Rate))
	}
	if l.HasLifetime {
		parts = append(parts, fmt.Sprintf("packet-life %d (%s)", l.Lifetime, duration(l.Lifetime)))
	}
	if l.RestrictsPKeys() {
		parts = append(parts, "only in partition "+r.ranges(l.PKeys, "0x%04x"))
	}
	return strings.Join(parts, ", ")
}

func (r *report) describeRule(rule *qos.Rule) string {
	group := func(g *qos.PortGroup) string {
		if g.Name == "" {
			return r.describeGroup(g)
		}
		return g.Name
	}
	var conditions []string
	add := func(words, items string) {
		if items != "" {
			conditions = append(conditions, words+" "+items)
		}
	}
	add("from", list(r, rule.Sources, group))
	add("to", list(r, rule.Destinations, group))
	add("with QoS class", r.ranges(rule.Classes, "%d"))
	add("with service ID", r.ranges(rule.ServiceIDs, "0x%x"))
	add("with P_Key", r.ranges(rule.PKeys, "0x%04x"))
	if len(conditions) == 0 {
		return "every query"
	}
	return "a query " + strings.Join(conditions, " and ")
}

func (r *report) ranges(set qos.Ranges, format string) string {
	return list(r, set, func(span qos.Range) string {
		if span.First == span.Last {
			return fmt.Sprintf(format, span.First)
		}
		return fmt.Sprintf(format+"-"+format, span.First, span.Last)
	})
}
