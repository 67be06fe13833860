package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/subnet"
)

// The text is lines of fields with tabs between, the most precious first, and each of use without the others:
//
//	begun   TIME              in seconds since 1970
//	down    TIME END END      where END is GUID PORT TYPE PORTS DESCRIPTION
//	up      0    END END
//	record  TIME GUID PORT LOSSES ERRORS
const (
	headerStart = "# weft links, version "
	header      = headerStart + "1\n"
	trailer     = "# end\n"
	// MaxText is above the text of a full subnet with all of its records.
	MaxText = 64 << 20
)

// ErrNewer is for a text that must not be overwritten.
var ErrNewer = errors.New("it is from a later weft")

// Text is all that the ledger knows. It holds up the other methods only to copy the maps.
func (l *Ledger) Text() []byte {
	l.mu.Lock()
	view, expected, records, begun := l.view, l.expected, maps.Clone(l.records), l.begun
	l.mu.Unlock()
	text := []byte(header)
	if !begun.IsZero() {
		text = append(appendNumbers(append(text, "begun"...), uint64(begun.Unix())), '\n')
	}
	for _, link := range l.allDown() {
		text = appendLink(text, "down", link.Since.Unix(), link)
	}
	for _, link := range expected {
		text = appendLink(text, "up", 0, link)
	}
	if view != nil {
		for id, p := range view.AllPorts() {
			if view.IsFirstEnd(id) {
				text = appendLink(text, "up", 0, &Link{A: subnet.EndAt(view.Fabric, id), B: subnet.EndAt(view.Fabric, p.Peer)})
			}
		}
	}
	for _, port := range slices.SortedFunc(maps.Keys(records), ib.NodePort.Compare) {
		for _, t := range records[port] {
			text = appendPort(appendNumbers(append(text, "record"...), uint64(t.last.Unix())), port)
			text = append(appendNumbers(text, t.losses, t.errors), '\n')
		}
	}
	return append(text, trailer...)
}

func appendNumbers(text []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		text = strconv.AppendUint(append(text, '\t'), n, 10)
	}
	return text
}

func appendPort(text []byte, port ib.NodePort) []byte {
	return appendNumbers(strconv.AppendUint(append(text, "\t0x"...), uint64(port.Node), 16), uint64(port.Port))
}

func appendLink(text []byte, state string, since int64, link *Link) []byte {
	text = appendNumbers(append(text, state...), uint64(since))
	for _, end := range link.ends() {
		text = appendNumbers(appendPort(text, end.Name()), uint64(end.Node.Info.Type), uint64(end.Node.Info.NumPorts))
		text = append(append(text, '\t'), end.Node.Description.String()...)
	}
	return append(text, '\n')
}

// Restore replaces what the ledger knows by the lines of a Text that can be read, and says what is wrong with the first that cannot.
func (l *Ledger) Restore(text []byte) error {
	body, isKnown := bytes.CutPrefix(text, []byte(header))
	if !isKnown {
		var version int
		if _, err := fmt.Sscanf(string(text[:min(len(text), 2*len(header))]), headerStart+"%d", &version); err == nil && version > 1 {
			return ErrNewer
		}
		return errors.New("it is cut short, or is not weft's")
	}
	var read Ledger
	var damage error
	body, isWhole := bytes.CutSuffix(body, []byte(trailer))
	if !isWhole {
		body, damage = body[:bytes.LastIndexByte(body, '\n')+1], errors.New("it is cut short")
	}
	number := 1
	for line := range strings.Lines(string(body)) {
		if number++; !read.take(strings.TrimSuffix(line, "\n")) {
			damage = cmp.Or(damage, fmt.Errorf("line %d is damaged", number))
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	read.keepOlder(l)
	l.view, l.expected, l.down, l.records, l.begun = nil, read.expected, read.down, read.records, read.begun
	l.version++
	return damage
}

// keepOlder takes from another ledger what happened before l was begun. l lacks that because it never knew, not because it was told to forget.
func (l *Ledger) keepOlder(older *Ledger) {
	if older.begun.IsZero() || !older.begun.Before(l.begun) {
		return
	}
	isUp := map[ib.NodePort]bool{}
	for _, link := range l.expected {
		isUp[link.A.Name()], isUp[link.B.Name()] = true, true
	}
	for _, link := range older.down {
		if a, b := link.A.Name(), link.B.Name(); link.Since.Before(l.begun) && !isUp[a] && !isUp[b] && l.down[a] == nil && l.down[b] == nil {
			l.remember(link)
		}
	}
	for port, tallies := range older.records {
		if tallies = slices.DeleteFunc(slices.Clone(tallies), func(t tally) bool { return !t.last.Before(l.begun) }); len(tallies) > 0 {
			if l.records == nil {
				l.records = map[ib.NodePort][]tally{}
			}
			l.records[port] = append(tallies, l.records[port]...)
		}
	}
	l.begun = older.begun
}

// fields is what is left of a line. bad says that one could not be read.
type fields struct {
	rest string
	bad  bool
}

func (f *fields) text() (field string) {
	field, f.rest, _ = strings.Cut(f.rest, "\t")
	return field
}

func (f *fields) number(bits int) uint64 {
	n, err := strconv.ParseUint(f.text(), 0, bits)
	f.bad = f.bad || err != nil
	return n
}

func (f *fields) port() ib.NodePort {
	return ib.NodePort{Node: ib.GUID(f.number(64)), Port: ib.PortNum(f.number(8))}
}

func (f *fields) end() subnet.End {
	port := f.port()
	info := mad.NodeInfo{NodeGUID: port.Node, Type: ib.NodeType(f.number(8)), NumPorts: ib.PortNum(f.number(8))}
	f.bad = f.bad || !info.Type.IsValid() || port.Port == 0 || port.Port > info.NumPorts
	return subnet.End{Node: fabric.Node{Info: info, Description: mad.Describe(f.text())}, Port: port.Port}
}

func (l *Ledger) take(line string) bool {
	// JSON has no year beyond 9999.
	const timeBits = 37
	f := &fields{rest: line}
	kind, at := f.text(), time.Unix(int64(f.number(timeBits)), 0)
	if kind == "begun" && !f.bad && f.rest == "" {
		l.begun = at
		return true
	}
	if kind == "record" {
		port, t := f.port(), tally{at, f.number(64), f.number(64)}
		// A link has tallies of two days' hours, and of the days in the longest age.
		const mostOfALink = 4000
		if f.bad || f.rest != "" || len(l.records[port]) >= mostOfALink || len(l.records) >= maxTallies {
			return false
		}
		if l.records == nil {
			l.records = map[ib.NodePort][]tally{}
		}
		l.records[port] = append(l.records[port], t)
		return true
	}
	link := &Link{A: f.end(), B: f.end()}
	switch {
	case f.bad || f.rest != "" || link.A.Name() == link.B.Name():
		return false
	case kind == "down":
		link.Since = at
		l.remember(link)
	case kind == "up" && len(l.expected) < maxDown:
		l.expected = append(l.expected, link)
	default:
		return false
	}
	return true
}
