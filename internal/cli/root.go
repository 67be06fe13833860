// Package cli is weft's command line: one file a command, with flags and wiring only.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"weft/internal/ib"
)

// Main runs the command that the process was given, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process the hard way.
	context.AfterFunc(ctx, stop)

	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		// An error may quote a file or a device.
		for line := range strings.Lines("weft: " + err.Error()) {
			fmt.Fprintln(os.Stderr, ib.Printable(strings.TrimSuffix(line, "\n")))
		}
		return 1
	}
	return 0
}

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
	root.AddCommand(newCheckCommand(), newDemoCommand(), newRunCommand(), newSimCommand())
	return root
}
