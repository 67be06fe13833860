// Package mkey is the keyring: which M_Key each port holds, and which port a
// directed route leads to. It has no I/O and no clock.
package mkey

import (
	"cmp"
	"maps"
	"slices"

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

const (
	// maxTries bounds the keys that one request is sent with, as each costs a timeout.
	maxTries = 4
	// maxOwnTries is for the manager's own port, without which nothing works.
	maxOwnTries = 16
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

// Policy is the configured key, and whether stored keys may be used.
type Policy func() (configured ib.MKey, lookup bool)

// Ring chooses keys, and learns from the answers. One goroutine owns it.
type Ring struct {
	policy Policy
	keys   Keys
	// holders counts the uses of each non-zero key in keys.
	holders map[ib.MKey]int
	// stored is holders as it was when keys were last loaded or saved.
	stored map[ib.MKey]int
	// worked has the key that a port last showed or answered to, in this run.
	worked map[ib.GUID]ib.MKey
	// replaced has what a stored key last turned out to be. Ports change keys together, so it is a good guess for the next.
	replaced map[ib.MKey]ib.MKey
	// hiding has the ports that show level 1 and key zero, and whether they drop Sets.
	hiding map[ib.GUID]bool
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
	configured, _ := r.policy()
	return configured != 0 || len(r.holders) > 0
}

// Choose is the likeliest key for the far end of route among those not yet tried. The first choice never fails.
func (r *Ring) Choose(route mad.Route, tried []ib.MKey) (ib.MKey, bool) {
	if !r.InUse() {
		return 0, len(tried) == 0
	}
	if len(tried) >= maxOwnTries || len(tried) >= maxTries && route.Hops() > 0 {
		return 0, false
	}
	configured, lookup := r.policy()
	guid := r.Reaches(route)
	likely := [...]ib.MKey{r.worked[guid], 0, 0, 0, configured}
	if held := r.keys[guid]; lookup && guid == 0 && route.Hops() == 0 {
		likely[1] = r.Commonest()
	} else if lookup {
		likely[1], likely[2], likely[3] = r.replaced[held.Key], held.Key, held.Next
	}
	untried := func(key ib.MKey) bool { return key != 0 && !slices.Contains(tried, key) }
	if i := slices.IndexFunc(likely[:], untried); i >= 0 {
		return likely[i], true
	}
	if len(tried) == 0 || !lookup {
		return 0, len(tried) == 0
	}
	others := r.commonestFirst()
	if i := slices.IndexFunc(others, untried); i >= 0 {
		return others[i], true
	}
	return 0, false
}

func (r *Ring) commonestFirst() []ib.MKey {
	return slices.SortedFunc(maps.Keys(r.holders), func(a, b ib.MKey) int {
		return cmp.Or(r.holders[b]-r.holders[a], cmp.Compare(a, b))
	})
}

// Commonest is the key that most ports hold, or zero.
func (r *Ring) Commonest() ib.MKey {
	if len(r.holders) == 0 {
		return 0
	}
	return r.commonestFirst()[0]
}

// Worked makes key the first choice for the far end of route.
func (r *Ring) Worked(route mad.Route, key ib.MKey) {
	if guid := r.Reaches(route); guid != 0 {
		r.worked[guid] = key
	}
}

// Read records the lock that an end port shows. Zero from a protected port says nothing of its key.
func (r *Ring) Read(guid ib.GUID, lock Settings) {
	if lock.Key == 0 && lock.Level != 0 {
		r.seen[guid] = true
		return
	}
	held := r.keys[guid]
	if held.Key != 0 && lock.Key != 0 && !r.seen[guid] {
		r.replaced[held.Key] = lock.Key
	}
	// Next outlasts a sight of the old key, as its Set may still be on the way.
	if held.Key = lock.Key; held.Next == lock.Key {
		held.Next = 0
	}
	r.hold(guid, held)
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

// AnyPort stands among the keys for the ports that another manager may have locked out of this one's sight.
const AnyPort = ^ib.GUID(0)

// RememberConfigured keeps the configured key, and the one before it.
func (r *Ring) RememberConfigured() {
	if configured, _ := r.policy(); r.keys[AnyPort].Key != configured {
		r.hold(AnyPort, Held{Key: configured, Next: r.keys[AnyPort].Key})
	}
}

// WasConfigured reports whether a key is the one that was configured before the present one.
func (r *Ring) WasConfigured(key ib.MKey) bool { return r.keys[AnyPort].Next == key }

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
}

func (r *Ring) hold(guid ib.GUID, held Held) {
	before := r.keys[guid]
	r.keys[guid] = held
	if before == held {
		return
	}
	r.keysChanged = true
	r.edition++
	r.count(before, -1)
	r.count(held, 1)
}

func (r *Ring) count(held Held, change int) {
	for _, key := range [...]ib.MKey{held.Key, held.Next} {
		if r.holders[key] += change; key == 0 || r.holders[key] == 0 {
			delete(r.holders, key)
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
