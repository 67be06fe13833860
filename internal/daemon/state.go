package daemon

import (
	"context"
	"net"
	"sync"
	"time"

	"weft/internal/api/control"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sm"
	"weft/internal/store"
)

// restoreInterval is the longest that OpenSM's folder stays deleted under a running manager.
const restoreInterval = 2 * time.Second

// State is the folders that a manager holds.
type State struct {
	common, claimed store.Folders
	release         func()
	// mirrored is nil if the folders are one.
	mirrored *store.Mirrored
	// life ends the chores.
	life   context.Context
	end    context.CancelFunc
	chores sync.WaitGroup
}

// OpenState gives options their store. A port that is, or has been, one of all has folders of its own.
// Another has the common ones, unless another manager on this host has those.
func OpenState(common store.Folders, port ib.GUID, isOneOfAll bool, options *sm.Options) (*State, error) {
	s := &State{common: common}
	if err := s.claim(port, isOneOfAll, options); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	if !s.claimed.IsMirrored() {
		options.Store = s.claimed.State
		return s, nil
	}
	warnings, err := s.claimed.Import()
	if err != nil {
		s.Close()
		return nil, err
	}
	fault.NewLog(options.Log).Update(warnings)
	s.mirrored = store.NewMirrored(s.claimed, options.Log)
	options.Store = s.mirrored
	// The last time is for an OpenSM that starts as this manager stops.
	s.repeat(s.mirrored.Restore, s.mirrored.Restore)
	return s, nil
}

func (s *State) claim(port ib.GUID, isOneOfAll bool, options *sm.Options) (err error) {
	if isOneOfAll || s.common.IsSettled(port) {
		var copied []store.Dir
		s.release = func() {}
		if s.claimed, copied, err = s.common.Settle(port); copied != nil {
			options.Log.Info("copied this port's state to a folder of its own", "from", copied, "folder", s.claimed.State)
		}
		return err
	}
	guid := options.Config.GUID
	if s.claimed, s.release = s.common.Claim(guid); s.claimed.State != s.common.State {
		// The log file may be shared too.
		options.Log = options.Log.With("guid", guid)
		options.Log.Info("this host has a manager on another port, so this one has a folder of its own", "folder", s.claimed.State)
	}
	return nil
}

// Dir is the state folder.
func (s *State) Dir() store.Dir { return s.claimed.State }

// Listen makes the control socket in the state folder. Scripts may also name it in OpenSM's.
func (s *State) Listen(port ib.GUID) (net.Listener, error) {
	listener, err := control.ListenDefault(string(s.common.State), string(s.claimed.State), port)
	if err != nil || s.mirrored == nil {
		return listener, err
	}
	socket, folder := listener.Addr().String(), string(s.claimed.Mirror)
	control.Link(socket, folder)
	s.repeat(func() { control.Link(socket, folder) }, func() { control.Unlink(socket, folder) })
	return listener, nil
}

func (s *State) repeat(chore, atClose func()) {
	s.chores.Go(func() {
		for tick := time.Tick(restoreInterval); ; {
			select {
			case <-tick:
				chore()
			case <-s.life.Done():
				atClose()
				return
			}
		}
	})
}

// Close is for when the manager has ended, and its socket is closed.
func (s *State) Close() {
	s.end()
	s.chores.Wait()
	s.release()
}
