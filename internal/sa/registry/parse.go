package registry

import (
	"fmt"
	"math/bits"
	"strings"
	"time"
	"unicode"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// UnknownPKeyIndex is beyond every table. It stands for an older dump's pkey=0xffff, which meant the default partition.
const UnknownPKeyIndex ib.PKeyIndex = 0xffff

var lineReaders = []struct {
	heading string
	read    func(*Dump, *line)
}{
	{memberHeading, (*Dump).readMember},
	{groupHeading, (*Dump).readGroup},
	{aliasHeading, (*Dump).readAliases},
	{subscriptionHeading, (*Dump).readSubscription},
	{serviceHeading, (*Dump).readService},
}

// Parse reads a dump. A damaged record is an error. Lines of other kinds are
// passed over with one warning, unless the file has nothing else.
func Parse(file, text string) (*Dump, fault.List, error) {
	d, l := &Dump{}, &line{file: file, values: map[string]span{}}
	var firstStrange error
	records, strange := 0, 0
	for l.text = range strings.SplitSeq(text, "\n") {
		l.number++
		l.text = strings.TrimRightFunc(l.text, unicode.IsSpace)
		content := strings.TrimLeftFunc(l.text, unicode.IsSpace)
		switch {
		case content == "" || content[0] == '#':
		case d.read(l, content):
			records++
		default:
			if strange++; strange == 1 {
				l.fail(len(l.text)-len(content), "expected %q, %q, %q, %q or %q",
					groupHeading, memberHeading, serviceHeading, subscriptionHeading, aliasHeading)
				firstStrange, l.err = l.err, nil
			}
		}
		if l.err != nil {
			return nil, nil, l.err
		}
	}
	var faults fault.List
	if strange > 0 && records == 0 {
		return nil, nil, firstStrange
	} else if strange > 0 {
		faults.Add(fault.StateFile, "%v; lines passed over: %d", firstStrange, strange)
	}
	return d, faults, nil
}

// read takes in a line, and reports whether it is of a known kind.
func (d *Dump) read(l *line, content string) bool {
	for _, r := range lineReaders {
		if startsWith(content, r.heading) {
			l.split()
			r.read(d, l)
			return true
		}
	}
	return false
}

// startsWith takes any white space between the heading's words.
func startsWith(content, heading string) bool {
	for word := range strings.FieldsSeq(heading) {
		rest, ok := strings.CutPrefix(content, word)
		if !ok {
			return false
		}
		content = strings.TrimLeftFunc(rest, unicode.IsSpace)
	}
	return true
}

func (d *Dump) readAliases(l *line) {
	a := AliasBlock{Port: ib.GUID(l.hex("base_guid", 64))}
	a.Record.LID, a.Record.Block = ib.LID(l.hex("lid", 16)), uint8(l.hex("block_num", 8))
	for i := range a.Record.GUIDs {
		a.Record.GUIDs[i] = ib.GUID(l.hex(fmt.Sprint("guid", i), 64))
	}
	d.Aliases = append(d.Aliases, a)
}

func (d *Dump) readGroup(l *line) {
	g := SavedGroup{Permanent: strings.Contains(strings.Join(strings.Fields(l.text), " "), wellKnown)}
	l.record(&g.Record, groupFields)
	g.Record.ProxyJoin = l.hex("proxy_join", 8) != 0
	d.Groups = append(d.Groups, g)
}

func (d *Dump) readMember(l *line) {
	if len(d.Groups) == 0 {
		l.fail(0, "a member of no group: expected %q first", groupHeading)
		return
	}
	g := &d.Groups[len(d.Groups)-1]
	g.Members = append(g.Members, SavedMember{
		GID: l.wide("port_gid"), State: mad.JoinState(l.hex("scope_state", 8) & 0xf), Proxy: l.hex("proxy_join", 8) != 0,
	})
}

func (d *Dump) readSubscription(l *line) {
	s := SavedSubscription{Subscriber: l.wide("subscriber_gid")}
	l.record(&s.Info, informFields)
	s.Address = transport.Address{
		LID: ib.LID(l.hex("lid", 16)), PathBits: uint8(l.hex("path_bits", 8)), QP: ib.QP(l.hex("remote_qp", 24)),
	}
	if l.has("pkey") && !l.has("pkey_ix") {
		s.Address.PKeyIndex = ib.PKeyIndex(bits.ReverseBytes16(uint16(l.hex("pkey", 16))))
	} else {
		s.Address.PKeyIndex = ib.PKeyIndex(l.hex("pkey_ix", 16))
	}
	s.Address.SL = ib.SL(l.hex("sl", 4))
	s.Trusted = l.has("trusted") && l.hex("trusted", 1) == 1
	d.Subscriptions = append(d.Subscriptions, s)
}

func (d *Dump) readService(l *line) {
	s := &Service{}
	l.record(&s.Record, serviceFields)
	name, _ := l.value("name")
	copy(s.Record.Name[:], name)
	l.record(&s.Record, serviceDataFields)
	s.Since, s.Period = time.Unix(int64(l.hex("modified_time", 32)), 0), uint32(l.hex("lease_period", 32))
	if l.has("name_bytes") {
		l.bytes("name_bytes", s.Record.Name[:])
	}
	d.Services = append(d.Services, s)
}
