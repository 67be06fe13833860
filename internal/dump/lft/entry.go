package lft

import (
	"bytes"
	"fmt"
	"strconv"

	"weft/internal/ib"
)

// entry reads one of these:
//
//	0x0002 001 # Channel Adapter portguid 0x0002c90300000071: 'H0'
//	0x0003 004 : (path #2 out of 2: portguid 0x0002c90300000071)
//	0x0004 : 001  : 01   : yes
//	0x0005 : UNREACHABLE
func (p *parser) entry(line []byte) error {
	switch p.section {
	case inMulticast:
		return nil
	case outside:
		return fmt.Errorf("an entry comes before any switch's heading; %s", expected)
	}
	lidText, rest := nextWord(line[len("0x"):])
	lid, ok := parseLID(lidText)
	if !ok {
		return fmt.Errorf("expected a unicast LID, 0x0000 to %#04x, at the start of %.60q", uint16(ib.MaxUnicastLID), line)
	}
	portText, rest := nextWord(rest)
	if p.section == inFDBs && string(portText) == "UNREACHABLE" {
		return nil
	}
	port, err := strconv.ParseUint(string(portText), 10, 8)
	// No table of opensm.fdbs has a last line, so only this shows one that is cut short within a number.
	if err != nil || p.section == inFDBs && len(rest) == 0 && len(portText) < 3 {
		return fmt.Errorf("expected a port, 000 to 255, after the LID in %.60q", line)
	}
	if lid == 0 {
		return nil
	}
	if err := p.setOwner(lid, rest); err != nil {
		return err
	}
	return p.setPort(lid, ib.PortNum(port))
}

func (p *parser) setPort(lid ib.LID, port ib.PortNum) error {
	for len(p.row) <= int(lid) {
		p.row = append(p.row, ib.NoRoute)
	}
	if old := p.row[lid]; old != ib.NoRoute && old != port {
		return fmt.Errorf("switch %v sends LID %#04x to port %d here, and to port %d on an earlier line", p.guid, uint16(lid), port, old)
	}
	p.row[lid] = port
	return nil
}

func (p *parser) setOwner(lid ib.LID, remark []byte) error {
	_, rest, found := bytes.Cut(remark, []byte("portguid"))
	if !found {
		return nil
	}
	word, _ := nextWord(rest)
	number, err := strconv.ParseUint(string(bytes.TrimPrefix(word, []byte("0x"))), 16, 64)
	switch guid, old := ib.GUID(number), p.owners[lid]; {
	case err != nil:
		return fmt.Errorf("expected a GUID after portguid, not %.40q", word)
	case guid == 0 || guid == old:
	case old != 0:
		return fmt.Errorf("LID %#04x belongs to port %v here, and to port %v on an earlier line", uint16(lid), guid, old)
	default:
		p.owners[lid], p.Owners[lid] = guid, guid
	}
	return nil
}

func nextWord(text []byte) (word, rest []byte) {
	parts := func(c byte) bool { return c == ' ' || c == '\t' || c == ':' }
	for len(text) > 0 && parts(text[0]) {
		text = text[1:]
	}
	end := 0
	for end < len(text) && !parts(text[end]) && text[end] != '#' && text[end] != ')' {
		end++
	}
	return text[:end], text[end:]
}
