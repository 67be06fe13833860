package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"weft/internal/cli/check"
	"weft/internal/store"
	"weft/internal/topofile/shape"
)

func newCheckCommand() *cobra.Command {
	var (
		flags    configFlags
		options  check.Options
		topology string
	)
	cmd := &cobra.Command{
		Use:   "check [TOPOLOGY]",
		Short: "Check and explain the configuration, touching nothing",
		Long: `Read the configuration as "weft run" would with the same flags, and explain it.
The exit status is 1 for an error, and 0 otherwise, even with warnings.

TOPOLOGY is a file from ibnetdiscover, or a generated shape. With one, the report says who is
in which partition, which GUIDs are on no port, and who could not join a group.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if topology != "" {
					return errors.New("give the topology once: as an argument, or with --topology")
				}
				topology = args[0]
			}
			config, warnings, err := flags.load()
			if err == nil {
				_, err = config.ReadSAFile()
			}
			if err != nil {
				return err
			}
			if topology != "" {
				if options.Topology, err = shape.Load(topology); err != nil {
					return err
				}
			}
			// Only the manager's user can read that state, and others get the rest of the report.
			added, _ := store.FoldersFrom(os.Getenv).State.LoadIntent(cmd.Context())
			options.Config, options.Warnings, options.HasAPIPartitions = &config, warnings, len(added.Partitions) > 0
			return check.Write(cmd.OutOrStdout(), options)
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().StringVar(&topology, "topology", "", "apply the configuration to `TOPOLOGY`, like the argument")
	cmd.Flags().BoolVar(&options.All, "all", false, "list every port and warning, instead of the first few")
	cmd.Flags().BoolP("once", "o", false, "ignored, so that any command line of OpenSM's can be checked")
	flags.takeOpenSMFlags(cmd)
	return cmd
}
