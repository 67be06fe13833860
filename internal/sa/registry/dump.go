package registry

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// Dump is the contents of an opensm-sa.dump.
type Dump struct {
	Aliases       []AliasBlock
	Groups        []SavedGroup
	Subscriptions []SavedSubscription
	Services      []*Service
}

// AliasBlock is a block of a port's GUID table.
type AliasBlock struct {
	Port   ib.GUID
	Record mad.GUIDInfoRecord
}

// SavedGroup is a group and its members.
type SavedGroup struct {
	Record    mad.MCMemberRecord
	Permanent bool
	Members   []SavedMember
}

// SavedMember is a membership.
type SavedMember struct {
	GID   ib.GID
	State mad.JoinState
	Proxy bool
}

// SavedSubscription is a subscription and where its reports go.
type SavedSubscription struct {
	Subscriber ib.GID
	Info       mad.InformInfo
	Address    transport.Address
	Trusted    bool
}

// Sort puts d in an order that depends on its contents alone.
func (d *Dump) Sort() {
	slices.SortStableFunc(d.Aliases, func(a, b AliasBlock) int { return cmp.Compare(a.Port, b.Port) })
	slices.SortFunc(d.Groups, func(a, b SavedGroup) int { return compareGIDs(a.Record.MGID, b.Record.MGID) })
	for _, g := range d.Groups {
		slices.SortFunc(g.Members, func(a, b SavedMember) int { return compareGIDs(a.GID, b.GID) })
	}
	slices.SortStableFunc(d.Subscriptions, func(a, b SavedSubscription) int {
		return cmp.Or(compareGIDs(a.Subscriber, b.Subscriber), cmp.Compare(a.Address.QP, b.Address.QP))
	})
	slices.SortFunc(d.Services, CompareServices)
}

// Format is the file's text. What OpenSM has no field for goes at the end of a line, where it does not look.
func (d *Dump) Format() []byte {
	var out bytes.Buffer
	for _, a := range d.Aliases {
		fmt.Fprintf(&out, "%s base_guid=%v lid=0x%04x block_num=0x%x", aliasHeading, a.Port, a.Record.LID, a.Record.Block)
		for i, guid := range a.Record.GUIDs {
			fmt.Fprintf(&out, " guid%d=%v", i, guid)
		}
		out.WriteString("\n\n")
	}
	for i := range d.Groups {
		formatGroup(&out, &d.Groups[i])
	}
	for i := range d.Subscriptions {
		formatSubscription(&out, &d.Subscriptions[i])
	}
	for _, s := range d.Services {
		formatService(&out, s)
	}
	return out.Bytes()
}

// wide is 16 bytes as two numbers.
func wide(b []byte) string { return fmt.Sprintf("0x%x:0x%x", b[:8], b[8:16]) }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func formatGroup(out *bytes.Buffer, g *SavedGroup) {
	r, wire, kind := &g.Record, mad.Marshal(&g.Record), ""
	if g.Permanent {
		kind = " " + wellKnown
	}
	fmt.Fprintf(out, "%s 0x%04x %s:", groupHeading, r.MLID, kind)
	formatFields(out, groupFields, wire)
	fmt.Fprintf(out, " proxy_join=0x%x\n\n", bit(r.ProxyJoin))
	for _, m := range g.Members {
		fmt.Fprintf(out, "%s port_gid=%s scope_state=0x%x%x proxy_join=0x%x\n\n", memberHeading, wide(m.GID[:]), r.Scope, m.State, bit(m.Proxy))
	}
}

func formatSubscription(out *bytes.Buffer, s *SavedSubscription) {
	fmt.Fprintf(out, "%s subscriber_gid=%s subscriber_enum=0x0 InformInfo:", subscriptionHeading, wide(s.Subscriber[:]))
	formatFields(out, informFields, mad.Marshal(&s.Info))
	a := &s.Address
	fmt.Fprintf(out, " rep_addr: lid=0x%04x path_bits=0x%02x static_rate=0x00 remote_qp=0x%08x remote_qkey=0x%08x pkey_ix=0x%04x sl=0x%02x",
		a.LID, a.PathBits, a.QP, ib.ManagementQKey, a.PKeyIndex, a.SL)
	if s.Trusted {
		out.WriteString(" trusted=0x1")
	}
	out.WriteString("\n\n")
}

func formatService(out *bytes.Buffer, s *Service) {
	wire := mad.Marshal(&s.Record)
	name, exact := quotable(s.Record.Name)
	out.WriteString(serviceHeading)
	formatFields(out, serviceFields, wire)
	fmt.Fprintf(out, " name='%s'", name)
	formatFields(out, serviceDataFields, wire)
	fmt.Fprintf(out, " modified_time=0x%x lease_period=0x%x", uint32(s.Since.Unix()), s.Period)
	if !exact {
		fmt.Fprintf(out, " name_bytes=0x%x", s.Record.Name)
	}
	out.WriteString("\n\n")
}

func formatFields(out *bytes.Buffer, fields []wireField, wire []byte) {
	for _, f := range fields {
		value := wire[f.offset:][:f.size]
		if f.size == wideSize {
			fmt.Fprintf(out, " %s=%s", f.name, wide(value))
			continue
		}
		number := binary.BigEndian.Uint64(append(make([]byte, 8-f.size), value...))
		fmt.Fprintf(out, " %s=0x%0*x", f.name, f.digits, number)
	}
}

// quotable is a service's name with "?" for whatever could end its quotes or its line. A host chooses the name.
func quotable(name [64]byte) (text string, exact bool) {
	whole := string(bytes.TrimRight(name[:], "\x00"))
	text, _, _ = strings.Cut(whole[:min(len(whole), len(name)-1)], "\x00")
	text = strings.Map(func(r rune) rune {
		if r == '\'' || r == utf8.RuneError || !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
	return text, text == whole
}
