package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"weft/internal/proc"
)

// addVersion gives the root both `weft version` and `weft --version`.
func addVersion(root *cobra.Command) {
	root.Version = fmt.Sprintf("%s (%s, %s/%s)", proc.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate("weft {{.Version}}\n")
	root.AddCommand(&cobra.Command{
		Use:               "version",
		Short:             "Print the version of this program",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "weft", root.Version) },
	})
}

// Commands is the tree of all commands, from which the manual pages are made.
func Commands() *cobra.Command { return newRootCommand() }
