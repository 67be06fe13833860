package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"weft/internal/config"
	"weft/internal/daemon"
	"weft/internal/ib"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/internal/transport/umad"
)

// portFlags say which ports to manage.
type portFlags struct {
	all, ibsim bool
	places     []string

	// mu guards simulated, which has the places whose GUIDs have been learnt.
	mu        sync.Mutex
	simulated map[ib.GUID]string
}

func (f *portFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.all, "all-ports", false, "manage every InfiniBand port that has a link, now or later")
	flags.BoolVar(&f.ibsim, "ibsim", false, ibsimHelp)
	flags.StringArrayVar(&f.places, "ibsim-port", nil, "with --all-ports and --ibsim, attach at `[SIMULATOR:]NODE`; repeat it for each port")
}

func (f *portFlags) check() error {
	if f.places != nil && (!f.all || !f.ibsim) {
		return errors.New("--ibsim-port needs --all-ports and --ibsim")
	}
	for i, place := range f.places {
		if slices.Contains(f.places[:i], place) {
			return fmt.Errorf("--ibsim-port %q is given twice", place)
		}
	}
	return nil
}

const ibsimHelp = "attach to the simulator $IBSIM_SOCKNAME, at node $SIM_HOST, instead of to an adapter"

// simulatorName is empty for an adapter.
func simulatorName(isSimulated bool) string {
	if !isSimulated {
		return ""
	}
	return cmp.Or(os.Getenv("IBSIM_SOCKNAME"), "sim")
}

// simulatorAt fills in from the environment what a place leaves out.
func simulatorAt(place string) ibsim.Options {
	name, node, found := strings.Cut(place, ":")
	if !found {
		name, node = "", place
	}
	return ibsim.Options{SocketName: cmp.Or(name, os.Getenv("IBSIM_SOCKNAME")), Host: cmp.Or(node, os.Getenv("SIM_HOST")), Role: transport.Manager}
}

func (f *portFlags) open(cfg *config.Config) (transport.Port, error) {
	if f.ibsim {
		f.mu.Lock()
		options := simulatorAt(f.simulated[cfg.GUID])
		f.mu.Unlock()
		options.NoWait = f.all
		return ibsim.Open(options)
	}
	port, err := umad.Open(umad.Options{GUID: cfg.GUID, Role: transport.Manager})
	if f.all && errors.Is(err, umad.ErrNoQP0) {
		err = fmt.Errorf("%w: %w", daemon.ErrUnfit, err)
	}
	return port, err
}

func (f *portFlags) list() (ports []daemon.Port, err error) {
	if f.ibsim {
		return f.listSimulated()
	}
	locals, err := umad.List("")
	for _, local := range locals {
		ports = append(ports, daemon.Port(local))
	}
	return ports, err
}

// listSimulated has a port from when its simulator has first answered.
func (f *portFlags) listSimulated() (ports []daemon.Port, err error) {
	places := f.places
	if places == nil {
		places = []string{""}
	}
	var failures []string
	for _, place := range places {
		options := simulatorAt(place)
		name := ib.Printable(cmp.Or(options.SocketName, "sim") + ":" + options.Host)
		if guid, err := f.identify(place); err != nil {
			failures = append(failures, name+": "+err.Error())
		} else {
			ports = append(ports, daemon.Port{GUID: guid, Name: name, HasLink: true})
		}
	}
	if failures != nil {
		err = errors.New(strings.Join(failures, "; "))
	}
	return ports, err
}

// identify is for one goroutine, the only one that writes simulated.
func (f *portFlags) identify(place string) (ib.GUID, error) {
	for guid, known := range f.simulated {
		if known == place {
			return guid, nil
		}
	}
	options := simulatorAt(place)
	options.NoWait = true
	guid, err := ibsim.Identify(options)
	if err != nil {
		return 0, err
	}
	if other, isTaken := f.simulated[guid]; isTaken {
		return 0, fmt.Errorf("its GUID %s is also that of %q; attach at another node", guid, other)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.simulated == nil {
		f.simulated = map[ib.GUID]string{}
	}
	f.simulated[guid] = place
	return guid, nil
}
