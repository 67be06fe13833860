package perf

import (
	"encoding/binary"
	"math/bits"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// packed is an account between readings, in a tenth of the room. It never changes, so snapshots share it.
// It has two masks of the fields that are not zero, and then those, all as varints.
type packed struct {
	fields   string
	redirect *mad.Destination
}

const numFields = 128

// flat has all of an account as numbers.
type flat [numFields]uint64

// each is the one list of an account's plain numbers, with their places in f.
func (f *flat) each(a *account, visit func(field, place *uint64)) {
	at := firstPlain
	for _, list := range [...][]uint64{a.Totals[:], a.held[:], a.moved[:], a.last[:], a.rises.fresh[:], a.rises.owed[:]} {
		for i := range list {
			visit(&list[i], &f[at])
			at++
		}
	}
}

// The places in a flat of what is not a plain number.
const (
	placeKept = iota
	placeFull
	placeWide
	placeFlags
	placeStreak
	placeSpan
	placeTimes
	firstPlain = placeTimes + 4
)

func (a *account) times() [firstPlain - placeTimes]*time.Time {
	return [...]*time.Time{&a.Read, &a.seen, &a.lastError, &a.rated}
}

// relate turns what a counter holds into its difference from the total, which is mostly zero, and back.
func (a *account) relate() {
	for c := range NumCounters {
		a.held[c] ^= a.Totals[c] / c.unit()
	}
}

// pack counts times from an epoch that is before all of them.
func pack(a account, epoch time.Time) packed {
	f := flat{placeKept: uint64(a.Kept), placeFull: uint64(a.Full), placeWide: uint64(a.wide), placeStreak: uint64(a.rises.streak), placeSpan: uint64(a.Span)}
	for i, flag := range [...]bool{a.Stale, a.rises.blamed} {
		if flag {
			f[placeFlags] |= 1 << i
		}
	}
	for i, t := range a.times() {
		if !t.IsZero() {
			f[placeTimes+i] = uint64(t.Sub(epoch))
		}
	}
	a.relate()
	f.each(&a, func(field, place *uint64) { *place = *field })
	var masks [numFields / 64]uint64
	for i, value := range f {
		if value != 0 {
			masks[i/64] |= 1 << (i % 64)
		}
	}
	out := binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, 512), masks[0]), masks[1])
	for _, value := range f {
		if value != 0 {
			out = binary.AppendUvarint(out, value)
		}
	}
	return packed{string(out), a.redirect}
}

// unpack makes a new account of the zero packed.
func (p packed) unpack(port ib.NodePort, epoch time.Time) account {
	rest := []byte(p.fields)
	next := func() uint64 {
		value, size := binary.Uvarint(rest)
		rest = rest[size:]
		return value
	}
	var f flat
	for half, mask := range [...]uint64{next(), next()} {
		for ; mask != 0; mask &= mask - 1 {
			f[64*half+bits.TrailingZeros64(mask)] = next()
		}
	}
	a := account{wide: Set(f[placeWide]), redirect: p.redirect, rises: rises{streak: uint(f[placeStreak]), blamed: f[placeFlags]&2 != 0}}
	a.Port = Port{NodePort: port, Kept: Set(f[placeKept]), Full: Set(f[placeFull]), Stale: f[placeFlags]&1 != 0, Span: time.Duration(f[placeSpan])}
	for i, t := range a.times() {
		if f[placeTimes+i] != 0 {
			*t = epoch.Add(time.Duration(f[placeTimes+i]))
		}
	}
	f.each(&a, func(field, place *uint64) { *field = *place })
	a.relate()
	return a
}
