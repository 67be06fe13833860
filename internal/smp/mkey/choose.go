package mkey

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	// maxTries bounds the keys that one request is sent with, as each costs a timeout.
	maxTries = 4
	// maxOwnTries is for the manager's own port, without which nothing works.
	maxOwnTries = 16
)

// PerPort reports whether ports have a key each, by the options or by what another manager has done.
// Whoever is sent a key can read it, so a port's own then goes only where that port is known to be.
func (r *Ring) PerPort() bool {
	single := len(r.holders) - len(r.shared)
	return r.policy().PerPort || single >= 2 && 2*single > r.locked
}

// MayGuess reports whether one port's key may be tried on another. It may not while any could be left from a secret.
func (r *Ring) MayGuess() bool { return !r.PerPort() && r.keys[Secrets] == Held{} }

// TellsWithoutKey reports whether the far end of route should first be asked who it is without a key, as another
// host may have been plugged in there. Above level 1 that would cost a timeout.
func (r *Ring) TellsWithoutKey(route mad.Route) bool {
	return route.Hops() > 0 && r.PerPort() && r.levels[r.own] == LevelHidden && r.levels[r.Reaches(route)] < LevelSilent
}

// Choose is the likeliest key for the far end of route among those not yet tried. The first choice never fails.
func (r *Ring) Choose(route mad.Route, tried []ib.MKey) (ib.MKey, bool) {
	if r.InUse() && len(tried) < maxOwnTries && (len(tried) < maxTries || route.Hops() == 0) {
		for key := range r.candidates(route, len(tried) > 0) {
			if key != 0 && !slices.Contains(tried, key) {
				return key, true
			}
		}
	}
	return 0, len(tried) == 0
}

// candidates are lazy, as the first is nearly always right. Other ports' keys come only after a failure.
func (r *Ring) candidates(route mad.Route, failed bool) iter.Seq[ib.MKey] {
	return func(yield func(ib.MKey) bool) {
		options, guid := r.policy(), r.Reaches(route)
		if claim, claimed := r.claims[route]; claimed && claim.PortGUID != guid {
			// It has said that it is not the port which was there.
			guid = 0
		}
		if r.rotated && !r.seen[guid] && !yield(options.KeyOf(guid)) || !yield(r.worked[guid]) {
			return
		}
		if !options.UsesStored() {
			yield(options.Key)
			return
		}
		// What is sent to the own port stays on this host.
		anyKey := route.Hops() == 0 || r.MayGuess()
		held, secrets := r.Held(guid), r.keys[Secrets]
		guess := r.replaced[held.Key]
		if guid == 0 && route.Hops() == 0 {
			guess = r.Commonest()
		} else if !anyKey && !r.shared[guess] {
			guess = 0
		}
		if guess != options.Secret() && !yield(guess) || !yield(held.Key) || !yield(held.Next) || !yield(options.KeyOf(guid)) {
			return
		}
		// A manager that lacks m_key_per_port gives every port the secret. The own port shows whether one has.
		if failed && (route.Hops() == 0 || r.IsExposed()) && !yield(options.Secret()) {
			return
		}
		if !yield(Derive(secrets.Key, guid)) || !yield(Derive(secrets.Next, guid)) || !failed {
			return
		}
		others := maps.Keys(r.shared)
		if anyKey {
			others = maps.Keys(r.holders)
		}
		for _, key := range slices.SortedFunc(others, r.commonerFirst) {
			if !yield(key) {
				return
			}
		}
	}
}

func (r *Ring) commonerFirst(a, b ib.MKey) int {
	return cmp.Or(r.holders[b]-r.holders[a], cmp.Compare(a, b))
}

// Commonest is the key that most ports hold, or zero.
func (r *Ring) Commonest() (commonest ib.MKey) {
	for key := range r.holders {
		if r.commonerFirst(key, commonest) < 0 {
			commonest = key
		}
	}
	return commonest
}

// KeysOf are those that a known port may hold, the likeliest first.
func (r *Ring) KeysOf(port ib.GUID) []ib.MKey {
	held := r.Held(port)
	return slices.DeleteFunc([]ib.MKey{held.Key, held.Next}, func(key ib.MKey) bool { return key == 0 })
}

// OwnKey is a key for a port alone, where there is no secret to derive one from: the one that it has or had, or else a fresh one.
func (r *Ring) OwnKey(port ib.GUID) ib.MKey {
	if key := r.KeptKey(port); key != 0 {
		return key
	}
	return Random()
}

// KeptKey is one that the port has or had, and that no other host can know, or zero.
func (r *Ring) KeptKey(port ib.GUID) ib.MKey {
	for _, key := range [...]ib.MKey{r.keys[port].Key, r.keys[port].Next, r.lost[port]} {
		if !r.IsGuessable(port, key) {
			return key
		}
	}
	return 0
}
