package fabric

import (
	"math/bits"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Block is the number of one block of an LFT.
type Block uint16

const maxBlocks = (int(ib.MaxUnicastLID) + 1) / mad.LinearBlockSize

// BlockOf is the block that holds a LID's entry.
func BlockOf(lid ib.LID) Block { return Block(lid / mad.LinearBlockSize) }

// First is the lowest LID of the block.
func (b Block) First() int { return int(b) * mad.LinearBlockSize }

// LFT is what a switch is known to hold in its linear forwarding table.
type LFT struct {
	// Entries is indexed by LID, up to the switch's LinearFDBTop. It has a meaning
	// in known blocks only. It is shared with plans and snapshots, so it is never changed.
	Entries []ib.PortNum
	known   [maxBlocks / 64]uint64
}

// Knows reports whether the switch has confirmed a block.
func (t *LFT) Knows(b Block) bool { return t.known[b/64]>>(b%64)&1 != 0 }

func (t *LFT) knowsAll() bool {
	whole, rest := t.Blocks()/64, t.Blocks()%64
	return !slices.ContainsFunc(t.known[:whole], func(word uint64) bool { return ^word != 0 }) && (rest == 0 || ^t.known[whole]<<(64-rest) == 0)
}

// Confirm records that the switch holds what Entries has for a block.
func (t *LFT) Confirm(b Block) { t.known[b/64] |= 1 << (b % 64) }

// Forget records that a block may hold anything.
func (t *LFT) Forget(b Block) { t.known[b/64] &^= 1 << (b % 64) }

// Resize is the table under another LinearFDBTop. What a higher one exposes is not known.
func (t *LFT) Resize(size int) LFT {
	next := *t
	if size <= len(t.Entries) {
		next.Entries = t.Entries[:size:size]
		return next
	}
	next.Entries = slices.Concat(t.Entries, slices.Repeat([]ib.PortNum{ib.NoRoute}, size-len(t.Entries)))
	for b := BlockOf(ib.LID(len(t.Entries))); b < next.Blocks(); b++ {
		next.Forget(b)
	}
	return next
}

// Blocks is the number of blocks that Entries spans.
func (t *LFT) Blocks() Block {
	return Block((len(t.Entries) + mad.LinearBlockSize - 1) / mad.LinearBlockSize)
}

// AllBlocks lists them.
func (t *LFT) AllBlocks() []Block { return (&LFT{Entries: t.Entries}).Unknown() }

// Unknown lists the blocks of Entries that the switch has not confirmed.
func (t *LFT) Unknown() []Block {
	var unknown []Block
	for word, known := range t.known {
		for left := ^known; left != 0; left &= left - 1 {
			b := Block(word*64 + bits.TrailingZeros64(left))
			if b >= t.Blocks() {
				return unknown
			}
			unknown = append(unknown, b)
		}
	}
	return unknown
}

// Slice is the part of Entries in one block. The last may be short, and any beyond it is empty.
func (t *LFT) Slice(b Block) []ib.PortNum {
	size := len(t.Entries)
	return t.Entries[min(b.First(), size):min(b.First()+mad.LinearBlockSize, size)]
}

// Matches reports whether a block from the switch is what Entries has. What
// lies above LinearFDBTop has no meaning, and is not compared.
func (t *LFT) Matches(b Block, held *mad.LinearBlock) bool {
	want := t.Slice(b)
	return slices.Equal(want, held[:len(want)])
}

// Toward is a table of the wanted entries, in which only the blocks that
// already hold them are known. The rest are what has to be written.
func (t *LFT) Toward(entries []ib.PortNum) LFT {
	next := LFT{Entries: entries}
	for b := range next.Blocks() {
		want, held := next.Slice(b), t.Slice(b)
		if t.Knows(b) && len(held) >= len(want) && slices.Equal(want, held[:len(want)]) {
			next.Confirm(b)
		}
	}
	return next
}

// Lookup is the port that the switch is known to send a LID out of, or ib.NoRoute.
func (t *LFT) Lookup(lid ib.LID) ib.PortNum {
	if int(lid) >= len(t.Entries) || !t.Knows(BlockOf(lid)) {
		return ib.NoRoute
	}
	return t.Entries[lid]
}
