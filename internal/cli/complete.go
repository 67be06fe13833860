package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/control"
	"weft/internal/api/show"
	"weft/internal/ib"
	"weft/internal/nodename"
)

// completeFrom completes the first few arguments from a list that the manager has. It is silent if none answers soon.
func completeFrom[Item any](route string, arguments int, words func([]Item) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		manager, err := findManager(cmd)
		if err != nil || len(args) >= arguments {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		items, _ := client.Get[[]Item](ctx, manager, route, nil)
		for _, word := range words(items) {
			if strings.HasPrefix(word, typed) {
				found = append(found, word)
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeNodes(arguments int) cobra.CompletionFunc {
	return completeFrom("nodes", arguments, func(nodes []api.Node) (words []string) {
		named := directoryOf(nodes)
		for i, node := range nodes {
			if name := nodename.Short(node.Name); isInert(name) && slices.Equal(slices.Compact(slices.Clone(named.Called(name))), []ib.GUID{ib.GUID(i)}) {
				words = append(words, name)
			} else {
				words = append(words, ib.Printable(node.GUID))
			}
		}
		return words
	})
}

// directoryOf has each node under its index.
func directoryOf(nodes []api.Node) *nodename.Directory {
	named := nodename.NewDirectory(nil)
	for i, node := range nodes {
		named.Describe(ib.GUID(i), node.Name)
		named.Describe(ib.GUID(i), node.Description)
	}
	return named
}

func completeHosts(arguments int) cobra.CompletionFunc {
	return completeFrom("hosts", arguments, func(hosts []api.Host) (words []string) {
		for _, host := range hosts {
			if isInert(host.Name) && !strings.Contains(host.Name, ",") {
				words = append(words, host.Name)
			} else if len(host.Ports) > 0 {
				words = append(words, ib.Printable(host.Ports[0].Node))
			}
		}
		return words
	})
}

func completeDrains() cobra.CompletionFunc {
	return completeFrom("drains", 1, func(drains []api.Drain) (words []string) {
		for _, drain := range drains {
			shared := slices.ContainsFunc(drains, func(d api.Drain) bool { return d.Node != drain.Node && nodename.Fits(d.Name, drain.Name) })
			if shared || !isInert(drain.Name) {
				drain.Name = drain.Node
			}
			words = append(words, ib.Printable(show.End(drain.End)))
		}
		return words
	})
}

func completePartitions() cobra.CompletionFunc {
	return completeFrom("partitions", 1, func(partitions []api.Partition) (words []string) {
		for _, partition := range partitions {
			words = append(words, partition.PKey)
		}
		return words
	})
}

// isInert reports whether a name is safe to offer. A host chooses its own, which a shell may expand, or weft read as another's address.
func isInert(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _-.:/+,@"
	_, _, isPort := nodename.CutPort(name)
	isNumber := nodename.IsAddress(name) || strings.Trim(name, "0123456789") == ""
	return !isPort && !isNumber && strings.Trim(name, allowed) == "" && !strings.ContainsAny(name[:1], "-_: ")
}

func completeManagers(*cobra.Command, []string, string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, socket := range control.List(socketFolders()) {
		if socket.Port != 0 {
			found = append(found, socket.Port.String())
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	// It fails only for a flag that does not exist, which the script tests would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, complete)
}
