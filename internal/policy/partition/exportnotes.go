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

func (p *Policy) vportNotes(vports int) (notes []string) {
	if vports > 0 {
		notes = append(notes, fmt.Sprintf("OpenSM serves no vports, so those in service (%d) lose their routes, and their keys leave the switch ports", vports))
	}
	if p.NamesAllVPorts() {
		notes = append(notes, "OpenSM serves no vports and refuses ALL_VCAS, which is kept for weft and NVIDIA's manager; take it out before OpenSM reads the file")
	}
	return notes
}

// NamesAllVPorts reports whether the file has ALL_VCAS in a mention that counts.
func (p *Policy) NamesAllVPorts() bool {
	return slices.ContainsFunc(p.virtual, func(g grant) bool {
		isAlls := func(number int) bool {
			return number == 0 || slices.ContainsFunc(p.byType[0], func(all grant) bool { return all.last == number || all.lastIndex0 == number })
		}
		return !isAlls(g.last) || !isAlls(g.lastIndex0)
	})
}

func asMaster(is bool) string {
	if is {
		return ", while its manager is the master,"
	}
	return ""
}
