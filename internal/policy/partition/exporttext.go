package partition

import (
	"fmt"
	"strings"
)

const exportTitle = "# The partitions of weft's file and of its API together, from weft partitions export.\n# Export them again after each change.\n"

// write keeps to what OpenSM reads safely: short lines, every value spelt out, and no ';' on a line of its own.
func (p *Policy) write(mentions []mention) string {
	var text strings.Builder
	text.WriteString(exportTitle)
	hasMembers := map[*Partition]bool{}
	for _, m := range mentions {
		hasMembers[p.Find(m.key)] = true
	}
	for i := range p.Partitions {
		part := &p.Partitions[i]
		for j := range part.Groups {
			part.writeGroup(&text, &part.Groups[j])
		}
		// The last definition decides the SL of paths.
		if !hasMembers[part] {
			fmt.Fprintf(&text, "%s : NONE ;\n", part.head())
		}
	}
	for i, m := range mentions {
		if i > 0 && mentions[i-1].key == m.key && mentions[i-1].index0 == m.index0 {
			fmt.Fprintf(&text, ",\n\t%v", m)
			continue
		}
		if i > 0 {
			text.WriteString(" ;\n")
		}
		fmt.Fprintf(&text, "%s%s :\n\t%v", p.Find(m.key).head(), m.flags(), m)
	}
	return text.String() + " ;\n"
}

func (part *Partition) title() string { return fmt.Sprintf("%s=%v", safeName(part.Name), part.Key) }

func (part *Partition) head() string {
	if part.SL == 0 {
		return part.title()
	}
	return fmt.Sprintf("%s, sl=%d", part.title(), part.SL)
}

// writeGroup gives a group a definition of its own, as an IP group must have its definition's MTU and rate.
func (part *Partition) writeGroup(text *strings.Builder, g *Group) {
	size := fmt.Sprintf("mtu=%d, rate=%d", uint8(g.MTU), uint8(g.Rate))
	rest := fmt.Sprintf("Q_Key=%#x, TClass=%d, FlowLabel=%d", uint32(g.QKey), g.TrafficClass, g.FlowLabel)
	if g.Broadcast && g.Scope == linkLocal && g.SL == part.SL {
		fmt.Fprintf(text, "%s, ipoib, %s, %s : NONE ;\n", part.head(), size, rest)
		return
	}
	fmt.Fprintf(text, "%s, %s :\n\tmgid=%v, scope=%d, sl=%d, %s\n\tNONE ;\n", part.head(), size, g.MGID, g.Scope, g.SL, rest)
}

// safeName has nothing that could end a name, a definition or a line.
func safeName(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("-_.+@/", r) {
			return r
		}
		return '_'
	}, name[:min(len(name), maxExportedName)])
}

// maxExportedName keeps a definition's first line far below the 4 KB that OpenSM reads.
const maxExportedName = 64
