package control

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"weft/internal/ib"
)

// ErrNoManager is wrapped by the error for finding none.
var ErrNoManager = errors.New("no manager is running")

func socketName(port ib.GUID) string { return "weft-" + port.String() + ".sock" }

// watchPrefix starts the name of a watcher's socket, which may stand beside that of a manager on the same port.
const watchPrefix = "weft-watch-"

// ListenWatcher is ListenDefault for weft watch.
func ListenWatcher(root string, port ib.GUID) (net.Listener, error) {
	name := watchPrefix + port.String() + ".sock"
	// A second would take the spare folder, and -g could not tell the two apart.
	if probe(filepath.Join(root, name)) == nil {
		return nil, fmt.Errorf("another weft watch runs on port %s", port)
	}
	// Listen says what is wrong with a folder that cannot be made.
	_ = os.MkdirAll(root, 0o755)
	return listenIn(root, root, name)
}

func isWatcher(s Socket) bool { return strings.HasPrefix(filepath.Base(s.Path), watchPrefix) }

// allPrefix starts the name of the socket of a process that manages all ports. The host's name follows, as hosts may share a folder.
const allPrefix = "weft-all-"

// ServesAll reports whether a socket is that of a process that manages all ports.
func ServesAll(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, allPrefix) && strings.HasSuffix(name, ".sock")
}

// ListenAll is ListenDefault for the process that manages all ports.
func ListenAll(root string) (net.Listener, error) {
	host, _ := os.Hostname()
	// Listen says what is wrong with a folder that cannot be made.
	_ = os.MkdirAll(root, 0o755)
	return listenIn(root, root, allPrefix+host+".sock")
}

// ListenDefault makes the socket of a port's manager in its state folder, which is root or one in it.
// If it cannot, as for a user who may not write there, it uses a folder of the user's own. Find looks in both.
func ListenDefault(root, state string, port ib.GUID) (net.Listener, error) {
	return listenIn(root, state, socketName(port))
}

func listenIn(root, state, name string) (net.Listener, error) {
	path := filepath.Join(state, name)
	removeDeadLink(path)
	listener, err := Listen(path)
	if err == nil {
		return listener, nil
	}
	spare, spareErr := makeSpareFolder(root)
	if spareErr == nil {
		if listener, spareErr = Listen(filepath.Join(spare, name)); spareErr == nil {
			return listener, nil
		}
	}
	return nil, fmt.Errorf("%w, and %w", err, spareErr)
}

// Socket is that of a running manager.
type Socket struct {
	Path string
	// Port is zero for a socket that serves all ports.
	Port ib.GUID
	// process is the ID of the one that listens, or zero.
	process int32
	// denied says that it is another user's, and may be stale.
	denied bool
}

// List returns the sockets in the roots and the folders just inside them, each once, leaving out those of dead managers.
func List(roots []string) []Socket {
	var sockets []Socket
	for _, folder := range searched(roots) {
		// A folder that cannot be read has no socket that could be opened.
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			name := strings.Replace(entry.Name(), watchPrefix, "weft-", 1)
			port, err := ib.ParseGUID(strings.TrimSuffix(strings.TrimPrefix(name, "weft-"), ".sock"))
			if ServesAll(entry.Name()) {
				port = 0
			} else if err != nil || name != socketName(port) {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			if slices.ContainsFunc(sockets, func(s Socket) bool { return isSameFile(s.Path, path) }) {
				continue
			}
			if process, err := identify(path); !IsAbsent(err) {
				sockets = append(sockets, Socket{Path: path, Port: port, process: process, denied: errors.Is(err, fs.ErrPermission)})
			}
		}
	}
	return sockets
}

func searched(roots []string) (folders []string) {
	for _, root := range roots {
		folders = append(folders, root)
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if entry.IsDir() {
				folders = append(folders, filepath.Join(root, entry.Name()))
			}
		}
		folders = append(folders, spareFolders(root)...)
	}
	return folders
}

// IsAbsent reports whether an error of Dial means that nothing listens there.
func IsAbsent(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

// Find returns the socket of a port's manager, or for zero that of the only process. A process that manages all ports
// chooses among them itself, and is also the one to ask about a port that has no socket.
func Find(roots []string, port ib.GUID) (string, error) {
	all := List(roots)
	var own, denied []Socket
	for _, socket := range fitting(all, port) {
		if socket.denied {
			denied = append(denied, socket)
		} else {
			own = append(own, socket)
		}
	}
	switch {
	case len(own) == 1:
		return own[0].Path, nil
	case len(own) > 1:
		return "", fmt.Errorf("%d managers are running; choose one with -g or --socket:%s", len(own), describe(own))
	case len(denied) > 0:
		return "", fmt.Errorf("only the manager's user and root may open %s", denied[0].Path)
	case len(all) > 0:
		return "", fmt.Errorf("%w on port %s; there are:%s", ErrNoManager, port, describe(all))
	}
	for _, root := range roots {
		if _, err := os.ReadDir(root); errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("cannot look for the manager: %w", err)
		}
	}
	return "", fmt.Errorf("%w with its socket in %s; start 'weft run' or 'weft watch', or give its $OSM_CACHE_DIR or --socket", ErrNoManager, strings.Join(roots, " or "))
}

func fitting(all []Socket, port ib.GUID) []Socket {
	isCovered := func(s Socket) bool {
		return s.Port != 0 && slices.ContainsFunc(all, func(o Socket) bool { return ServesAll(o.Path) && o.process == s.process })
	}
	// A manager answers all that a watcher on its port does.
	all = slices.DeleteFunc(slices.Clone(all), func(s Socket) bool {
		return isWatcher(s) && slices.ContainsFunc(all, func(o Socket) bool { return o.Port == s.Port && !isWatcher(o) })
	})
	if port == 0 {
		return slices.DeleteFunc(slices.Clone(all), isCovered)
	}
	if own := slices.DeleteFunc(slices.Clone(all), func(s Socket) bool { return s.Port != port }); len(own) > 0 {
		return own
	}
	return slices.DeleteFunc(slices.Clone(all), func(s Socket) bool { return !ServesAll(s.Path) })
}

func describe(sockets []Socket) string {
	var text strings.Builder
	for _, socket := range sockets {
		choice := "-g " + socket.Port.String()
		if ServesAll(socket.Path) {
			choice = "all ports:"
		}
		fmt.Fprintf(&text, "\n  %-21s   --socket %s", choice, socket.Path)
	}
	return text.String()
}
