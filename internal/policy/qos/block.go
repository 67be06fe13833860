package qos

import (
	"slices"
	"strings"
)

// entry is something that a block may hold: a field if its word ends in a colon, and else an inner block.
type entry struct {
	word string
	// read starts after the word, which is at the position given.
	read func(at int)
	// once refuses a second one, and needed a block without any.
	once, needed bool
}

// block reads entries up to the end of the block of that kind, which starts at a position.
func (p *parser) block(kind string, start int, entries ...entry) {
	end := "end-" + kind
	outer := p.stops
	defer func() { p.stops = outer }()
	p.stops = func(rest string) bool {
		word := wordAt(rest)
		isField := strings.HasPrefix(strings.TrimLeftFunc(rest[len(word):], isBlank), ":")
		return word == end || isField && find(entries, word) >= 0
	}

	seen := make([]bool, len(entries))
	for p.err == nil && !p.takeWord(end) {
		at, i := p.next(), find(entries, p.peek())
		switch {
		case i < 0:
			p.expected(choices(entries, end))
		case seen[i] && entries[i].once:
			p.failAt(at, "expected only one %q in a %s", entries[i].word, kind)
		default:
			seen[i] = true
			p.entry(entries[i])
		}
	}
	for i, e := range entries {
		if e.needed && !seen[i] {
			p.failAt(start, "expected %q in this %s", e.word, kind)
		}
	}
}

func (p *parser) entry(e entry) {
	at := p.next()
	word, isField := strings.CutSuffix(e.word, ":")
	if p.take(word); isField {
		p.need(":")
	}
	e.read(at)
}

// section is a block that holds any number of one kind of block.
func (p *parser) section(kind, inner string, read func(at int)) entry {
	return entry{word: kind, read: func(at int) { p.block(kind, at, entry{word: inner, read: read}) }}
}

func find(entries []entry, word string) int {
	return slices.IndexFunc(entries, func(e entry) bool { return strings.TrimSuffix(e.word, ":") == word })
}

func choices(entries []entry, last string) string {
	words := make([]string, len(entries))
	for i, e := range entries {
		words[i] = `"` + e.word + `"`
	}
	if last == "" {
		words, last = words[:len(words)-1], entries[len(entries)-1].word
	}
	return strings.Join(words, ", ") + ` or "` + last + `"`
}
