package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newPartitionsCommand() *cobra.Command {
	cmd := managerCommand(&cobra.Command{
		Use:   "partitions [P_KEY | NAME]",
		Short: "List the partitions or one's members, or change them",
		Args:  takes(0, 1), ValidArgsFunction: completePartitions(),
	}, func(c call) error {
		partitions, err := client.Get[[]api.Partition](c.ctx, c.manager, "partitions", nil)
		if err != nil || c.arg() == "" {
			return report(c, partitions, err, show.Partitions)
		}
		key, keyErr := api.ParsePKey(c.arg())
		partitions = slices.DeleteFunc(partitions, func(p api.Partition) bool {
			return (keyErr != nil || p.PKey != key.String()) && p.Name != c.arg()
		})
		if len(partitions) == 0 {
			return fmt.Errorf("there is no partition %q", c.arg())
		}
		return report(c, partitions, nil, show.PartitionMembers)
	})
	cmd.AddCommand(newPartitionsAddCommand(), newPartitionsSetCommand(), newPartitionsRemoveCommand(), newPartitionsDeleteCommand(), newPartitionsExportCommand())
	return cmd
}

func newPartitionsExportCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "export",
		Short: "Print a partitions.conf that has the API's partitions too, for an OpenSM standby",
		Long: `Print a partitions.conf that has the file's partitions and the API's together, for an OpenSM standby.

What such a file cannot express is said on standard error.`,
		Example: "  weft partitions export > /tmp/for-opensm.conf",
		Args:    takes(0, 0),
	}, func(c call) error {
		_, err := ask(c, "export/partitions", nil, func(w io.Writer, export api.PartitionExport) {
			fmt.Fprint(w, export.Text)
			for _, note := range export.Notes {
				show.Line(c.stderr, "weft: note: %s", note)
			}
		})
		return err
	})
}
