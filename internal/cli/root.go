// Package cli is weft's command line: one file a command, with flags and wiring only.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"weft/internal/api/control"
	"weft/internal/cli/getopt"
	"weft/internal/ib"
)

// Main runs the command that the process was given, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process the hard way.
	context.AfterFunc(ctx, stop)

	if err := execute(ctx, os.Args); err != nil {
		if status, ok := errors.AsType[exitStatus](err); ok {
			return int(status)
		}
		// An error may quote a file or a device.
		for line := range strings.Lines("weft: " + err.Error()) {
			fmt.Fprintln(os.Stderr, ib.Printable(strings.TrimSuffix(line, "\n")))
		}
		if errors.Is(err, control.ErrNoManager) {
			return int(noManager)
		}
		return 1
	}
	return 0
}

// parsesAsOpenSM is the annotation of a command whose flags may be abbreviated, and have one dash.
const parsesAsOpenSM = "getopt_long_only"

// standIns are the commands that the binary is, when it is started under another program's name.
var standIns = map[string]string{"opensm": "run", "ibacm": "acm"}

func execute(ctx context.Context, argv []string) error {
	root, args := newRootCommand(), argv[1:]
	if name, found := standIns[filepath.Base(argv[0])]; found {
		args = append([]string{name}, args...)
	}
	for _, cmd := range root.Commands() {
		if len(args) > 0 && args[0] == cmd.Name() && cmd.Annotations[parsesAsOpenSM] != "" {
			rest, err := getopt.Rewrite(cmd.Flags(), args[1:])
			if err != nil {
				return err
			}
			args = append([]string{cmd.Name()}, rest...)
		}
	}
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

// exitStatus ends a command whose output has already said what is wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "weft",
		Short:         "An InfiniBand subnet manager",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(newACMCommand(), newCheckCommand(), newDemoCommand(), newRouteCommand(), newRunCommand(), newSecureCommand(), newSimCommand(), newSnapshotCommand(), newWatchCommand())
	addManagerCommands(root)
	addVersion(root)
	return root
}

func oneTopology(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("expected one TOPOLOGY, a file or a shape such as fattree:3x8, and got %d", len(args))
	}
	return nil
}
