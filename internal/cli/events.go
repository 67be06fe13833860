package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/show"
)

func newEventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what has changed",
		Long: `Show what has changed, the oldest first, over restarts and failovers. A warning has a "!".
An event is shown if it meets all the conditions. With --follow, --json prints one event a line.

` + naming,
		Args: takes(0, 0),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on to show each new event, until interrupted")
	after := cmd.Flags().Uint64("after", 0, "only the events after this `ID`, and the first of them instead of the latest")
	before := cmd.Flags().Uint64("before", 0, "only the events before this `ID`")
	since := cmd.Flags().String("since", "", "only the events since `WHEN`: an age such as 12h or 7d, or a time such as 2026-12-01 08:00")
	node := cmd.Flags().String("node", "", "only the events of `NODE[:PORT]`, even if it has gone")
	warnings := cmd.Flags().Bool("warnings", false, "only the warnings")
	limit := cmd.Flags().Int("limit", api.MaxEvents, "at most this many `EVENTS`")
	cmd.MarkFlagsMutuallyExclusive("follow", "before")
	completeFlag(cmd, "node", completeNodes(1))
	return managerCommand(cmd, func(c call) error {
		if *node == "" && cmd.Flag("node").Changed {
			return errors.New("--node is empty")
		}
		query := url.Values{"after": {fmt.Sprint(*after)}, "node": {*node}, "warnings": {fmt.Sprint(*warnings)}, "limit": {fmt.Sprint(*limit)}}
		if _, err := addSince(query, cmd, *since); err != nil {
			return err
		}
		if !*follow {
			query.Set("before", fmt.Sprint(*before))
			events, err := ask(c, "events", query, show.Events)
			if n := len(events); err == nil && n == *limit && *after == 0 {
				show.Line(c.stderr, "weft: these are the latest %d; for earlier ones, add --before %d", n, events[0].ID)
			} else if err == nil && n == *limit {
				show.Line(c.stderr, "weft: these are the first %d; for later ones, give --after %d", n, events[n-1].ID)
			}
			return err
		}
		return c.manager.Follow(c.ctx, query, func(event api.Event) error {
			if c.json {
				return cmp.Or(show.JSON(c.out, event, ""), c.out.Flush())
			}
			show.Event(c.out, event)
			return c.out.Flush()
		})
	})
}

// addSince reads a time in this process's zone, which need not be the manager's. It is zero if --since is not given.
func addSince(query url.Values, cmd *cobra.Command, given string) (since time.Time, err error) {
	if cmd.Flag("since").Changed {
		since, err = api.ParseSince(given, time.Now())
		query.Set("since", since.Format(time.RFC3339Nano))
	}
	return since, err
}
