package mkey

import "weft/internal/ib"

// These stand among the keys for what has been configured, and another manager may have given out of this one's sight.
const (
	// AnyPort has the shared key, and the one before it.
	AnyPort = ^ib.GUID(0)
	// Secrets has the secret, and the one before it. They are never sent.
	Secrets = AnyPort - 1
)

// IsPort is false for zero, and for the GUIDs that stand for something else.
func IsPort(guid ib.GUID) bool { return guid != 0 && guid < Secrets }

// RememberConfigured keeps the configured key or secret, and the one before it.
func (r *Ring) RememberConfigured() {
	options := r.policy()
	if was := r.keys[AnyPort].Key; was != options.Shared() {
		r.hold(AnyPort, Held{Key: options.Shared(), Next: was})
		if r.keys[Secrets].Key == 0 && r.keys[Secrets].Next != 0 && !options.PerPort && len(r.holders) == len(r.shared) {
			r.hold(Secrets, Held{})
		}
	}
	if was := r.keys[Secrets].Key; was != options.Secret() {
		r.hold(Secrets, Held{Key: options.Secret(), Next: was})
	}
	r.rememberExposure()
}

// rememberExposure is needed as the hosts still know the secret when no port holds it any more.
func (r *Ring) rememberExposure() {
	if r.IsExposed() {
		r.hold(AnyPort, Held{Next: r.policy().Secret()})
	}
}

// WasConfigured reports whether a port has its key from the options before the present ones.
func (r *Ring) WasConfigured(port ib.GUID, key ib.MKey) bool {
	return r.keys[AnyPort].Next == key || Derive(r.keys[Secrets].Next, port) == key
}

// IsExposed reports whether the secret is, or has been, a key that ports hold.
func (r *Ring) IsExposed() bool { return r.holders[r.policy().Secret()] > 0 }

// IsGuessable reports whether other hosts hold a port's key, or can derive it from one that they have held.
func (r *Ring) IsGuessable(port ib.GUID, key ib.MKey) bool {
	secret := r.policy().Secret()
	return key == 0 || r.shared[key] || key == Derive(r.keys[AnyPort].Next, port) || r.IsExposed() && (key == secret || key == Derive(secret, port))
}

// Retired is the key that an exposed secret gives the manager's own port, once that holds a better one. Otherwise it is zero.
func (r *Ring) Retired(held ib.MKey) ib.MKey {
	if !r.IsExposed() || r.IsGuessable(r.own, held) {
		return 0
	}
	return r.policy().KeyOf(r.own)
}
