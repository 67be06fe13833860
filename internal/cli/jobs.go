package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
	"weft/internal/hostlist"
)

func newJobsCommand() *cobra.Command {
	cmd := managerCommand(&cobra.Command{
		Use:   "jobs",
		Short: "List the jobs that are routed for, with their scores, or add or remove one",
		Long: `List the jobs that are routed for. A score is the job's pace in a collective while all jobs run it,
on the tables that the switches hold. 1 is no contention.`,
		Args: takes(0, 0),
	}, func(c call) error {
		_, err := ask(c, "jobs", nil, show.Jobs)
		return err
	})
	cmd.AddCommand(newJobsAddCommand(), newJobsRemoveCommand())
	return cmd
}

func newJobsAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME HOSTS...",
		Short: "Lay a job's routes so that its flows share few channels",
		Long: `Lay a job's routes so that its flows share few channels. Only routes to its hosts move.
It returns when the switches have them. Repeated with the same hosts, it only starts the time limit again.

HOSTS are in order of rank, with commas between, or as a Slurm host list. A host is the adapters whose names start
with its own. One that is unknown is named and left out. A host belongs to one job.`,
		Example: "  weft jobs add train-7 'luna-[0001-0032,0040]' --time-limit 12h",
		Args:    takes(2, math.MaxInt), ValidArgsFunction: completeHostsOfJob,
	}
	limit := cmd.Flags().Duration("time-limit", api.DefaultTimeLimit, "end the job after this `DURATION`, such as 90m, unless it is removed before")
	replace := cmd.Flags().Bool("replace", false, "end the jobs that have this name or any of these hosts")
	return managerCommand(cmd, func(c call) error {
		if *limit < time.Second || *limit > api.MaxTimeLimit {
			return fmt.Errorf("--time-limit: expected 1s to %.0fh, not %v", api.MaxTimeLimit.Hours(), *limit)
		}
		// The API takes only short texts, and a scattered job's list is long.
		hosts, err := hostlist.Expand(strings.Join(strings.Fields(strings.Join(c.args[1:], " ")), ","))
		if err != nil {
			return fmt.Errorf("cannot read the hosts: %w", err)
		}
		request := api.JobRequest{Name: c.arg(), Hosts: hosts, TimeLimitSeconds: int64(limit.Seconds()), Replace: *replace}
		outcome, err := client.Post[api.JobOutcome](c.ctx, c.manager, "jobs", request)
		return report(c, outcome, err, show.AddedJob)
	})
}

func newJobsRemoveCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "remove NAME",
		Short: "End a job, and give its hosts their usual routes back",
		Args:  takes(1, 1), ValidArgsFunction: completeJobs(),
	}, func(c call) error {
		ended, err := client.Delete[api.Job](c.ctx, c.manager, "jobs/"+client.Segment(c.arg()))
		return report(c, ended, err, show.RemovedJob)
	})
}

func completeHostsOfJob(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completeHosts(math.MaxInt)(cmd, args, typed)
}

func completeJobs() cobra.CompletionFunc {
	return completeFrom("jobs", 1, func(jobs []api.Job) (names []string) {
		for _, job := range jobs {
			names = append(names, job.Name)
		}
		return names
	})
}
