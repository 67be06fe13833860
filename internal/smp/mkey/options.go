package mkey

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"weft/internal/ib"
)

// Options are what the administrator has chosen.
type Options struct {
	Settings
	// PerPort makes Key a secret that no port holds, from which each port's key is derived.
	PerPort bool
	// Lookup allows the stored keys to be used.
	Lookup bool
}

// Shared is the key that all ports are to hold, or zero.
func (o Options) Shared() ib.MKey {
	if o.PerPort {
		return 0
	}
	return o.Key
}

// Secret is zero unless keys are derived.
func (o Options) Secret() ib.MKey {
	if o.PerPort {
		return o.Key
	}
	return 0
}

// KeyOf is the key that the options give a port, or zero.
func (o Options) KeyOf(port ib.GUID) ib.MKey {
	if o.PerPort {
		return Derive(o.Key, port)
	}
	return o.Key
}

// UsesStored reports whether stored keys may be used. With a key for each port they must be.
func (o Options) UsesStored() bool { return o.Lookup || o.PerPort }

// The derivation is fixed: every manager of a subnet, of any release, has to arrive at the same keys.
const (
	salt = "weft m_key_per_port"
	// rounds slows a host that searches all 64 bits for the secret behind its own key.
	rounds = 1 << 14
)

// stretched remembers stretch, which takes milliseconds.
var stretched sync.Map

func stretch(secret ib.MKey) []byte {
	if known, ok := stretched.Load(secret); ok {
		key, _ := known.([]byte)
		return key
	}
	// It fails only for lengths that these are not.
	key, _ := pbkdf2.Key(sha256.New, string(binary.BigEndian.AppendUint64(nil, uint64(secret))), []byte(salt), rounds, sha256.Size)
	stretched.Store(secret, key)
	return key
}

// Derive is a port's key: the first 8 bytes of an HMAC-SHA-256 of its GUID. It is zero only without a secret or a port.
func Derive(secret ib.MKey, port ib.GUID) ib.MKey {
	if secret == 0 || !IsPort(port) {
		return 0
	}
	hash := hmac.New(sha256.New, stretch(secret))
	hash.Write(binary.BigEndian.AppendUint64(nil, uint64(port)))
	return max(ib.MKey(binary.BigEndian.Uint64(hash.Sum(nil))), 1)
}

// Random is a fresh key. Its top bit is set, so that it never looks like one that a person chose.
func Random() ib.MKey {
	var b [8]byte
	// It never fails.
	_, _ = rand.Read(b[:])
	return ib.MKey(binary.BigEndian.Uint64(b[:]) | 1<<63)
}
