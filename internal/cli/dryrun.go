package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"weft/internal/cli/dryrun"
	"weft/internal/daemon"
	"weft/internal/sm"
	"weft/internal/snapshot"
	"weft/internal/store"
	"weft/internal/store/etcd"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/internal/transport/umad"
)

// wouldRefuse is the exit status of a dry run that finds a subnet which weft would not manage.
const wouldRefuse exitStatus = 2

type dryRunFlags struct {
	on, alone, json bool
	snapshot        string
}

func (f *dryRunFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "dry-run", false, "look at the fabric with Gets only, say what a takeover would do, and write nothing")
	flags.BoolVar(&f.alone, "alone", false, "with --dry-run, take the other managers to have been stopped first")
	flags.BoolVar(&f.json, "json", false, "with --dry-run, print the report as JSON")
	flags.StringVar(&f.snapshot, "snapshot", "", "with --dry-run, go by the snapshot in `FILE` instead of the fabric")
}

func (flags *runFlags) checkDryRun(cmd *cobra.Command) error {
	for _, name := range []string{"alone", "json", "snapshot"} {
		if cmd.Flags().Changed(name) && !flags.dry.on {
			return fmt.Errorf("--%s needs --dry-run", name)
		}
	}
	switch hasFile := cmd.Flags().Changed("snapshot"); {
	case hasFile && flags.dry.snapshot == "":
		return errors.New("--snapshot needs a name")
	case hasFile && (flags.ports.all || flags.capture.path != ""):
		return errors.New("--snapshot opens no port, so it cannot go with --all-ports or --capture")
	default:
		return nil
	}
}

// dryRun opens no log, pid file or socket.
func (flags *runFlags) dryRun(cmd *cobra.Command) error {
	ports := []daemon.Port{{}}
	if flags.ports.all {
		_, _, err := flags.load(0)
		listed, listErr := flags.ports.list()
		if err = cmp.Or(err, listErr); err != nil {
			return err
		}
		if ports = slices.DeleteFunc(listed, func(port daemon.Port) bool { return !port.HasLink }); len(ports) == 0 {
			return errors.New("no InfiniBand port has a link")
		}
	}
	var reports []*dryrun.Report
	for _, port := range ports {
		bar := newProgress(cmd.ErrOrStderr())
		report, err := flags.dryRunOn(cmd, port, func(step string) { bar.show(step, 0, 0) })
		if bar.close(); flags.ports.all && errors.Is(err, umad.ErrNoQP0) {
			continue
		} else if err != nil {
			return err
		}
		reports = append(reports, report)
	}
	if err := flags.writeReports(cmd, reports); err != nil {
		return err
	}
	if slices.ContainsFunc(reports, func(r *dryrun.Report) bool { return r.Outcome == dryrun.Refuses }) {
		return wouldRefuse
	}
	return nil
}

func (flags *runFlags) dryRunOn(cmd *cobra.Command, port daemon.Port, progress func(string)) (_ *dryrun.Report, err error) {
	quiet := slog.New(slog.DiscardHandler)
	o := dryrun.Options{Folders: store.FoldersFrom(os.Getenv), IsOneOfAll: flags.ports.all, Once: flags.once, Alone: flags.dry.alone, Progress: progress}
	if o.Config, o.Warnings, err = flags.load(port.GUID); err != nil {
		return nil, err
	}
	if flags.store != "" {
		address, err := etcd.ParseAddress(string(flags.store), os.Getenv)
		if err != nil {
			return nil, fmt.Errorf("--store: %w", err)
		}
		o.OpenShared = func(folder store.Dir) dryrun.Shared { return etcd.Open(cmd.Context(), address, folder, quiet) }
	}
	if flags.dry.snapshot != "" {
		progress("Reading the snapshot")
		o.Snapshot, err = snapshot.ReadFile(flags.dry.snapshot)
	} else if o.Port, err = flags.openToLook(&o); err == nil {
		o.Port, err = flags.capture.wrap(o.Port, port.GUID, new(atomic.Pointer[sm.Manager]), quiet)
	}
	if err != nil {
		return nil, err
	}
	return dryrun.Run(cmd.Context(), o)
}

// openToLook opens the port that the real run would, without IsSM.
func (flags *runFlags) openToLook(o *dryrun.Options) (transport.Port, error) {
	if !flags.ports.ibsim {
		port, err := umad.Open(umad.Options{GUID: o.Config.GUID, Role: transport.Client})
		if err == nil {
			o.PortGUID = portGUID(port)
		}
		return port, err
	}
	options := simulatorAt(flags.ports.simulated[o.Config.GUID])
	guid, err := ibsim.Identify(options)
	if err != nil {
		return nil, err
	}
	o.PortGUID, options.Role = guid, transport.Client
	return ibsim.Open(options)
}

// writeReports gives a list in JSON only for all ports.
func (flags *runFlags) writeReports(cmd *cobra.Command, reports []*dryrun.Report) error {
	out := cmd.OutOrStdout()
	if flags.dry.json {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		if flags.ports.all {
			return encoder.Encode(reports)
		}
		return encoder.Encode(reports[0])
	}
	for i, report := range reports {
		if i > 0 {
			fmt.Fprintln(out)
		}
		if err := report.WriteText(out); err != nil {
			return err
		}
	}
	return nil
}
