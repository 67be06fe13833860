package cli

import (
	"errors"
	"fmt"
	"net"

	"github.com/spf13/pflag"

	"weft/internal/api/control"
	"weft/internal/api/server"
	"weft/internal/daemon"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/transport"
)

// serveFlags say where a manager takes commands and HTTP requests.
type serveFlags struct {
	socket string
	web    server.WebOptions
}

func (s *serveFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&s.socket, "socket", "", "take commands on the Unix socket at `PATH` (default: weft-GUID.sock in "+stateFolderHelp+")")
	flags.StringVar(&s.web.Address, "web.listen-address", "", "serve the page, the API and metrics at `HOST:PORT` (default: nowhere)")
	flags.StringVar(&s.web.ConfigFile, "web.config.file", "", "read TLS settings and passwords from `FILE`; without passwords, HTTP is read-only")
	flags.StringSliceVar(&s.web.HostNames, "web.host-name", nil, "without passwords, answer to this `NAME` as well as to the host's own")
}

func (s *serveFlags) check() error {
	if s.web.Address == "" && (s.web.ConfigFile != "" || s.web.HostNames != nil) {
		return errors.New("--web.config.file and --web.host-name need --web.listen-address")
	}
	return nil
}

// portGUID is zero for a port that does not know its own.
func portGUID(port transport.Port) ib.GUID {
	if known, ok := port.(interface{ GUID() ib.GUID }); ok {
		return known.GUID()
	}
	return 0
}

// serve starts the listeners. It fails only for one that a flag asked for, as a manager matters more than its socket.
func (flags *runFlags) serve(options server.Options, state *daemon.State, port ib.GUID) (stop func(), err error) {
	var servers []*server.Server
	stop = func() {
		for _, s := range servers {
			s.Close()
		}
	}
	// Each has a handler of its own, so that the network cannot use up the socket's limits.
	if web := flags.listen.web; web.Address != "" {
		web.Log = options.Log
		s, err := server.ServeWeb(web, server.New(options))
		if err != nil {
			return nil, err
		}
		servers = append(servers, s)
	}
	var listener net.Listener
	switch path := flags.listen.socket; {
	case path != "":
		if listener, err = control.Listen(path); err != nil {
			stop()
			return nil, fmt.Errorf("cannot make the control socket: %w", err)
		}
	case flags.once:
		return stop, nil
	default:
		if listener, err = state.Listen(port); err != nil {
			options.Log.Warn("cannot make the control socket, so commands will not find this manager; name another with --socket", "error", err, fault.ControlSocket.Attr())
			return stop, nil
		}
	}
	servers = append(servers, server.Serve(listener, server.New(options), options.Log))
	return stop, nil
}
