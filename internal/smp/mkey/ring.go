// Package mkey is the keyring: which M_Key each port holds, and which port a
// directed route leads to. It has no I/O and no clock.
package mkey

import (
	"maps"

	"weft/internal/ib"
	"weft/internal/mad"
)

// The protection levels. At any level, a Set needs the key.
const (
	// LevelHidden answers a Get that lacks the key, and shows the key as zero.
	LevelHidden = 1
	// LevelSilent and the level above it drop such a Get.
	LevelSilent = 2
)

// Held is the key that a port last showed.
type Held struct {
	Key ib.MKey
	// Next is a key that the port may have been given since, or zero. A port
	// that was given zero needs no record of it, as it takes any key.
	Next ib.MKey
}

// Keys are by port GUID.
type Keys map[ib.GUID]Held

// Policy is the options as they are at the moment.
type Policy func() Options

// Ring chooses keys, and learns from the answers. One goroutine owns it.
type Ring struct {
	policy Policy
	keys   Keys
	// holders counts the uses of each non-zero key in keys.
	holders map[ib.MKey]int
	// shared has the keys that several ports hold, and locked counts the ports with any.
	shared map[ib.MKey]bool
	locked int
	// stored is holders as it was when keys were last loaded or saved.
	stored map[ib.MKey]int
	// worked has the key that a port last showed or answered to, in this run.
	worked map[ib.GUID]ib.MKey
	// replaced has what a stored key last turned out to be. Ports change keys together, so it is a good guess for the next.
	replaced map[ib.MKey]ib.MKey
	// rotated is the same for derived keys: the last port that was read had been given the configured one.
	rotated bool
	// lost has the key that a port had before it was reset.
	lost map[ib.GUID]ib.MKey
	// hiding has the ports that show level 1 and key zero, and whether they drop Sets.
	hiding map[ib.GUID]bool
	// levels has the protection level that each port last showed.
	levels map[ib.GUID]uint8
	// seen has the ports whose key was read since Forget.
	seen map[ib.GUID]bool

	paths
	keysChanged bool
	edition     uint64
}

// NewRing takes over what was stored. Either map may be nil.
func NewRing(policy Policy, keys Keys, links Links) *Ring {
	r := &Ring{
		policy: policy, keys: Keys{}, holders: map[ib.MKey]int{}, worked: map[ib.GUID]ib.MKey{},
		replaced: map[ib.MKey]ib.MKey{}, hiding: map[ib.GUID]bool{}, seen: map[ib.GUID]bool{}, paths: newPaths(links),
		shared: map[ib.MKey]bool{}, lost: map[ib.GUID]ib.MKey{}, levels: map[ib.GUID]uint8{},
	}
	for guid, held := range keys {
		r.hold(guid, held)
	}
	r.stored = maps.Clone(r.holders)
	// Whatever wrote the links may have left them readable by all.
	r.linksChanged = len(links) > 0
	return r
}

// InUse reports whether any key is configured or known.
func (r *Ring) InUse() bool {
	options := r.policy()
	return options.Key != 0 || options.PerPort || len(r.holders) > 0 || r.keys[Secrets] != Held{}
}

// Met records the NodeInfo that came back on route. Any host can claim any GUID, so with a key
// for each port, one that answers in a new place is sent no key of that GUID's before Settle.
func (r *Ring) Met(route mad.Route, info *mad.NodeInfo) { r.meet(route, info, r.PerPort()) }

// Worked makes key the first choice for the far end of route.
func (r *Ring) Worked(route mad.Route, key ib.MKey) {
	if guid := r.Reaches(route); guid != 0 && !r.isClaimed(route) {
		r.worked[guid] = key
	}
}

// Read records the lock that an end port shows. Zero from a protected port says nothing of its key.
func (r *Ring) Read(guid ib.GUID, lock Settings) {
	if r.levels[guid] = lock.Level; lock.Key == 0 && lock.Level != 0 {
		r.seen[guid] = true
		return
	}
	held := r.keys[guid]
	if held.Key != 0 && lock.Key != 0 && !r.seen[guid] {
		options := r.policy()
		if r.rotated = options.PerPort && lock.Key != held.Key && lock.Key == options.KeyOf(guid); r.shared[held.Key] || r.MayGuess() {
			r.replaced[held.Key] = lock.Key
		}
	}
	if lock.Key == 0 && held.Key != 0 {
		r.lost[guid] = held.Key
	}
	// Next outlasts a sight of the old key, as its Set may still be on the way.
	if held.Key = lock.Key; held.Next == lock.Key {
		held.Next = 0
	}
	r.hold(guid, held)
	r.rememberExposure()
	r.seen[guid] = true
	delete(r.hiding, guid)
	if r.worked[guid] = lock.Key; lock.Key == 0 {
		delete(r.worked, guid)
	}
}

// Seen reports whether the port has shown its lock since Forget. Only then may its key be changed.
func (r *Ring) Seen(guid ib.GUID) bool { return r.seen[guid] }

// Expect says which key a port that was Seen is about to get, or to keep.
func (r *Ring) Expect(guid ib.GUID, key ib.MKey) {
	held := r.keys[guid]
	if held.Next = key; key == held.Key {
		held.Next = 0
	}
	r.hold(guid, held)
}

// Edition rises with each change of Keys.
func (r *Ring) Edition() uint64 { return r.edition }

// Keys must be neither changed nor kept.
func (r *Ring) Keys() Keys { return r.keys }

// Probed records whether a port that hides its key drops Sets. If not, its key really is zero.
func (r *Ring) Probed(guid ib.GUID, locked bool) { r.hiding[guid] = locked }

// Hiding is what Probed was last told, unless the port has shown a key since.
func (r *Ring) Hiding(guid ib.GUID) (locked, probed bool) {
	locked, probed = r.hiding[guid]
	return locked, probed
}

// ForgetHiding forgets that a port took Sets without a key.
func (r *Ring) ForgetHiding(guid ib.GUID) { delete(r.hiding, guid) }

// Forget is for the start of a discovery, as cables may have moved.
func (r *Ring) Forget() {
	clear(r.routes)
	clear(r.seen)
	clear(r.replaced)
	r.rotated = false
}

func (r *Ring) hold(guid ib.GUID, held Held) {
	before := r.keys[guid]
	r.keys[guid] = held
	if before == held {
		return
	}
	r.keysChanged = true
	r.edition++
	r.count(guid, before, -1)
	r.count(guid, held, 1)
}

func (r *Ring) count(guid ib.GUID, held Held, change int) {
	switch {
	case guid == Secrets || held == Held{}:
		return
	case guid == AnyPort:
		// It stands for more ports than one.
		change *= 2
	default:
		r.locked += change
	}
	if held.Next == held.Key {
		held.Next = 0
	}
	for _, key := range [...]ib.MKey{held.Key, held.Next} {
		if r.holders[key] += change; key == 0 || r.holders[key] == 0 {
			delete(r.holders, key)
		}
		if r.shared[key] = true; r.holders[key] < 2 {
			delete(r.shared, key)
		}
	}
}

// SaveKeys calls save, which must not keep the map, if the keys have changed since it last succeeded.
func (r *Ring) SaveKeys(save func(Keys) error) (err error) {
	if r.keysChanged {
		if err = save(r.keys); err == nil {
			r.stored = maps.Clone(r.holders)
		}
	}
	r.keysChanged = err != nil
	return err
}

// IsStored reports whether the next start would know that key.
func (r *Ring) IsStored(key ib.MKey) bool { return r.stored[key] > 0 }

// SaveLinks is like SaveKeys. Links are of no use without keys, and are not saved then.
func (r *Ring) SaveLinks(save func(Links) error) (err error) {
	if r.linksChanged && r.InUse() {
		err = save(r.links)
		r.linksChanged = err != nil
	}
	return err
}
