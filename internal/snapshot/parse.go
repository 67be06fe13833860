package snapshot

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/textfile"
	"weft/internal/topofile"
)

type parser struct {
	Snapshot
	ended          bool
	ports, answers int
	// seen has each distinct run of data once, as most tables are alike.
	seen map[string]string
	// err is the first thing wrong with the line.
	err error
}

func newParser() *parser { return &parser{seen: map[string]string{}} }

func (p *parser) parse(words []string) error {
	if len(words) == 0 {
		return nil
	}
	p.err = nil
	switch kind, count := words[0], len(words)-1; {
	case p.ended:
		return errors.New("there is more after the end")
	case kind == "get" && (count == 7 || count == 6 && words[6] == silent) && p.Devices != nil:
		p.get(words[1:])
	case kind == "link" && count == 3 && p.Devices != nil:
		peers := p.Devices[len(p.Devices)-1].Peers
		peers[p.number(words[1], 10, len(peers)-1)] = Place{p.number(words[2], 10, topofile.MaxNodes), ib.PortNum(p.number(words[3], 10, int(ib.MaxPortNum)))}
	case kind == "device" && count == 3:
		p.device(words[1:])
	case kind == "weft" && count == 2:
		if version := p.number(words[2], 10, 1<<30); p.err == nil && version != Version {
			return fmt.Errorf("its format has version %d, and this weft reads version %d; use a weft as new as the one that took it", version, Version)
		}
	case kind == "taken" && count == 1:
		if p.Taken, p.err = time.Parse(time.RFC3339, words[1]); p.err != nil {
			return fmt.Errorf("%s is no time such as 2025-01-31T12:00:00Z", textfile.Quote(words[1]))
		}
	case kind == "by":
		p.By = ib.Printable(strings.Join(words[1:], " "))
	case kind == "anonymised" && count == 0:
		p.Anonymised = true
	case kind == "local" && count == 1:
		p.LocalPort = ib.PortNum(p.number(words[1], 10, int(ib.MaxPortNum)))
	case kind == "end" && count == 0:
		p.ended = true
	default:
		return fmt.Errorf("%s is no line that a snapshot has here", textfile.Quote(strings.Join(words, " ")))
	}
	return p.err
}

// number is 0 if it is wrong, so that it can serve as an index all the same.
func (p *parser) number(word string, base, most int) int {
	value, err := strconv.ParseUint(word, base, 32)
	if err != nil || value > uint64(most) {
		p.err = cmp.Or(p.err, fmt.Errorf("%s is no number from 0 to %s", textfile.Quote(word), strconv.FormatInt(int64(most), base)))
		return 0
	}
	return int(value)
}

func (p *parser) data(word string, class mad.Class) string {
	if word == noData {
		return ""
	}
	data, err := hex.DecodeString(word)
	if err != nil || len(data) > DataSize(class) {
		p.err = cmp.Or(p.err, fmt.Errorf("%s is not up to %d bytes in hexadecimal", textfile.Quote(word), DataSize(class)))
		return ""
	}
	text := trim(data)
	if known, found := p.seen[text]; found {
		return known
	}
	p.seen[text] = text
	return text
}

func (p *parser) device(words []string) {
	var kind ib.NodeType
	for each, name := range typeNames {
		if name == words[1] {
			kind = each
		}
	}
	index, ports := p.number(words[0], 10, topofile.MaxNodes-1), p.number(words[2], 10, int(ib.MaxPortNum))
	switch p.ports += ports; {
	case p.err != nil:
	case index != len(p.Devices):
		p.err = fmt.Errorf("expected device %d", len(p.Devices))
	case kind == 0 || ports == 0:
		p.err = errors.New("expected a switch, adapter or router with at least one port")
	case p.ports > topofile.MaxPorts:
		p.err = fmt.Errorf("there are over %d ports", topofile.MaxPorts)
	default:
		p.Devices = append(p.Devices, NewDevice(kind, ib.PortNum(ports)))
	}
}

func (p *parser) get(words []string) {
	d := &p.Devices[len(p.Devices)-1]
	q := Question{
		Agent: ib.PortNum(p.number(words[0], 10, len(d.Peers)-1)), Class: mad.Class(p.number(words[1], 16, 0x7f)),
		Attr: mad.AttrID(p.number(words[2], 16, 0xffff)), Modifier: uint32(p.number(words[3], 16, 0xffffffff)),
	}
	q.Data = p.data(words[4], q.Class)
	a := Answer{Silent: len(words) == 6}
	if !a.Silent {
		a.Status, a.Data = mad.Status(p.number(words[5], 16, 0x7fff)), p.data(words[6], q.Class)
	}
	if p.answers++; p.answers > MaxAnswers {
		p.err = fmt.Errorf("there are over %d answers", MaxAnswers)
	} else if p.err == nil && d.IsSwitch() != (q.Agent == 0) {
		p.err = errors.New("a switch answers by port 0, and no other device does")
	}
	d.Answers[q] = a
}

// check sees to what all users of a snapshot rely on.
func (p *parser) check() error {
	if len(p.Devices) == 0 {
		return errors.New("it has no devices")
	}
	if local := &p.Devices[0]; int(p.LocalPort) >= len(local.Peers) || local.IsSwitch() != (p.LocalPort == 0) {
		return fmt.Errorf("it cannot have been taken on port %d of its first device", p.LocalPort)
	}
	for i := range p.Devices {
		for port, peer := range p.Devices[i].Peers {
			here := Place{i, ib.PortNum(port)}
			if peer != (Place{}) && (port == 0 || peer.Port == 0 || peer == here || peer.Device >= len(p.Devices) ||
				int(peer.Port) >= len(p.Devices[peer.Device].Peers) || p.Devices[peer.Device].Peers[peer.Port] != here) {
				return fmt.Errorf("the link of device %d port %d does not lead to a port that leads back", i, port)
			}
		}
	}
	return nil
}
