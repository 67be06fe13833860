package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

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
	cmd.AddCommand(newPartitionsAddCommand(), newPartitionsRemoveCommand(), newPartitionsExportCommand())
	return cmd
}

const memberNaming = "A MEMBER is a port's GUID, which need not be on the fabric, or NODE:PORT, or a node for all of its ports."

func newPartitionsAddCommand() *cobra.Command {
	var change api.PartitionChange
	cmd := &cobra.Command{
		Use:     "add P_KEY MEMBER...",
		Short:   "Add members to a partition, creating it if need be",
		Long:    "Add members to a partition, creating it if need be. It returns when the ports have their keys.\n\n" + memberNaming,
		Example: "  weft partitions add 0x0005 --name storage --ipoib node01 node02 0x0002c90300a1b2c1",
		Args:    takes(2, math.MaxInt), ValidArgsFunction: completeMembers,
	}
	cmd.Flags().StringVar(&change.Name, "name", "", "give the partition this `NAME`")
	cmd.Flags().BoolVar(&change.IPoIB, "ipoib", false, "create its broadcast group for IPoIB")
	cmd.Flags().BoolVar(&change.Index0, "index0", false, "make it the members' first P_Key")
	cmd.Flags().BoolVar(&change.Isolate, "isolate", false, "make them limited members of the default partition, while they are in this one")
	limited := cmd.Flags().Bool("limited", false, "add limited members, which reach only full ones")
	return managerCommand(cmd, func(c call) error {
		key, guids, err := c.members()
		if err != nil {
			return err
		}
		membership := "full"
		if *limited {
			membership = "limited"
		}
		for _, guid := range guids {
			change.Members = append(change.Members, api.Member{GUID: guid, Membership: membership})
		}
		outcome, err := client.Post[api.PartitionOutcome](c.ctx, c.manager, "partitions/"+key+"/members", change)
		return report(c, c.withBase(outcome), err, show.Added)
	})
}

func newPartitionsRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove P_KEY {MEMBER... | --all}",
		Short: "Remove members that a command or the API added",
		Long:  "Remove members that a command or the API added. Those in the partition file stay.\n\n" + memberNaming,
		Args:  takes(1, math.MaxInt), ValidArgsFunction: completeMembers,
	}
	all := cmd.Flags().Bool("all", false, "remove all of the partition that is not in the partition file")
	return managerCommand(cmd, func(c call) error {
		if *all == (len(c.args) > 1) {
			return errors.New("expected either the members to remove, or --all")
		}
		key, guids, err := c.members()
		if err != nil {
			return err
		}
		route := "partitions/" + key
		if !*all {
			route += "/members/" + strings.Join(guids, ",")
		}
		outcome, err := client.Delete[api.PartitionOutcome](c.ctx, c.manager, route)
		return report(c, c.withBase(outcome), err, show.Removed)
	})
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

// withBase adds a note if the P_Key's digits would be another in hexadecimal, in which keys are shown.
func (c call) withBase(outcome api.PartitionOutcome) api.PartitionOutcome {
	if typed := c.arg(); len(typed) > 1 && strings.Trim(typed, "0123456789") == "" {
		outcome.Notes = append(outcome.Notes, fmt.Sprintf("%s was read as decimal, which is %s; hexadecimal starts with 0x", typed, outcome.PKey))
	}
	return outcome
}

// members reads the arguments P_KEY MEMBER...
func (c call) members() (key string, guids []string, err error) {
	parsed, err := api.ParsePKey(c.args[0])
	if err != nil {
		return "", nil, err
	}
	for _, name := range c.args[1:] {
		ports, err := c.manager.PortGUIDs(c.ctx, name)
		if err != nil {
			return "", nil, err
		}
		guids = append(guids, ports...)
	}
	return parsed.String(), guids, nil
}

func completeMembers(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return completePartitions()(cmd, args, typed)
	}
	return completeNodes(math.MaxInt)(cmd, args, typed)
}
