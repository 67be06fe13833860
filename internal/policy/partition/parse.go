package partition

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/textfile"
)

// ErrEmpty is the error for a file that has nothing but blanks and comments.
var ErrEmpty = errors.New("defines no partition")

// Options are the settings that change what a file means.
type Options struct {
	// AllowBoth lets a port hold the full and the limited key of one partition.
	AllowBoth bool
	QoS       bool
	// AnyMGID turns off the checks of ipoib_mcgroup_creation_validation.
	AnyMGID bool
}

type parser struct {
	file    *textfile.File
	options Options
	policy  *Policy
	// open is the definition whose semicolon is still to come.
	open *definition

	mentions int
	// generated holds the keys that the file left to be chosen, of which lastGenerated is the highest.
	generated     map[ib.PKey]bool
	lastGenerated ib.PKey
	groups        map[ib.GID]definedGroup
}

// Parse reads a partitions.conf, as UTF-8 with \n line ends. Messages call it
// file. With an error there is no policy.
func Parse(file, text string, o Options) (*Policy, fault.List, error) {
	p := newParser(textfile.NewFile(file, text), o)
	last := token{}
	for line := range (token{text: text}).split("\n") {
		if line, _, _ = line.cut("#"); line.text == "" {
			continue
		}
		if err := p.line(line); err != nil {
			return nil, nil, err
		}
		last = line
	}
	if last.text == "" {
		return nil, nil, fmt.Errorf("%s: %w", file, ErrEmpty)
	}
	// What is missing might have limited the members that are there.
	if p.open != nil && strings.HasSuffix(last.text, ",") {
		return nil, nil, p.file.Errorf(last.end(), "expected another member or ';', found the end of the file: is it cut short?")
	}
	if p.open != nil {
		p.warn(last.end(), "the last definition has no ';': is the file cut short?")
	}
	return p.finish(), p.file.Warnings(fault.PartitionFile), nil
}

// newParser starts with what every file implies: Default=0x7fff: ALL=limited, SELF=full.
func newParser(file *textfile.File, o Options) *parser {
	p := &parser{
		file: file, options: o,
		policy:    &Policy{index: map[ib.PKey]int{}, keyByName: map[string]ib.PKey{}, byGUID: map[ib.GUID]grants{}, allowBoth: o.AllowBoth},
		generated: map[ib.PKey]bool{}, groups: map[ib.GID]definedGroup{},
	}
	p.addPartition("Default", defaultKey)
	implied := definition{key: defaultKey}
	p.grantAll(p.mention(&implied, limited))
	p.policy.manager = grants{p.mention(&implied, full)}
	return p
}

// line reads a line without its comment. A definition may go on over many lines, but its head is on one.
func (p *parser) line(rest token) error {
	for rest.text != "" {
		part, after, closed := rest.cut(";")
		if p.open == nil {
			head, body, found := part.cut(":")
			if !found {
				return p.file.Errorf(part.end(), "expected a definition such as \"name=0x0001 : members ;\", with its ':' on this line, found %s", orSemicolon(part))
			}
			if err := p.define(head); err != nil {
				return err
			}
			part = body
		}
		if err := p.members(part); err != nil {
			return err
		}
		if closed {
			p.open = nil
		}
		rest = after
	}
	return nil
}

func orSemicolon(t token) token {
	if t.text == "" {
		t.text = ";"
	}
	return t
}

func (p *parser) finish() *Policy {
	policy := p.policy
	for t := range policy.byType {
		policy.byType[t] = settle(policy.byType[t])
	}
	policy.manager, policy.virtual = settle(policy.manager), settle(policy.virtual)
	policy.named = slices.Sorted(maps.Keys(policy.byGUID))
	for guid, mentions := range policy.byGUID {
		policy.byGUID[guid] = settle(mentions)
	}
	return policy
}

func (p *parser) warn(at int, format string, args ...any) {
	p.file.Warn(fault.PartitionFile, at, format, args...)
}
