package store

import (
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp/mkey"
)

// baseFolder, in the state folder, has each file as weft last wrote it to the mirror.
const baseFolder = ".mirrored"

// mirroredFiles are those that OpenSM reads and writes too.
var mirroredFiles = []string{lidFile, keyFile, linkFile}

func modeOf(name string) fs.FileMode {
	if name == lidFile {
		return public
	}
	return private
}

// Mirrored is a state folder that keeps OpenSM's files current in OpenSM's folder, and takes up what others change there.
//
// A file is written to the state folder, then to the mirror, then to base. So wherever a crash
// falls, an entry that differs between the mirror and base is no older than the state folder's.
type Mirrored struct {
	Dir
	mirror Dir
	// base has each file as weft last wrote it to the mirror.
	base Dir
	log  *slog.Logger

	// mu guards what follows, and the three copies of each file.
	mu sync.Mutex
	// behind has the reason for each file whose last write did not reach the mirror.
	behind map[string]error
	faults *fault.Log
}

// NewMirrored reads and writes nothing yet.
func NewMirrored(f Folders, log *slog.Logger) *Mirrored {
	return &Mirrored{Dir: f.State, mirror: f.Mirror, base: Dir(f.State.path(baseFolder)), log: log, behind: map[string]error{}, faults: fault.NewLog(log)}
}

// SaveLIDs is Dir's, and writes the mirror too.
func (m *Mirrored) SaveLIDs(lids map[ib.GUID]ib.LIDRange) error {
	return m.save(lidFile, func() error { return m.Dir.SaveLIDs(lids) })
}

// SaveKeys is Dir's, and writes the mirror too.
func (m *Mirrored) SaveKeys(keys mkey.Keys) error {
	return m.save(keyFile, func() error { return m.Dir.SaveKeys(keys) })
}

// SaveLinks is Dir's, and writes the mirror too.
func (m *Mirrored) SaveLinks(links mkey.Links) error {
	return m.save(linkFile, func() error { return m.Dir.SaveLinks(links) })
}

func (m *Mirrored) save(name string, write func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := write(); err != nil {
		return err
	}
	m.export(name)
	return nil
}

// Restore writes the files that the mirror has lost, or has missed a write of. One that another has changed is left for the next load.
func (m *Mirrored) Restore() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range mirroredFiles {
		// OpenSM makes empty files as it starts.
		if m.behind[name] != nil || m.mirror.lacks(name) {
			m.export(name)
		}
	}
}

func (d Dir) lacks(name string) bool {
	info, err := os.Stat(d.path(name))
	return err != nil || info.Size() == 0
}

// export only warns if it fails, since the state folder has the file.
func (m *Mirrored) export(name string) {
	m.behind[name] = m.copyToMirror(name)
	var faults fault.List
	for _, name := range mirroredFiles {
		if err := m.behind[name]; err != nil {
			faults.Add(fault.StateFile, "cannot keep OpenSM's copy current, so before going back to OpenSM copy %s: %v", m.path(name), err)
		}
	}
	m.faults.Update(faults)
}

func (m *Mirrored) copyToMirror(name string) error {
	text, err := m.read(name)
	if err != nil || text == "" {
		return err
	}
	if err := m.sync(); err != nil {
		return err
	}
	if err := m.mirror.write(name, []byte(text), modeOf(name)); err != nil {
		return err
	}
	if err := m.mirror.sync(); err != nil {
		return err
	}
	return m.base.write(name, []byte(text), private)
}
