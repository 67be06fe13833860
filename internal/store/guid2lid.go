package store

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"

	"weft/internal/fault"
	"weft/internal/ib"
)

const lidFile = "guid2lid"

// LoadLIDs reads the LIDs that ports were given. A line that makes no sense
// costs only itself, and is among the faults. A file that cannot be read at all is an error.
func (d Dir) LoadLIDs() (map[ib.GUID]ib.LIDRange, fault.List, error) {
	text, err := d.read(lidFile)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the stored LIDs: %w; fix the file, or move it away to start without", err)
	}
	lids, problems := parseLIDs(text)
	var faults fault.List
	d.reportDamage(lidFile, problems, &faults)
	return lids, faults, nil
}

// SaveLIDs replaces the stored LIDs.
func (d Dir) SaveLIDs(lids map[ib.GUID]ib.LIDRange) error {
	return d.write(lidFile, FormatLIDs(lids), public)
}

// FormatLIDs is the text of guid2lid.
func FormatLIDs(lids map[ib.GUID]ib.LIDRange) []byte {
	const entrySize = len("0x0123456789abcdef 0x0001 0x0001\n\n")
	text, guids := make([]byte, 0, entrySize*len(lids)), slices.AppendSeq(make([]ib.GUID, 0, len(lids)), maps.Keys(lids))
	slices.Sort(guids)
	for _, guid := range guids {
		r := lids[guid]
		text = appendHex(text, uint64(guid), 8, " ")
		text = appendHex(text, uint64(r.Base), 2, " ")
		// OpenSM takes an entry to run on until an empty line.
		text = appendHex(text, uint64(r.Last()), 2, "\n\n")
	}
	return text
}

// appendHex adds the last size bytes of n. A new vport may wait for these files, and fmt would take much longer.
func appendHex(text []byte, n uint64, size int, after string) []byte {
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], n)
	return append(hex.AppendEncode(append(text, "0x"...), number[len(number)-size:]), after...)
}

func parseLIDs(text string) (map[ib.GUID]ib.LIDRange, []error) {
	return parseEntries(text, parseLIDLine, func(guid ib.GUID, earlier ib.LIDRange) error {
		return fmt.Errorf("%v has LID %d on an earlier line", guid, earlier.Base)
	})
}

func parseLIDLine(words []string) (ib.GUID, ib.LIDRange, error) {
	if len(words) != 3 {
		return 0, ib.LIDRange{}, errors.New("expected a port GUID, its first LID and its last LID")
	}
	guid, err := ib.ParseGUID(words[0])
	if err != nil {
		return 0, ib.LIDRange{}, err
	}
	first, firstErr := strconv.ParseUint(words[1], 0, 16)
	last, lastErr := strconv.ParseUint(words[2], 0, 16)
	r := ib.LIDRange{Base: ib.LID(first), LMC: ib.LMC(bits.Len64(last - first))}
	if firstErr != nil || lastErr != nil || !r.IsValid() || r.Last() != ib.LID(last) {
		return 0, ib.LIDRange{}, fmt.Errorf("%.20q to %.20q is not an aligned range of 1, 2, 4 … 128 unicast LIDs", words[1], words[2])
	}
	return guid, r, nil
}

// ParseLIDs reads that whole or not at all.
func ParseLIDs(text []byte) (map[ib.GUID]ib.LIDRange, error) {
	lids, problems := parseLIDs(string(text))
	return lids, errors.Join(problems...)
}
