package server

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"

	"weft/internal/api"
	"weft/internal/api/share"
)

// maxLogins may wait for their passwords to be checked.
const maxLogins = 128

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
}

func newPasswords() *passwords {
	return &passwords{waiting: share.NewPlaces(maxLogins), sources: share.NewTurns(1), names: share.NewTurns(maxLogins)}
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
