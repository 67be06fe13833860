package cli

import (
	"cmp"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/show"
)

func newEventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what has changed",
		Long:  "Show what has changed, the oldest first. A warning has a \"!\". With --follow, --json prints one event a line.",
		Args:  takes(0, 0),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on to show each new event, until interrupted")
	after := cmd.Flags().Uint64("after", 0, "only the events after this `ID`")
	return managerCommand(cmd, func(c call) error {
		if !*follow {
			_, err := ask(c, "events", url.Values{"after": {fmt.Sprint(*after)}}, show.Events)
			return err
		}
		var last uint64
		return c.manager.Follow(c.ctx, *after, func(event api.Event) error {
			if last != 0 && event.ID > last+1 {
				show.Line(cmd.ErrOrStderr(), "weft: missed %d events, which came too fast", event.ID-last-1)
			}
			last = event.ID
			if c.json {
				return cmp.Or(show.JSON(c.out, event, ""), c.out.Flush())
			}
			show.Event(c.out, event)
			return c.out.Flush()
		})
	})
}
