package fabric

import (
	"iter"
	"slices"
)

const pageSize = 64

// pages is a list whose copies can share the pages that do not differ. An element never moves.
type pages[T any] struct {
	pages []*[pageSize]T
	len   int
}

func (p *pages[T]) at(i int) *T { return &p.pages[uint(i)/pageSize][uint(i)%pageSize] }

// grow adds zero elements, up to that length.
func (p *pages[T]) grow(length int) {
	for len(p.pages)*pageSize < length {
		p.pages = append(p.pages, new([pageSize]T))
	}
	p.len = max(p.len, length)
}

// clone shares nothing.
func (p *pages[T]) clone() pages[T] {
	c := p.fork()
	for i, page := range c.pages {
		c.pages[i] = new(*page)
	}
	return c
}

// fork shares every page, so only set may change it.
func (p *pages[T]) fork() pages[T] { return pages[T]{slices.Clone(p.pages), p.len} }

// set changes a fork of origin, and first copies the page if they still share it.
func (p *pages[T]) set(i int, value *T, origin *pages[T]) {
	p.grow(i + 1)
	if page := i / pageSize; page < len(origin.pages) && p.pages[page] == origin.pages[page] {
		p.pages[page] = new(*origin.pages[page])
	}
	*p.at(i) = *value
}

// follow is a fork of p with the elements of now that are new, or at one of the indexes and different.
func (p *pages[T]) follow(now *pages[T], indexes iter.Seq[int], equal func(a, b *T) bool) pages[T] {
	next := p.fork()
	for i := range indexes {
		if i < p.len && !equal(p.at(i), now.at(i)) {
			next.set(i, now.at(i), p)
		}
	}
	for i := p.len; i < now.len; i++ {
		next.set(i, now.at(i), p)
	}
	return next
}

// differences yields the indexes at which p differs from an older list, which is no longer. It skips the pages that they share.
func (p *pages[T]) differences(old *pages[T], equal func(a, b *T) bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n, page := range p.pages {
			if n < len(old.pages) && page == old.pages[n] {
				continue
			}
			for i := n * pageSize; i < min((n+1)*pageSize, p.len); i++ {
				if (i >= old.len || !equal(p.at(i), old.at(i))) && !yield(i) {
					return
				}
			}
		}
	}
}

func identical[T comparable](a, b *T) bool { return *a == *b }
