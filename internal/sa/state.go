package sa

import (
	"context"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// state is what hosts have registered with the SA.
type state struct {
	changed chan struct{}
}

// GroupMembers are the ports that one MLID serves.
type GroupMembers struct {
	MLID    ib.LID
	Members []GroupMember
}

// GroupMember is a physical port. One that only sends does not receive.
type GroupMember struct {
	Port     ib.GUID
	Receives bool
}

var stateHandlers = map[mad.AttrID]map[mad.Method]func(*query) error{}

func newState(Options) *state { return &state{changed: make(chan struct{}, 1)} }

func (s *state) publish(*View) {}

func (s *state) run(ctx context.Context) error { <-ctx.Done(); return nil }

func (s *state) aliasOwner(ib.GUID) (port ib.GUID, ok bool) { return 0, false }

func (s *state) aliasesOf(ib.GUID) []ib.GUID { return nil }

func (s *state) group(ib.GID) (mad.MCMemberRecord, bool) { return mad.MCMemberRecord{}, false }

func (s *state) isMember(ib.GID, ib.GUID) bool { return false }

// Changed is signalled on any change of groups, aliases, services or subscriptions.
func (s *state) Changed() <-chan struct{} { return s.changed }

// TakeGroups lists the MLIDs whose members changed since the last call, or with all, every MLID in use.
func (s *state) TakeGroups(all bool) []GroupMembers { return nil }

// Aliases has the GUID table of each port that has an alias, and a version that rises with each change.
func (s *state) Aliases() (map[ib.GUID][]ib.GUID, uint64) { return nil, 0 }

// Forward reports a device's trap to those who subscribed to it. It never blocks.
func (s *state) Forward(notice mad.Notice, from ib.LID) {}

// Dump is everything that is registered, in the format of opensm-sa.dump.
func (s *state) Dump() []byte { return nil }

// Restore reads a dump, which takes effect with the first view.
func (s *state) Restore(file, text string) (fault.List, error) { return nil, nil }
