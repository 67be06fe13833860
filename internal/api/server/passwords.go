package server

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"

	"weft/internal/api"
	"weft/internal/api/share"
)

// maxLogins may wait for their passwords to be checked.
const maxLogins = 128

// A source that has had freeMisses wrong passwords for a user waits guessDelay for the cache's answer, until
// missMemory after its last. Else it could guess as fast as it can ask. maxGuessers are remembered.
const freeMisses, guessDelay, missMemory, maxGuessers = 8, time.Second, time.Minute, 4096

var (
	errPassword = api.Errorf(api.Forbidden, "this listener needs a user and password")
	errLogins   = api.Errorf(api.Unavailable, "%d passwords are waiting to be checked; try again", maxLogins)
)

// passwords keeps the cost of bcrypt, which any stranger can ask for, from the manager and from users.
type passwords struct {
	// good has, for each user, the digest of the last hash and password that matched.
	good    sync.Map
	waiting *share.Places
	// Sources take turns, and within one source the names that it asks for do, as a proxy is one source for all.
	sources, names *share.Turns
	// mu guards misses, which are by source and user.
	mu     sync.Mutex
	misses map[string]misses
}

type misses struct {
	count int
	last  time.Time
}

func newPasswords() *passwords {
	return &passwords{waiting: share.NewPlaces(maxLogins), sources: share.NewTurns(1), names: share.NewTurns(maxLogins), misses: map[string]misses{}}
}

func digest(hash, password string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q%q", hash, password))
}

// knows reports, without bcrypt, that a request's password has matched the hash that its user has now.
func (p *passwords) knows(config *webConfig, r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	last, _ := p.good.Load(user)
	return last == digest(string(config.Users[user]), password)
}

// check returns nil for a right password.
func (p *passwords) check(config *webConfig, w http.ResponseWriter, r *http.Request) error {
	user, _, given := r.BasicAuth()
	if !given {
		return errPassword
	}
	if p.mayBeGuess(config, r) {
		select {
		case <-time.After(guessDelay):
		case <-r.Context().Done():
			return errPassword
		}
	}
	if p.knows(config, r) {
		return nil
	}
	err := errLogins
	p.waiting.Serve(w, r, func(r *http.Request) {
		defer connectionOf(r).hold()()
		// If a wait ends first, err stands.
		ctx, source := r.Context(), share.Client(r.Context())
		_ = p.names.Do(ctx, source+"/"+user, func() {
			_ = p.sources.Do(ctx, source, func() { err = p.compare(config, r) })
		})
	})
	return err
}

// mayBeGuess counts a miss of the cache, and reports whether the source has had too many.
// A connection that was let in with this password is no guesser's.
func (p *passwords) mayBeGuess(config *webConfig, r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	if _, cached := p.good.Load(user); !cached {
		return false
	}
	right, shown, now := p.knows(config, r), digest(user, password), time.Now()
	if last := connectionOf(r).password.Load(); right && last != nil && *last == shown {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	key := share.Client(r.Context()) + "/" + user
	held, known := p.misses[key]
	if !known && len(p.misses) == maxGuessers {
		if maps.DeleteFunc(p.misses, func(_ string, m misses) bool { return now.Sub(m.last) > missMemory }); len(p.misses) == maxGuessers {
			return true
		}
	}
	if now.Sub(held.last) > missMemory {
		held = misses{}
	}
	if !right {
		p.misses[key] = misses{held.count + 1, now}
	}
	return held.count >= freeMisses
}

func (p *passwords) compare(config *webConfig, r *http.Request) error {
	// A request before it in the line may have had the same password.
	if p.knows(config, r) {
		return nil
	}
	user, password, _ := r.BasicAuth()
	hash, exists := config.Users[user]
	if !exists {
		// Any user's hash takes as long, so the time does not tell which names exist.
		for _, hash = range config.Users {
			break
		}
	}
	began := time.Now()
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil || !exists {
		// The rest keeps wrong passwords to half a core.
		time.Sleep(time.Since(began))
		return errPassword
	}
	p.good.Store(user, digest(string(hash), password))
	return nil
}
