package partition

import (
	"fmt"
	"slices"
)

// exportNotes say where OpenSM, given text, will not do as weft does.
func (p *Policy) exportNotes(text string, mentions []mention, ports []Port) []string {
	notes := []string{}
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	for _, part := range p.Partitions {
		if safe := safeName(part.Name); safe != part.Name {
			note("partition %v is called %s, as the file cannot hold the name %.80q; a QoS policy has to use the new name", part.Key, safe, part.Name)
		}
	}
	if slices.ContainsFunc(mentions, func(m mention) bool { return m.membership == both }) {
		note("some ports hold both keys of a partition, so OpenSM needs allow_both_pkeys (-W)")
	}
	if slices.ContainsFunc(p.Partitions, func(part Partition) bool { return part.SL != 0 }) {
		note("some partitions have an SL, so OpenSM needs QoS (-Q)")
	}
	exported, _, err := Parse("the export", text, Options{AllowBoth: p.allowBoth, QoS: true, AnyMGID: true})
	if err != nil {
		return append(notes, "weft cannot read the file back: "+err.Error())
	}
	for _, port := range ports {
		for _, alias := range port.Aliases {
			if p.Names(alias) {
				note("OpenSM ignores the alias %v, so its port %v is named too, and keeps the keys if the alias leaves", alias, port.GUID)
			}
		}
		// Any manager's port may be the master's, or not.
		for _, isMaster := range slices.Compact([]bool{false, port.IsManager}) {
			port.IsManager = isMaster
			want, got := p.KeysOf(port), exported.KeysOf(Port{GUID: port.GUID, Type: port.Type, IsManager: isMaster})
			if !slices.Equal(want, got) {
				note("port %v%s gets the keys %v, in place of %v", port.GUID, asMaster(isMaster), got, want)
			}
		}
	}
	return notes
}

func asMaster(is bool) string {
	if is {
		return ", while its manager is the master,"
	}
	return ""
}
