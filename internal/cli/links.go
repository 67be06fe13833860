package cli

import (
	"io"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newLinksCommand() *cobra.Command {
	var filter api.LinkFilter
	cmd := &cobra.Command{
		Use:   "links [NODE[:PORT]]",
		Short: "List the cables, or those that are down, slow or erroring",
		Long:  "List the cables. With several filters, a link that meets any of them is listed.\n\n" + naming,
		Args:  takes(0, 1), ValidArgsFunction: completeNodes(1),
	}
	cmd.Flags().BoolVar(&filter.Down, "down", false, "links that are not Active")
	cmd.Flags().BoolVar(&filter.Slow, "slow", false, "links that run below what both ends enable")
	cmd.Flags().BoolVar(&filter.Erroring, "erroring", false, "links that are unhealthy, or whose error counters have risen lately")
	cmd.Flags().BoolVar(&filter.Drained, "drained", false, "links that are drained")
	cmd.Flags().BoolVar(&filter.Disabled, "disabled", false, "links that weft port has disabled")
	since := cmd.Flags().String("since", "", "links with losses or errors since `WHEN`, such as 7d, the worst first")
	return managerCommand(cmd, func(c call) (err error) {
		query := url.Values{"node": {c.arg()}}
		for name, set := range map[string]bool{"down": filter.Down, "slow": filter.Slow, "erroring": filter.Erroring, "drained": filter.Drained, "disabled": filter.Disabled} {
			query.Set(name, strconv.FormatBool(set))
		}
		if filter.Since, err = addSince(query, cmd, *since); err != nil {
			return err
		}
		_, err = ask(c, "links", query, func(w io.Writer, links []api.Link) { show.Links(w, links, filter) })
		if err != nil || !filter.Erroring {
			return err
		}
		status, err := client.Get[api.Status](c.ctx, c.manager, "status", nil)
		if c.json {
			show.CounterCaveat(c.stderr, status.Counters)
		} else {
			show.CounterCaveat(c.out, status.Counters)
		}
		return err
	})
}
