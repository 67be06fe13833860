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
		uses := map[string]int{}
		for _, node := range nodes {
			for _, name := range namesOf(node.Name, node.Description) {
				uses[name]++
			}
		}
		for _, node := range nodes {
			if uses[strings.ToLower(node.Name)] == 1 && isInert(node.Name) {
				words = append(words, node.Name)
			} else {
				words = append(words, ib.Printable(node.GUID))
			}
		}
		return words
	})
}

// namesOf is each name that the texts fit, once.
func namesOf(texts ...string) (names []string) {
	for _, text := range texts {
		word, _, _ := strings.Cut(text, " ")
		names = append(names, strings.ToLower(text), strings.ToLower(word))
	}
	slices.Sort(names)
	return slices.Compact(names)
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
