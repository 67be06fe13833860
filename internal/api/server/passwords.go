package server

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"sync"

	"go.yaml.in/yaml/v2"
	"golang.org/x/crypto/bcrypt"
)

type verdict uint8

const (
	refused verdict = iota
	accepted
	noPasswords
)

// passwords checks a request a second time. The toolkit reads its file for each request and does not
// say what it found, so one that it let in while the file was being rewritten may never have been checked.
type passwords struct {
	file string
	// good has, for each user, the digest of the last hash and password that matched. It spares bcrypt's cost.
	good sync.Map
}

func (p *passwords) check(r *http.Request) verdict {
	if p.file == "" {
		return noPasswords
	}
	var config struct {
		Users map[string]string `yaml:"basic_auth_users"`
	}
	data, err := os.ReadFile(p.file)
	if err != nil || yaml.Unmarshal(data, &config) != nil {
		return refused
	}
	if len(config.Users) == 0 {
		return noPasswords
	}
	user, password, given := r.BasicAuth()
	hash, known := config.Users[user]
	if !given || !known {
		return refused
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q%q", hash, password))
	if last, _ := p.good.Load(user); last != digest {
		if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
			return refused
		}
		p.good.Store(user, digest)
	}
	return accepted
}
