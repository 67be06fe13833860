package lft

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"weft/internal/ib"
)

const (
	expected  = "expected opensm-lfts.dump, opensm.fdbs, or the output of dump_fts or ibroute"
	blockSize = 64
)

var (
	// A description comes after the GUID, and may hold anything.
	lftsHeading = regexp.MustCompile(`^Unicast\s+lids(?:\s+\[0x[[:xdigit:]]+-0x([[:xdigit:]]+)\])?(?:.*?\sguid\s+(\S+))?`)
	fdbsHeading = regexp.MustCompile(`^\w*dump_ucast_routes:\s+Switch\s*(\S*)`)
	mftHeading  = regexp.MustCompile(`^Multicast\s+mlids`)
	lastLine    = regexp.MustCompile(`^\d+\s+(valid\s+)?lids\s+dumped`)
	failedRead  = regexp.MustCompile(`^SubnGet\((LFT)?\) failed`)

	terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
)

type section uint8

const (
	outside section = iota
	inLFTs
	inFDBs
	inMulticast
)

type parser struct {
	Tables
	section section
	// row is the table of the switch whose heading came last.
	guid ib.GUID
	row  []ib.PortNum
	// owners is Tables.Owners, which is too slow to ask for each line.
	owners [ib.MaxUnicastLID + 1]ib.GUID
	// opened and closed count the first and the last lines of tables.
	opened, closed int
	noise          int
}

func newParser() *parser {
	return &parser{Tables: Tables{Switches: map[ib.GUID][]ib.PortNum{}, Owners: map[ib.LID]ib.GUID{}}}
}

func (p *parser) line(line []byte) error {
	line = plain(line)
	if len(line) > 1 && line[0] == '0' && line[1]|0x20 == 'x' {
		p.noise = 0
		return p.entry(line)
	}
	if heading := lftsHeading.FindSubmatch(line); heading != nil {
		if top, ok := parseLID(heading[1]); ok && top%blockSize == 0 {
			p.Omitted = top
		}
		return p.open(inLFTs, heading[2])
	}
	if heading := fdbsHeading.FindSubmatch(line); heading != nil {
		return p.open(inFDBs, heading[1])
	}
	switch p.noise += len(line) + 1; {
	case bytes.IndexByte(line, 0) >= 0:
		return errors.New("not a text file: it holds a NUL byte (is it compressed?)")
	case p.noise > maxNoise:
		return fmt.Errorf("no forwarding table in the %d MiB up to here; %s", maxNoise>>20, expected)
	case failedRead.Match(line):
		return errors.New("the tool could not read a switch's table, so the dump is wrong from here on; make it again")
	case mftHeading.Match(line):
		p.section = inMulticast
	case p.section == inLFTs && lastLine.Match(line):
		p.closed++
	}
	return nil
}

// plain undoes what terminals, web pages and joining files do to a line.
func plain(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = terminalCode.ReplaceAll(line, nil)
	}
	if noBreakSpace := []byte("\u00a0"); bytes.Contains(line, noBreakSpace) {
		line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
}

// open starts a switch's table, or goes on with it: ibroute can print a range of LIDs at a time.
func (p *parser) open(kind section, guidText []byte) error {
	guid, err := ib.ParseGUID(string(guidText[:min(len(guidText), 40)]))
	if err != nil {
		return fmt.Errorf("a table's heading needs its switch's GUID, and %w", err)
	}
	p.keepRow()
	row, again := p.Switches[guid]
	if !again && len(p.Switches) == MaxSwitches {
		return fmt.Errorf("more than the limit of %d switches", MaxSwitches)
	}
	if !again {
		row = make([]ib.PortNum, 0, len(p.row))
	}
	p.section, p.guid, p.row, p.noise = kind, guid, row, 0
	p.opened++
	return nil
}

func (p *parser) keepRow() {
	if p.opened > 0 {
		p.Switches[p.guid] = p.row
	}
}

func (p *parser) finish() error {
	p.keepRow()
	switch {
	case p.opened == 0:
		return errors.New("no unicast forwarding table; " + expected)
	case p.closed > 0 && p.closed == p.opened-1 && p.section == inLFTs:
		return errors.New(`cut short: every table but one ends with a line such as "12 lids dumped"`)
	}
	for _, row := range p.Switches {
		if int(p.Omitted) < len(row) {
			p.Omitted = 0
		}
	}
	return nil
}

func parseLID(digits []byte) (ib.LID, bool) {
	lid, err := strconv.ParseUint(string(digits), 16, 16)
	return ib.LID(lid), err == nil && ib.LID(lid) <= ib.MaxUnicastLID
}
