package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

const (
	topRefresh = time.Second
	// topPatience is how long one printing waits for live rates. It says so if they have not come.
	topPatience = 2 * time.Minute
	topLimit    = 20
	// topMargin is the rows of a screen that have no link.
	topMargin = 3
)

func newTopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Rank the links that hosts use by waiting, load and errors, live",
		Long: `Rank the links on the routes between some hosts, or all links, by waiting, load and errors.
It refreshes on a terminal, and otherwise prints once, after two readings.

WAIT/S is the rise of PortXmitWait: ticks in which FROM had data to send, and could not.`,
		Example: "  weft top --job train-7\n  weft top --hosts 'luna-[0001-0032]' --sort errors --once",
		Args:    takes(0, 0),
	}
	flags := cmd.Flags()
	hosts := flags.String("hosts", "", "the links that the hosts in this Slurm host `LIST` use")
	job := flags.String("job", "", "the links that the job with this `NAME` uses")
	order := flags.String("sort", api.TopOrders[0], "rank by `WHAT`: "+strings.Join(api.TopOrders, ", "))
	limit := flags.Uint("limit", topLimit, "list `N` links, or with 0 all; a terminal shows as many as it holds")
	once := flags.Bool("once", false, "print once, also on a terminal")
	cmd.MarkFlagsMutuallyExclusive("hosts", "job")
	completeFlag(cmd, "hosts", completeHosts(1))
	completeFlag(cmd, "job", completeJobs())
	completeFlag(cmd, "sort", cobra.FixedCompletions(api.TopOrders, cobra.ShellCompDirectiveNoFileComp))
	return managerCommand(cmd, func(c call) error {
		if flags.Changed("hosts") && *hosts == "" || flags.Changed("job") && *job == "" {
			return errors.New("--hosts or --job is empty; leave it out for all links")
		}
		read := func(rows int) (api.Top, error) {
			if flags.Changed("limit") {
				rows = int(*limit)
			}
			return client.Get[api.Top](c.ctx, c.manager, "top", url.Values{"hosts": {*hosts}, "job": {*job}, "sort": {*order}, "limit": {strconv.Itoa(rows)}})
		}
		if screen := terminalOf(cmd.OutOrStdout()); screen != nil && !*once && !c.json {
			return unlessInterrupted(c.ctx, followTop(c, screen, read))
		}
		top, err := read(topLimit)
		for began := time.Now(); err == nil && top.Pending && time.Since(began) < topPatience; {
			if err = c.pause(topRefresh / 2); err == nil {
				top, err = read(topLimit)
			}
		}
		return report(c, top, err, show.Top)
	})
}

// followTop redraws until it is interrupted. Once it has had an answer, it outlasts a manager that has none for a while.
func followTop(c call, screen *os.File, read func(rows int) (api.Top, error)) error {
	for isFirst := true; ; isFirst = false {
		width, height := sizeOf(screen)
		top, err := read(max(height-topMargin, 1))
		var text bytes.Buffer
		switch refusal, isRefusal := errors.AsType[*api.Error](err); {
		case err == nil:
			show.Top(&text, top)
		case isFirst || !isRefusal || refusal.Kind != api.Unavailable:
			return err
		default:
			show.Line(&text, "%v", err)
		}
		fmt.Fprint(c.out, clearScreen)
		lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
		for _, line := range lines[:min(len(lines), max(height-1, 1))] {
			fmt.Fprintf(c.out, "%.*s\n", width, line)
		}
		if err := cmp.Or(c.out.Flush(), c.pause(topRefresh)); err != nil {
			return err
		}
	}
}

func (c call) pause(d time.Duration) error {
	select {
	case <-c.ctx.Done():
		return c.ctx.Err()
	case <-time.After(d):
		return nil
	}
}
