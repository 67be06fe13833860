// Package files reads ibacm's option, address, hosts and route files.
package files

import (
	"errors"
	"fmt"
	"io/fs"

	"weft/internal/fault"
	"weft/internal/textfile"
)

// maxFileSize holds a hosts file with several addresses for each port of a full subnet.
const maxFileSize = 64 << 20

// Source is a file. One that nobody has named may be missing.
type Source struct {
	Path  string
	Named bool
}

func (s Source) read() (text string, found bool, err error) {
	text, err = textfile.Read(s.Path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) && !s.Named {
		return "", false, nil
	}
	return text, err == nil, err
}

// skipped names the first few lines of a file that cannot be used, and counts the rest.
type skipped struct {
	name   string
	faults fault.List
	count  int
}

const maxSkippedNamed = 10

func (s *skipped) add(line int, why error) {
	if s.count++; s.count <= maxSkippedNamed {
		s.faults.Add(fault.ACMFile, "%s:%d: %v; the line is skipped", s.name, line, why)
	}
}

func (s *skipped) all() fault.List {
	if s.count > maxSkippedNamed {
		s.faults.Add(fault.ACMFile, "%s: %d more lines are skipped", s.name, s.count-maxSkippedNamed)
	}
	return s.faults
}

func expected(what, got string) error { return fmt.Errorf("expected %s, not %.40q", what, got) }
