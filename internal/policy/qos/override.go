package qos

import (
	"fmt"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
	"weft/internal/textfile"
)

// OverrideSLs gives each partition that a rule names by P_Key, and its IPoIB
// groups, the SL of that rule's level. The last such rule wins. There is one
// message for each partition that changes. Otherwise, unicast IPoIB would
// follow the rule, and its multicast would not.
func (p *Policy) OverrideSLs(partitions *partition.Policy) (*partition.Policy, fault.List) {
	if p == nil {
		return partitions, nil
	}
	keyed := slices.DeleteFunc(slices.Clone(p.Rules), func(r *Rule) bool { return len(r.PKeys) == 0 || !r.Level.HasSL })
	slices.Reverse(keyed)

	var faults fault.List
	sls := map[ib.PKey]ib.SL{}
	for _, part := range partitions.Partitions {
		i := slices.IndexFunc(keyed, func(r *Rule) bool { return r.PKeys.HasPKey(part.Key) })
		if i < 0 {
			continue
		}
		sl := keyed[i].Level.SL
		if change := describeChange(&part, sl); change != "" {
			sls[part.Key] = sl
			faults.Add(fault.GroupSL, "%s:%d: this rule gives SL %d to partition %s (%s)%s",
				p.file, keyed[i].Line, sl, textfile.Quote(part.Name), part.Key, change)
		}
	}
	if len(sls) == 0 {
		return partitions, nil
	}
	return partitions.WithSLs(sls), faults
}

// describeChange is empty if sl changes nothing.
func describeChange(part *partition.Partition, sl ib.SL) string {
	for _, g := range part.Groups {
		if g.IsIPoIB() && g.SL != sl {
			return fmt.Sprintf(" and its IPoIB groups; OpenSM 3.3.23 would leave group %s on SL %d", g.MGID, g.SL)
		}
	}
	if part.SL != sl {
		return fmt.Sprintf("; OpenSM 3.3.23 would leave the partition on SL %d", part.SL)
	}
	return ""
}
