package store

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp/mkey"
)

// LoadLIDs is Dir's, with what OpenSM or an administrator has changed in the mirror.
func (m *Mirrored) LoadLIDs() (map[ib.GUID]ib.LIDRange, fault.List, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lids, faults, err := m.Dir.LoadLIDs()
	if err != nil {
		return nil, nil, err
	}
	file := mirroredFile[map[ib.GUID]ib.LIDRange, ib.GUID, ib.LIDRange]{lidFile, parseLIDs, FormatLIDs, mergeLIDs}
	if err := file.takeUp(m, lids, &faults); err != nil {
		return nil, nil, fmt.Errorf("cannot read OpenSM's copy of the LIDs: %w; fix the file, or move it away", err)
	}
	return lids, faults, nil
}

// LoadKeys is Dir's, with what OpenSM or an administrator has changed in the mirror.
func (m *Mirrored) LoadKeys() (mkey.Keys, mkey.Links, fault.List, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys, links, faults, err := m.Dir.LoadKeys()
	if err != nil {
		return nil, nil, nil, err
	}
	keysFile := mirroredFile[mkey.Keys, ib.GUID, mkey.Held]{keyFile, parseKeys, formatPortKeys, mergeKeys}
	if err := keysFile.takeUp(m, keys, &faults); err != nil {
		return nil, nil, nil, fmt.Errorf("cannot read OpenSM's copy of the M_Keys: %w; fix the file, or move it away", err)
	}
	linksFile := mirroredFile[mkey.Links, mkey.End, mkey.End]{linkFile, parseLinks, FormatLinks, maps.Copy[mkey.Links, mkey.Links]}
	if err := linksFile.takeUp(m, links, &faults); err != nil {
		faults.Add(fault.StateFile, "cannot read OpenSM's copy of the links, so finding a port's M_Key may take longer: %v", err)
	}
	return keys, links, faults, nil
}

type mirroredFile[M ~map[K]V, K, V comparable] struct {
	name   string
	parse  func(string) (M, []error)
	format func(M) []byte
	merge  func(own, changed M)
}

// takeUp merges into own the entries that are new or different in the mirror since weft wrote it, and stores
// the result in both folders. A missing entry erases nothing, as OpenSM may have started on an empty folder.
func (f mirroredFile[M, K, V]) takeUp(m *Mirrored, own M, faults *fault.List) error {
	theirs, err := m.mirror.read(f.name)
	if err != nil && len(own) == 0 {
		return err
	}
	if err != nil {
		// It may hold the only copy of a key. A rename keeps even a file that cannot be opened.
		kept := m.mirror.path(f.name + ".damaged")
		if os.Rename(m.mirror.path(f.name), kept) != nil {
			return err
		}
		faults.Add(fault.StateFile, "%v; weft goes by its own, and the file as it was is kept as %s", err, kept)
		m.export(f.name)
		return nil
	}
	// The caller has reported a file that cannot be read. Without either of these, every entry counts as changed.
	ours, _ := m.read(f.name)
	base, _ := m.base.read(f.name)
	if ours == theirs && base == theirs {
		return nil
	}
	if ours == "" {
		base = ""
	}
	changed, problems := f.parse(theirs)
	if ours != theirs {
		m.mirror.reportDamage(f.name, problems, faults)
	}
	known, _ := f.parse(base)
	maps.DeleteFunc(changed, func(key K, value V) bool {
		before, ok := known[key]
		return ok && before == value
	})
	before := maps.Clone(own)
	if f.merge(own, changed); !maps.Equal(own, before) {
		m.log.Info("taking up what has changed in OpenSM's folder", "file", m.mirror.path(f.name))
		if err := m.write(f.name, f.format(own), modeOf(f.name)); err != nil {
			faults.Add(fault.StateFile, "cannot store what has changed in %s: %v", m.mirror.path(f.name), err)
			return nil
		}
	}
	m.export(f.name)
	return nil
}

// mergeLIDs takes a LID away from the port that had it, if another has been given it.
func mergeLIDs(own, changed map[ib.GUID]ib.LIDRange) {
	given := map[ib.LID]bool{}
	for _, lids := range changed {
		for lid := lids.Base; lid <= lids.Last(); lid++ {
			given[lid] = true
		}
	}
	maps.DeleteFunc(own, func(_ ib.GUID, lids ib.LIDRange) bool {
		for lid := lids.Base; lid <= lids.Last(); lid++ {
			if given[lid] {
				return true
			}
		}
		return false
	})
	maps.Copy(own, changed)
}

// mergeKeys keeps a port's earlier key as its second, so that a stale file that was copied in locks nobody out.
func mergeKeys(own, changed mkey.Keys) {
	for guid, held := range changed {
		others := slices.DeleteFunc([]ib.MKey{held.Next, own[guid].Key, own[guid].Next}, func(key ib.MKey) bool { return key == held.Key })
		own[guid] = mkey.Held{Key: held.Key, Next: cmp.Or(others...)}
	}
}
