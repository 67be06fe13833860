package sm

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"weft/internal/apply"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp/mkey"
)

// agentKeys are the M_Keys that the loop leaves for other goroutines.
type agentKeys struct {
	own atomic.Pointer[mkey.Settings]
	// retired is a key that this manager's port could be guessed to hold, but does not.
	retired atomic.Uint64
	// repressing is held from the choice of a TrapRepress's key until it is sent. It is taken before mu.
	repressing sync.Mutex
	// mu guards the rest.
	mu sync.Mutex
	// byLID is nil before the first discovery.
	byLID map[ib.LID]ib.MKey
	// changing has the LIDs of the ports that may hold their old key or their new one.
	changing map[ib.LID]bool
	// ofPeers has the keys of the other managers' ports. It is nil if the own port's may be tried on them.
	ofPeers map[ib.GUID][]ib.MKey
}

// publishKeys takes the keys of a scope, in place of those that its ports had in previous.
func (l *loop) publishKeys(f, previous *fabric.Fabric, scope fabric.Scope) {
	k := &l.m.keys
	perPort := k.ring.PerPort()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.changing = nil
	if scope.IsEverything() {
		k.byLID, k.lease = map[ib.LID]ib.MKey{}, 0
	} else {
		for _, p := range previous.PortsIn(scope) {
			if p.IsEnd {
				delete(k.byLID, p.Info.LID)
			}
		}
	}
	for _, p := range f.PortsIn(scope) {
		if !p.IsEnd || p.Info.MKey == 0 {
			continue
		}
		// A LID that a port only brings along may lead to another.
		if !perPort || l.lids.guid2lid[p.GUID].Base == p.Info.LID {
			k.byLID[p.Info.LID] = p.Info.MKey
		}
		if lease := leaseOf(p); lease != 0 && (k.lease == 0 || lease < k.lease) {
			k.lease = lease
		}
	}
}

// withholdKeys has the traps of these ports go unrepressed until publishKeys. A TrapRepress
// that arrived with the wrong one of two keys would be reported as an intruder's packet.
func (k *agentKeys) withholdKeys(f *fabric.Fabric, due []apply.KeyChange) {
	changing := map[ib.LID]bool{}
	for _, c := range due {
		if info := &f.Port(c.Port).Info; info.MKey != c.Want.Key {
			changing[info.LID] = true
		}
	}
	k.repressing.Lock()
	defer k.repressing.Unlock()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.changing = changing
}

// notePeerKeys follows each change of the peers, or of their keys.
func (l *loop) notePeerKeys() {
	k := &l.m.keys
	var ofPeers map[ib.GUID][]ib.MKey
	if !k.ring.MayGuess() {
		ofPeers = map[ib.GUID][]ib.MKey{}
		for _, p := range l.election.peers {
			ofPeers[p.Info.GUID] = k.ring.KeysOf(p.Info.GUID)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ofPeers = ofPeers
}

// keysOfPeer are those that another manager's port may have, the likeliest first.
func (m *Manager) keysOfPeer(peer ib.GUID) []ib.MKey {
	k, options := &m.keys, m.latest.Load().Keys
	k.mu.Lock()
	defer k.mu.Unlock()
	keys := slices.Clone(k.ofPeers[peer])
	if own := k.own.Load(); own != nil && k.ofPeers == nil && !options.PerPort {
		keys = append(keys, own.Key)
	}
	return append(keys, options.KeyOf(peer))
}

// configuredKey is the one that the options give this manager's port, or zero.
func (m *Manager) configuredKey() ib.MKey {
	guid := m.ownGUID()
	if known := m.guid.Load(); known != nil {
		guid = *known
	}
	return m.latest.Load().Keys.KeyOf(guid)
}

// noteOwnLock is told whenever this manager's port shows its lock.
func (k *portKeys) noteOwnLock(lock mkey.Settings) {
	k.retired.Store(uint64(k.ring.Retired(lock.Key)))
	k.own.Store(&lock)
}

// checkKey judges the M_Key of an SMInfo request, on the goroutine that answers SMPs.
func (m *Manager) checkKey(p *mad.SMP) (answer, showSMKey bool) {
	configured, own := m.configuredKey(), m.keys.own.Load()
	if own == nil {
		// The asker repeats its request, and by then the port has been read.
		if own = (&mkey.Settings{Key: configured, Level: mkey.LevelSilent}); configured == 0 && m.latest.Load().Keys.PerPort {
			return false, false
		}
	}
	// The master may have given a standby's port the configured key since it was read.
	if configured != 0 && p.MKey == configured && uint64(configured) != m.keys.retired.Load() {
		m.noteAsker(p)
		return true, true
	}
	switch {
	case own.Key == 0 || p.MKey == own.Key:
		return true, true
	case p.Method != mad.MethodGet || own.Level >= mkey.LevelSilent:
		return false, false
	default:
		return true, own.Level != mkey.LevelHidden
	}
}

// keyOf is the M_Key for a TrapRepress, on the goroutine that answers SMPs. Until it is known, the sender is left to repeat its trap.
func (m *Manager) keyOf(lid ib.LID) (key ib.MKey, known bool) {
	k := &m.keys
	k.loading.Do(m.readKeys)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byLID != nil {
		// A sender that holds no key is not told one.
		return k.byLID[lid], !k.changing[lid]
	}
	return cmp.Or(k.commonest, m.latest.Load().Keys.Shared()), !k.perPort
}
