package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

const memberNaming = "A MEMBER is a port's or a virtual port's GUID, which need not be on the fabric, or NODE:PORT, or a node for all of its ports."

func newPartitionsAddCommand() *cobra.Command {
	return membersCommand(api.Add, &cobra.Command{
		Use:     "add P_KEY MEMBER...",
		Short:   "Add members to a partition, creating it if need be",
		Long:    "Add members to a partition, creating it if need be. It returns when the ports have their keys.\nWith --mtu, --rate or --sl, the members may be left out.\n\n" + memberNaming,
		Example: "  weft partitions add 0x0005 --name storage --ipoib --mtu 4k --rate EDR node01 node02 0x0002c90300a1b2c1",
	})
}

func newPartitionsSetCommand() *cobra.Command {
	return membersCommand(api.Set, &cobra.Command{
		Use:   "set P_KEY MEMBER...",
		Short: "Give a partition just these members and flags, creating it if need be",
		Long: "Give a partition just these members, name and flags, in one step. Other members lose the key, and what is\n" +
			"not given goes back to its default. What the partition file gives stays.\n\n" + memberNaming,
		Example: "  weft partitions set 0x0005 --name storage --ipoib 'node[01-16]' --dry-run",
	})
}

// membersCommand is add or set.
func membersCommand(action string, cmd *cobra.Command) *cobra.Command {
	var change api.PartitionChange
	flags := cmd.Flags()
	flags.StringVar(&change.Name, "name", "", "give the partition this `NAME`")
	flags.BoolVar(&change.IPoIB, "ipoib", false, "create its broadcast group for IPoIB")
	flags.Func("mtu", "that group's MTU in `BYTES`, such as 4096 or 4k (at first 2048)", func(text string) (err error) {
		change.MTU, err = api.ParseMTU(text)
		return err
	})
	flags.Func("rate", "that group's `RATE` in Gb/s, such as 100 or EDR (at first 10)", func(text string) (err error) {
		change.Gbps, err = api.ParseRate(text)
		return err
	})
	flags.Func("sl", "the service `LEVEL` of its paths and that group, 0 to 15 (at first 0)", func(text string) error {
		sl, err := strconv.Atoi(text)
		if change.SL = &sl; err != nil {
			return errors.New("expected a number from 0 to 15")
		}
		return nil
	})
	flags.BoolVar(&change.Index0, "index0", false, "make it the members' first P_Key")
	flags.BoolVar(&change.Isolate, "isolate", false, "make them limited members of the default partition, while they are in this one")
	limited, dryRun := flags.Bool("limited", false, "make them limited members, which reach only full ones"), dryRunFlag(cmd)
	cmd.ValidArgsFunction = completeMembers
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if action == api.Add && (change.MTU != 0 || change.Gbps != 0 || change.SL != nil) {
			return takes(1, math.MaxInt)(cmd, args)
		}
		return takes(2, math.MaxInt)(cmd, args)
	}
	return managerCommand(cmd, func(c call) error {
		key, guids, err := c.members()
		if err != nil {
			return err
		}
		if change.Members = membersOf(guids, "full"); *limited {
			change.Members = membersOf(guids, "limited")
		}
		switch {
		case *dryRun:
			return c.preview(api.Change{Partition: &api.PartitionRequest{PKey: key, Action: action, Change: change}})
		case action == api.Set:
			outcome, err := client.Put[api.PartitionOutcome](c.ctx, c.manager, "partitions/"+key, change)
			return report(c, c.withBase(outcome), err, func(w io.Writer, o api.PartitionOutcome) { show.Set(w, o, change.Members) })
		default:
			outcome, err := client.Post[api.PartitionOutcome](c.ctx, c.manager, "partitions/"+key+"/members", change)
			return report(c, c.withBase(outcome), err, show.Added)
		}
	})
}

func membersOf(guids []string, membership string) []api.Member {
	members := make([]api.Member, len(guids))
	for i, guid := range guids {
		members[i] = api.Member{GUID: guid, Membership: membership}
	}
	return members
}

func newPartitionsRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove P_KEY {MEMBER... | --all}",
		Short: "Remove members that a command or the API added",
		Long:  "Remove members that a command or the API added. Those in the partition file stay.\n\n" + memberNaming,
		Args:  takes(1, math.MaxInt), ValidArgsFunction: completeMembers,
	}
	all, dryRun := cmd.Flags().Bool("all", false, "the same as weft partitions delete"), dryRunFlag(cmd)
	return managerCommand(cmd, func(c call) error {
		if *all == (len(c.args) > 1) {
			return errors.New("expected either the members to remove, or --all")
		}
		return c.removeMembers(*dryRun)
	})
}

func newPartitionsDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete P_KEY",
		Short: "Remove all of a partition that is not in the partition file",
		Args:  takes(1, 1), ValidArgsFunction: completePartitions(),
	}
	dryRun := dryRunFlag(cmd)
	return managerCommand(cmd, func(c call) error { return c.removeMembers(*dryRun) })
}

// removeMembers deletes the partition if the arguments name none.
func (c call) removeMembers(dryRun bool) error {
	key, guids, err := c.members()
	if err != nil {
		return err
	}
	route, request := "partitions/"+key, api.PartitionRequest{PKey: key, Action: api.Delete}
	if len(c.args) > 1 {
		route += "/members/" + strings.Join(guids, ",")
		request.Action, request.Change.Members = api.Remove, membersOf(guids, "")
	}
	if dryRun {
		return c.preview(api.Change{Partition: &request})
	}
	outcome, err := client.Delete[api.PartitionOutcome](c.ctx, c.manager, route)
	return report(c, c.withBase(outcome), err, show.Removed)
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
