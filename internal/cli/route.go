package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"weft/internal/cli/offline"
	"weft/internal/config"
	"weft/internal/dump/lft"
	"weft/internal/fault"
	"weft/internal/route/jobs"
	"weft/internal/sim"
	"weft/internal/snapshot"
	"weft/internal/textfile"
	"weft/internal/topofile/shape"
)

const routeHelp = `Route a topology as "weft run" would, with no fabric at hand. Prove the routes sound, and score them.

TOPOLOGY is a file from ibnetdiscover or weft snapshot, or a generated shape such as fattree:3x8,
dragonfly+:9x8 or torus:6x6x6. The routing flags are OpenSM's. No file is read unless it is named.

The exit status is the lowest of these that applies:
  1  bad input, or a file could not be written
  3  routes between hosts are not sound, or no engine would make any
  4  some hosts are cut off
  5  only routes to or from switches are not sound
and otherwise 0.`

const routeExamples = `  weft route fattree:3x8                         # route, verify and score
  weft route torus:6x6x6 --compare               # every engine, in one table
  ibnetdiscover > site.topo
  weft route site.topo -R updn -a roots.txt      # an engine of OpenSM's, with its root file
  weft route site.topo --lose leaf7:19           # what if the cable in port 19 of leaf7 fails?
  weft route site.topo --lose spine2 --json      # or a whole switch? For a script
  squeue -h -t R -o '%i %N' > jobs.txt
  weft route site.topo --jobs jobs.txt           # score the jobs that run now
  dump_fts > site.fts
  weft route site.topo --tables site.fts         # audit what the switches hold now
  weft route site.snap --held --compare          # set a snapshot's own routes beside each engine's
  weft route site.topo --dump out                # write OpenSM's dump files, for ibdmchk`

type routeFlags struct {
	config       configFlags
	options      offline.Options
	tables, dump string
	jobs         string
	json, held   bool
}

func newRouteCommand() *cobra.Command {
	var r routeFlags
	cmd := &cobra.Command{
		Use:     "route TOPOLOGY",
		Short:   "Route a topology offline, verify and score the routes, and try failures",
		Long:    routeHelp,
		Example: routeExamples,
		Args:    oneTopology,
		RunE:    func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&r.options.Compare, "compare", false, "run each engine that -R lists, or every engine, and put them in one table")
	flags.StringArrayVar(&r.options.Lose, "lose", nil, "show what losing `NODE[:PORT]` would do: a switch, a host or a cable, by description or GUID; may be repeated")
	flags.StringVar(&r.tables, "tables", "", "audit the tables in `FILE`: opensm-lfts.dump, opensm.fdbs or the output of dump_fts; - is standard input")
	flags.BoolVar(&r.held, "held", false, "audit the tables that the switches of a snapshot hold")
	flags.StringVar(&r.jobs, "jobs", "", "score the jobs in `FILE`, each a line of a name and a host list, instead of seeded placements; - is standard input")
	flags.StringVar(&r.dump, "dump", "", "write OpenSM's dump files into `FOLDER`")
	flags.BoolVar(&r.json, "json", false, "print the report as JSON")
	flags.BoolVar(&r.options.All, "all", false, "list every host and hop, instead of the first few")
	flags.StringVarP(&r.config.file, "config", "F", "", "read options from `FILE`, an opensm.conf")
	r.config.registerOptions(flags, config.RoutingOptions())
	return cmd
}

func (r *routeFlags) check(cmd *cobra.Command) error {
	audits, flag := r.tables != "" || r.held, "--tables"
	if r.held {
		flag = "--held"
	}
	switch changed := cmd.Flags().Changed; {
	case changed("tables") && r.tables == "" || changed("dump") && r.dump == "":
		return errors.New("--tables and --dump each need a name")
	case changed("jobs") && r.jobs == "":
		return errors.New("--jobs needs a name")
	case r.jobs == "-" && r.tables == "-":
		return errors.New("only one of --jobs and --tables can read standard input")
	case r.options.Compare && r.dump != "":
		return errors.New("--dump writes one engine's routes: choose it with -R, and leave out --compare")
	case r.tables != "" && r.held:
		return errors.New("only one of --tables and --held can give the tables")
	case audits && len(r.options.Lose) > 0:
		return fmt.Errorf("--lose needs an engine to repair the routes, so it does not go with %s", flag)
	case audits && !r.options.Compare && changed("routing_engine"):
		return fmt.Errorf("%s runs no engine: add --compare to set those of -R beside the tables", flag)
	default:
		return nil
	}
}

func (r *routeFlags) run(cmd *cobra.Command, topology string) error {
	if err := r.check(cmd); err != nil {
		return err
	}
	bar := newProgress(cmd.ErrOrStderr())
	r.options.Name, r.options.Progress = topology, bar.show
	result, err := interruptibly(cmd.Context(), func() (*offline.Result, error) { return r.analyse(cmd.InOrStdin()) })
	if err == nil && r.dump != "" {
		bar.show("Writing the dump files", 0, 0)
		err = result.Dump(cmd.Context(), r.dump)
	}
	bar.close()
	if err != nil {
		return err
	}
	write := result.WriteText
	if r.json {
		write = result.WriteJSON
	}
	if err := write(cmd.OutOrStdout()); err != nil || result.Status() == offline.Sound {
		return err
	}
	return exitStatus(result.Status())
}

func (r *routeFlags) analyse(stdin io.Reader) (*offline.Result, error) {
	o, load := r.options, config.LoadRouting
	if o.Compare {
		load = config.LoadComparison
	}
	cfg, warnings, err := load(r.config.file, r.config.settings)
	if err != nil {
		return nil, err
	}
	o.Config, o.Warnings = &cfg, warnings
	if r.held {
		err = readHeld(&o)
	} else {
		o.Topology, err = shape.Load(o.Name)
	}
	if err != nil {
		return nil, err
	}
	if r.jobs != "" {
		if o.Jobs, err = readJobs(r.jobs, stdin); err != nil {
			return nil, err
		}
	}
	if r.tables != "" {
		o.Progress("Reading the tables", 0, 0)
		if o.Tables, err = readTables(r.tables, stdin); err != nil {
			return nil, err
		}
	}
	return offline.Run(o)
}

func readHeld(o *offline.Options) error {
	s, err := snapshot.ReadFile(o.Name)
	if err != nil {
		return fmt.Errorf("--held: %w", err)
	}
	network, err := sim.Restore(s, sim.Options{}, sim.Restoring{})
	if err != nil {
		return err
	}
	defer network.Close()
	nodes := network.Inspect()
	if !offline.HasRoutes(nodes) {
		return fmt.Errorf("--held: no switch of %s has routes", o.Name)
	}
	if slices.ContainsFunc(nodes, func(node sim.NodeState) bool { return node.Adaptive }) {
		o.Warnings.Add(fault.AdaptiveRouting, "switches route adaptively, and only their static ports are scored; weft doctor --snapshot audits their groups")
	}
	o.Topology, o.Tables = offline.Held(s.Topology(), nodes)
	return nil
}

func readTables(path string, stdin io.Reader) (*lft.Tables, error) {
	if path == "-" {
		return lft.Read("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the tables: %w", err)
	}
	defer file.Close()
	return lft.Read(path, file)
}

func readJobs(path string, stdin io.Reader) (*jobs.File, error) {
	const limit = 16 << 20
	var text string
	var err error
	if path == "-" {
		path = "standard input"
		text, err = textfile.Decode(path, stdin, limit)
	} else {
		text, err = textfile.Read(path, limit)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the jobs: %w", err)
	}
	return jobs.Parse(path, text)
}

// interruptibly leaves work behind when ctx ends, as the process is about to.
func interruptibly[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, errors.New("interrupted")
	}
}
