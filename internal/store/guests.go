package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"weft/internal/fault"
	"weft/internal/ib"
)

// guestFile has a line for each guest in guid2lid: its GUID, that of its last port, and its rank there. The lowest left first.
const guestFile = "guests"

type guestPlace struct {
	port ib.GUID
	rank uint64
}

// LoadGuests reads each port's guests, in order. A line that makes no sense costs only itself.
func (d Dir) LoadGuests() (map[ib.GUID][]ib.GUID, fault.List) {
	var faults fault.List
	text, err := d.read(guestFile)
	if err != nil {
		faults.Add(fault.StateFile, "cannot read the stored guests, so those that have gone stay in guid2lid: %v", err)
	}
	guests, problems := parseGuests(text)
	d.reportDamage(guestFile, problems, &faults)
	return guests, faults
}

func parseGuests(text string) (map[ib.GUID][]ib.GUID, []error) {
	places, problems := parseEntries(text, parseGuestLine, func(guest ib.GUID, earlier guestPlace) error {
		return fmt.Errorf("%v is port %v's on an earlier line", guest, earlier.port)
	})
	byRank := func(a, b ib.GUID) int { return cmp.Or(cmp.Compare(places[a].rank, places[b].rank), cmp.Compare(a, b)) }
	guests := map[ib.GUID][]ib.GUID{}
	for _, guest := range slices.SortedFunc(maps.Keys(places), byRank) {
		port := places[guest].port
		guests[port] = append(guests[port], guest)
	}
	return guests, problems
}

// SaveGuests replaces the stored guests.
func (d Dir) SaveGuests(guests map[ib.GUID][]ib.GUID) error {
	return d.write(guestFile, formatGuests(guests), public)
}

func formatGuests(guests map[ib.GUID][]ib.GUID) []byte {
	const lineSize = len("0x0123456789abcdef 0x0123456789abcdef 10\n")
	lines := 0
	for _, list := range guests {
		lines += len(list)
	}
	text := make([]byte, 0, lineSize*lines)
	for _, port := range slices.Sorted(maps.Keys(guests)) {
		for rank, guest := range guests[port] {
			text = appendHex(appendHex(text, uint64(guest), 8, " "), uint64(port), 8, " ")
			text = append(strconv.AppendInt(text, int64(rank), 10), '\n')
		}
	}
	return text
}

func parseGuestLine(words []string) (ib.GUID, guestPlace, error) {
	if len(words) == 3 {
		guest, guestErr := ib.ParseGUID(words[0])
		port, portErr := ib.ParseGUID(words[1])
		rank, rankErr := strconv.ParseUint(words[2], 10, 64)
		if errors.Join(guestErr, portErr, rankErr) == nil && guest != 0 && port != 0 {
			return guest, guestPlace{port, rank}, nil
		}
	}
	return 0, guestPlace{}, errors.New("expected a guest's GUID, its port's GUID, and a number")
}
