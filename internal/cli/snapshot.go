package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"weft/internal/cli/offline"
	"weft/internal/ib"
	"weft/internal/inventory"
	"weft/internal/proc"
	"weft/internal/record"
	"weft/internal/sim"
	"weft/internal/smp"
	"weft/internal/snapshot"
	"weft/internal/subnet"
	"weft/internal/transport"
	"weft/internal/watch"
)

type snapshotFlags struct {
	look      lookFlags
	anonymise bool
	from      string
}

func newSnapshotCommand() *cobra.Command {
	var f snapshotFlags
	cmd := &cobra.Command{
		Use:   "snapshot FILE",
		Short: "Save what every device answers, without keys",
		Long: `Save what every device answers in FILE, or with - on standard output. It sends only Gets, so it is safe beside any manager.

The file has no keys. weft sim, route and check take it as their topology, and
doctor, verify, inventory and run --dry-run take it with --snapshot.`,
		Example: `  weft snapshot site.snap
  weft doctor --snapshot site.snap
  weft snapshot --anonymise --from site.snap report.snap    # for a bug report`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.anonymise, "anonymise", false, "replace names, GUIDs and serial numbers")
	flags.BoolVar(&f.anonymise, "anonymize", false, "the same")
	flags.Lookup("anonymize").Hidden = true
	flags.StringVar(&f.from, "from", "", "copy the snapshot in `FILE`, instead of reading the fabric")
	flags.StringP("guid", "g", "", "look from the port with this `GUID`")
	f.look.register(flags)
	return cmd
}

func (f *snapshotFlags) run(cmd *cobra.Command, path string) error {
	// Reading a large fabric takes a while, so the file is tried first.
	out, finish, err := createSnapshot(cmd, path)
	if err != nil {
		return err
	}
	var s *snapshot.Snapshot
	if cmd.Flags().Changed("from") {
		s, err = snapshot.ReadFile(f.from)
	} else {
		s, err = f.take(cmd)
	}
	if err == nil {
		if f.anonymise {
			record.Anonymise(s)
		}
		err = s.Write(out)
	}
	if err = finish(err); err != nil {
		return err
	}
	answers, silences := s.Count()
	fmt.Fprintf(cmd.ErrOrStderr(), "Saved %s of %s.\n", offline.Count(answers, "answer"), offline.Count(len(s.Devices), "device"))
	if ports := len(s.SilentPorts()); ports > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "It is not complete: %s had no answer, and nothing answers behind %s. If the fabric has M_Keys, see -F and --guid2mkey.\n",
			offline.Count(silences, "request"), offline.Count(ports, "port"))
	} else if silences > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Every device was reached, but %s had no answer; weft doctor --snapshot says what that leaves unchecked.\n", offline.Count(silences, "request"))
	}
	return nil
}

// createSnapshot leaves a file that is there as it was, unless finish is given no error.
func createSnapshot(cmd *cobra.Command, path string) (_ io.Writer, finish func(error) error, err error) {
	if path == "-" {
		if file, ok := cmd.OutOrStdout().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return nil, nil, errors.New("a snapshot is compressed, so send it to a file or a pipe")
		}
		return cmd.OutOrStdout(), func(err error) error { return err }, nil
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !snapshot.IsFile(path)) {
		return nil, nil, fmt.Errorf("%s is there and is no snapshot, so it is not replaced", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return nil, nil, fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return file, func(err error) error {
		if err == nil {
			err = file.CloseAtomicallyReplace()
		}
		return errors.Join(err, file.Cleanup())
	}, nil
}

// take lets a watcher ask all that the commands would, and then asks the rest.
func (f *snapshotFlags) take(cmd *cobra.Command) (s *snapshot.Snapshot, err error) {
	ctx, bar := cmd.Context(), newProgress(cmd.ErrOrStderr())
	defer bar.close()
	var recorder *record.Recorder
	f.look.around = func(port transport.Port) transport.Port {
		recorder = record.NewRecorder(port)
		return recorder
	}
	l, err := f.look.lookOnce(cmd, watch.Rules{})
	if err != nil {
		return nil, err
	}
	defer l.stop()
	// What these cannot read is in the snapshot as silence.
	bar.show("Reading the counters", 0, 0)
	_, _ = l.manager.ProbeCounters(ctx)
	_ = l.manager.ProbeBasicCounters(ctx)
	bar.show("Reading firmware and cables", 0, 0)
	_, _ = l.manager.Inventory(ctx, inventory.Scope{Cables: true})
	bar.show("Reading the tables", 0, 0)
	err = l.manager.Ask(ctx, func(ctx context.Context, client *smp.Client, _ *subnet.View) (err error) {
		s, err = recorder.Take(ctx, client)
		return err
	})
	if ctx.Err() != nil {
		return nil, errors.New("interrupted; no snapshot was written")
	} else if err != nil {
		return nil, err
	}
	s.By = proc.Version()
	return s, nil
}

// openSnapshot is a port of the fabric in a file, with its managers. Its ports are unlocked, as the file has no keys.
func openSnapshot(path string, guid ib.GUID) (transport.Port, error) {
	s, err := snapshot.ReadFile(path)
	if err != nil {
		return nil, err
	}
	at, found := s.Find(guid)
	if !found {
		return nil, fmt.Errorf("%s has no port with GUID %v", path, guid)
	}
	network, err := sim.Restore(s, sim.Options{}, sim.Restoring{Managers: true, Still: true, MKey: func(ib.GUID, ib.MKey) ib.MKey { return 0 }})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	port, err := network.Attach(s.Topology().Nodes[at.Device].ID, at.Port, transport.Client)
	if err != nil {
		return nil, err
	}
	// Silence then costs no time.
	port.ReportUndelivered(true)
	return port, nil
}
