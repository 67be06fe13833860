package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp/mkey"
)

const (
	keyFile  = "guid2mkey"
	linkFile = "neighbors"
	// recentKeyFile has the entries of mkey.AnyPort and mkey.Secrets, which are none of OpenSM's business.
	recentKeyFile = "recent_mkeys"
)

// LoadKeys reads the ports' M_Keys, and the links that say which port is where.
// A line that makes no sense costs only itself. Keys that cannot be read at all are an error.
func (d Dir) LoadKeys() (mkey.Keys, mkey.Links, fault.List, error) {
	text, err := d.read(keyFile)
	if err != nil {
		return nil, nil, nil, fmt.Errorf("cannot read the stored M_Keys: %w; fix the file, or move it away to start without", err)
	}
	var faults fault.List
	keys, problems := parseKeys(text)
	d.reportDamage(keyFile, problems, &faults)
	if text, err = d.read(recentKeyFile); err != nil {
		faults.Add(fault.StateFile, "cannot read the M_Key that was configured before: %v", err)
	}
	recent, problems := parseKeys(text)
	d.reportDamage(recentKeyFile, problems, &faults)
	maps.Copy(keys, recent)
	if text, err = d.read(linkFile); err != nil {
		faults.Add(fault.StateFile, "cannot read the stored links, so finding a port's M_Key may take longer: %v", err)
	}
	links, problems := parseLinks(text)
	d.reportDamage(linkFile, problems, &faults)
	return keys, links, faults, nil
}

// SaveKeys replaces the stored keys. They are on the disk when it returns, as a port is about to depend on them.
func (d Dir) SaveKeys(keys mkey.Keys) error {
	recent := mkey.Keys{}
	for _, entry := range [...]ib.GUID{mkey.AnyPort, mkey.Secrets} {
		if held, ok := keys[entry]; ok {
			recent[entry] = held
		}
	}
	if len(recent) > 0 {
		if err := d.write(recentKeyFile, formatKeys(recent), private); err != nil {
			return err
		}
	}
	if err := d.write(keyFile, formatPortKeys(keys), private); err != nil {
		return err
	}
	return d.sync()
}

// sync puts the names of the files on the disk.
func (d Dir) sync() error {
	folder, err := os.Open(string(d))
	if err != nil {
		return err
	}
	defer folder.Close()
	// Some file systems cannot sync a folder.
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// SaveLinks replaces the stored links.
func (d Dir) SaveLinks(links mkey.Links) error { return d.write(linkFile, FormatLinks(links), private) }

func formatPortKeys(keys mkey.Keys) []byte {
	keys = maps.Clone(keys)
	delete(keys, mkey.AnyPort)
	delete(keys, mkey.Secrets)
	return formatKeys(keys)
}

func formatKeys(keys mkey.Keys) []byte {
	var text []byte
	for _, guid := range slices.Sorted(maps.Keys(keys)) {
		text = fmt.Appendf(text, "%v 0x%016x", guid, uint64(keys[guid].Key))
		// OpenSM reads the first key, and does not mind a second.
		if next := keys[guid].Next; next != 0 {
			text = fmt.Appendf(text, " 0x%016x", uint64(next))
		}
		text = append(text, "\n\n"...)
	}
	return text
}

// FormatLinks is the text of neighbors.
func FormatLinks(links mkey.Links) []byte {
	var text []byte
	for _, near := range slices.SortedFunc(maps.Keys(links), func(a, b mkey.End) int {
		return cmp.Or(cmp.Compare(a.GUID, b.GUID), cmp.Compare(a.Port, b.Port))
	}) {
		text = fmt.Appendf(text, "%v:%d %v:%d\n\n", near.GUID, near.Port, links[near].GUID, links[near].Port)
	}
	return text
}

// parseKeys quotes nothing in its errors, as any word may be a key.
func parseKeys(text string) (mkey.Keys, []error) {
	return parseEntries(text, func(words []string) (ib.GUID, mkey.Held, error) {
		var numbers [3]uint64
		ok := len(words) == 2 || len(words) == 3
		for i := 0; ok && i < len(words); i++ {
			var err error
			numbers[i], err = strconv.ParseUint(words[i], 0, 64)
			ok = err == nil
		}
		if !ok || numbers[0] == 0 {
			return 0, mkey.Held{}, errors.New("expected a port GUID and its M_Key")
		}
		return ib.GUID(numbers[0]), mkey.Held{Key: ib.MKey(numbers[1]), Next: ib.MKey(numbers[2])}, nil
	}, portClash)
}

// ParseLinks reads that whole or not at all.
func ParseLinks(text []byte) (mkey.Links, error) {
	links, problems := parseLinks(string(text))
	if len(problems) > 0 {
		return nil, fmt.Errorf("line %w", problems[0])
	}
	return links, nil
}

func parseLinks(text string) (mkey.Links, []error) {
	return parseEntries(text, func(words []string) (near, far mkey.End, err error) {
		near, nearOK := parseEnd(words[0])
		far, farOK := parseEnd(words[len(words)-1])
		if len(words) != 2 || !nearOK || !farOK {
			err = errors.New("expected both ends of a link, each as GUID:PORT")
		}
		return near, far, err
	}, portClash)
}

func portClash[K, V any](K, V) error {
	return errors.New("an earlier line says otherwise of this port")
}

func parseEnd(word string) (mkey.End, bool) {
	before, after, _ := strings.Cut(word, ":")
	guid, guidErr := strconv.ParseUint(before, 0, 64)
	port, portErr := strconv.ParseUint(after, 0, 8)
	return mkey.End{GUID: ib.GUID(guid), Port: ib.PortNum(port)}, guidErr == nil && portErr == nil && guid != 0 && port != 0
}

// PeekKeys reads another manager's guid2mkey files, and the neighbors beside them, and writes nothing.
// An earlier file wins, and a key that a later one has instead is tried next. A missing file is no fault.
func PeekKeys(paths []string) (mkey.Keys, mkey.Links, fault.List) {
	keys, links, faults := mkey.Keys{}, mkey.Links{}, fault.List(nil)
	for _, path := range slices.Backward(paths) {
		folder := Dir(filepath.Dir(path))
		text, err := folder.read(filepath.Base(path))
		if err != nil {
			faults.Add(fault.StateFile, "cannot read the M_Keys, so ports that demand one cannot be seen: %v", err)
			continue
		}
		found, problems := parseKeys(text)
		if len(problems) > 0 {
			faults.Add(fault.StateFile, "%s:%v; %d such lines are skipped", path, problems[0], len(problems))
		}
		for guid, held := range found {
			if other := keys[guid].Key; other != held.Key {
				held.Next = cmp.Or(held.Next, other)
			}
			keys[guid] = held
		}
		// Without the links, a port's key is found by trying.
		text, _ = folder.read(linkFile)
		near, _ := parseLinks(text)
		maps.Copy(links, near)
	}
	return keys, links, faults
}

// KeyFile is the path of guid2mkey.
func (d Dir) KeyFile() string { return d.path(keyFile) }
