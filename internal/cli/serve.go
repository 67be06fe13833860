package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/spf13/pflag"

	"weft/internal/api/control"
	"weft/internal/api/server"
	"weft/internal/api/web"
	"weft/internal/daemon"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/store"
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

// serveAll starts the listeners of a process that manages all ports.
func (flags *runFlags) serveAll(host daemon.Host, log *slog.Logger) (stop func(), err error) {
	root := string(store.FoldersFrom(os.Getenv).State)
	return flags.listen.serve(serverOptions(host, log, 0), func() (net.Listener, error) { return control.ListenAll(root) })
}

// servePort starts those of one manager. One among all has only its usual socket, and not even that if --socket names another.
func (flags *runFlags) servePort(host daemon.Host, log *slog.Logger, state *daemon.State, port ib.GUID) (stop func(), err error) {
	usual := func() (net.Listener, error) { return state.Listen(port) }
	if flags.once || flags.listen.socket != "" {
		usual = nil
	}
	if flags.ports.all {
		return new(serveFlags).serve(serverOptions(host, log, port), usual)
	}
	return flags.listen.serve(serverOptions(host, log, 0), usual)
}

func serverOptions(host daemon.Host, log *slog.Logger, port ib.GUID) server.Options {
	return server.Options{Ports: host.Roster, Port: port, Log: log, Level: host.Level, Mounts: map[string]http.Handler{"/": web.Handler(web.Options{})}}
}

// serve fails only for a listener that a flag asked for, as a manager matters more than its socket. usual makes the socket, if it is not nil.
func (s *serveFlags) serve(options server.Options, usual func() (net.Listener, error)) (stop func(), err error) {
	var servers []*server.Server
	stop = func() {
		for _, started := range servers {
			started.Close()
		}
	}
	// Each has a handler of its own, so that the network cannot use up the socket's limits.
	if web := s.web; web.Address != "" {
		web.Log = options.Log
		started, err := server.ServeWeb(web, server.New(options))
		if err != nil {
			return nil, err
		}
		servers = append(servers, started)
	}
	var listener net.Listener
	switch {
	case s.socket != "":
		if listener, err = control.Listen(s.socket); err != nil {
			stop()
			return nil, fmt.Errorf("cannot make the control socket: %w", err)
		}
	case usual == nil:
		return stop, nil
	default:
		if listener, err = usual(); err != nil {
			options.Log.Warn("cannot make the control socket, so commands will not find this manager; name another with --socket", "error", err, fault.ControlSocket.Attr())
			return stop, nil
		}
	}
	servers = append(servers, server.Serve(listener, server.New(options), options.Log))
	return stop, nil
}
