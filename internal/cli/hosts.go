package cli

import (
	"io"
	"math"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newHostCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "host [HOST...]",
		Aliases: []string{"hosts"},
		Short:   "Show hosts' adapters, and what they were refused",
		Long: `Show a row for each port of the hosts' adapters, also those that are down, their virtual ports, and the last join and path that each was refused.

A host is named by its own name, by a Slurm host list, or by anything that names one of its adapters or virtual ports.`,
		Example: "  weft host luna-0001\n  weft host 'luna-[0001-0032]' login1",
		Args:    takes(0, math.MaxInt), ValidArgsFunction: completeHosts(math.MaxInt),
	}
	refused := cmd.Flags().Bool("refused", false, "only the hosts that were refused a join or a path")
	return managerCommand(cmd, func(c call) error {
		names, hosts, isListed := c.args, []api.Host{}, map[string]bool{}
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			more, err := client.Get[[]api.Host](c.ctx, c.manager, "hosts", url.Values{"names": {name}, "refused": {strconv.FormatBool(*refused)}})
			if err != nil {
				return err
			}
			hosts = append(hosts, slices.DeleteFunc(more, func(host api.Host) bool { return isListed[host.Name] })...)
			for _, host := range hosts {
				isListed[host.Name] = true
			}
		}
		if *refused && len(hosts) == 0 {
			return report(c, hosts, nil, func(w io.Writer, _ []api.Host) { show.Line(w, "No host was refused a join or a path.") })
		}
		return report(c, hosts, nil, show.Hosts)
	})
}
