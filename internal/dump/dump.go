// Package dump writes OpenSM's dump files, which ibdmchk, OpenSM's file engine
// and sites' own scripts read. Package lft reads the LFTs back.
package dump

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"weft/internal/fabric"
	"weft/internal/route/graph"
)

// Subnet is what the files describe. Nothing in it may change while they are written.
type Subnet struct {
	// Snapshot has the tables. Only what devices have confirmed is written.
	*fabric.Snapshot
	// Graph is what HostOrder and Levels refer to. Each of those may be nil.
	Graph     *graph.Graph
	HostOrder []int
	Levels    *graph.VLs
	// VPortsFile is empty, or the name of the one file to write, which lists the vports.
	VPortsFile File
}

// File is the name of a dump file.
type File string

// The files.
const (
	Links     File = "opensm-subnet.lst"
	FDBs      File = "opensm.fdbs"
	Multicast File = "opensm.mcfdbs"
	LFTs      File = "opensm-lfts.dump"
	HostOrder File = "opensm-ftree-ca-order.dump"
	PathSLs   File = "opensm-path-sl.dump"
	SLToVL    File = "opensm-sl2vl.dump"
)

// All lists the files.
func All() []File { return []File{Links, FDBs, Multicast, LFTs, HostOrder, PathSLs, SLToVL} }

// format is nil for a file that the subnet has nothing for. A format stops early once its writer has failed.
func (s *Subnet) format(file File) func(*bufio.Writer) {
	switch {
	case file == s.VPortsFile:
		return s.writeVPorts
	case file == Links:
		return s.writeLinks
	case file == FDBs:
		return s.writeFDBs
	case file == Multicast:
		return s.writeMulticast
	case file == LFTs:
		return s.writeLFTs
	case file == HostOrder && s.HostOrder != nil:
		return s.writeHostOrder
	case file == PathSLs && s.Levels != nil:
		return s.writePathSLs
	case file == SLToVL && s.hasSL2VL():
		return s.writeSLToVL
	default:
		return nil
	}
}

// Write makes the files that the subnet has something for, and lists them. No file in dir is replaced
// until all are whole. It removes the SL files of earlier routes, with which ibdmchk would misjudge these.
func (s *Subnet) Write(ctx context.Context, dir string, files []File) (written []File, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, named(dir, err)
	}
	whole := map[File]*renameio.PendingFile{}
	for _, file := range files {
		format, path := s.format(file), filepath.Join(dir, string(file))
		if format == nil {
			continue
		}
		pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
		if err != nil {
			return nil, named(path, err)
		}
		// Only a write that has failed leaves anything to clean up.
		defer func() { _ = pending.Cleanup() }()
		out := bufio.NewWriterSize(stoppable{ctx, pending}, 256<<10)
		format(out)
		if err := out.Flush(); err != nil {
			return nil, named(path, err)
		}
		whole[file], written = pending, append(written, file)
	}
	return written, replace(dir, files, whole)
}

func replace(dir string, files []File, whole map[File]*renameio.PendingFile) error {
	for _, file := range files {
		var err error
		path := filepath.Join(dir, string(file))
		if pending := whole[file]; pending != nil {
			err = pending.CloseAtomicallyReplace()
		} else if file == PathSLs || file == SLToVL {
			if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
		if err != nil {
			return named(path, err)
		}
	}
	return nil
}

// named leaves out the temporary name, so that the same fault always reads the same.
func named(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("%s: %w", path, err)
}

// stoppable fails once its context has ended.
type stoppable struct {
	ctx context.Context
	to  io.Writer
}

func (s stoppable) Write(data []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.to.Write(data)
}

// failed asks a writer for the error that it keeps.
func failed(w *bufio.Writer) bool {
	_, err := w.Write(nil)
	return err != nil
}
