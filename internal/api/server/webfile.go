package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"

	"golang.org/x/time/rate"

	"weft/internal/fault"
)

// protections are what a running listener never gives up, as a file that is half written looks like one without them.
var protections = []struct {
	name string
	in   func(*webConfig) bool
}{
	{"basic_auth_users", func(c *webConfig) bool { return len(c.Users) > 0 }},
	{"tls_server_config", func(c *webConfig) bool { return c.tls != nil }},
	{"client_auth_type that requires a certificate", (*webConfig).requiresCertificate},
	{"client_auth_type that verifies certificates", (*webConfig).verifiesCertificate},
	{"client_ca_file", func(c *webConfig) bool { return c.TLSConfig.ClientCAsText != "" }},
	{"client_allowed_sans", func(c *webConfig) bool { return c.TLSConfig.ClientAllowedSans != nil }},
}

// webFile follows the web configuration as it is edited.
type webFile struct {
	path string
	log  *slog.Logger

	// mu guards the rest.
	mu sync.Mutex
	// good is the last reading that could be used.
	good *webConfig
	// limiter is nil without a rate_limit.
	limiter *rate.Limiter
	// trouble is what was last logged, so that requests cannot fill the log.
	trouble string
}

func openWebFile(path string, log *slog.Logger) (*webFile, error) {
	config, err := readWebConfig(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use the web configuration %s: %w", path, err)
	}
	f := &webFile{path: path, log: log, good: &webConfig{}}
	return f, f.adopt(config)
}

// current returns the last good reading, and whether that is what the files say now.
func (f *webFile) current() (config *webConfig, usable bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.refresh()
	switch {
	case err == nil && f.trouble != "":
		f.trouble = ""
		f.log.Info("the web configuration can be used again", "file", f.path)
	case err != nil && f.trouble != err.Error():
		f.trouble = err.Error()
		f.log.Warn("refusing HTTP requests until the web configuration can be used", "file", f.path, "error", err, fault.HTTPDown.Attr())
	}
	return f.good, err == nil
}

func (f *webFile) refresh() error {
	if f.good.isCurrent() {
		return nil
	}
	config, err := readWebConfig(f.path)
	if err != nil {
		return err
	}
	return f.adopt(config)
}

func (f *webFile) adopt(config *webConfig) error {
	for _, protection := range protections {
		if protection.in(f.good) && !protection.in(config) {
			return fmt.Errorf("it no longer has %s; to do without, restart weft", protection.name)
		}
	}
	switch limit := config.RateLimiterConfig; {
	case limit.Interval == 0:
		f.limiter = nil
	case limit != f.good.RateLimiterConfig:
		f.limiter = rate.NewLimiter(rate.Every(limit.Interval), limit.Burst)
	}
	f.good = config
	return nil
}

func (f *webFile) isWithinRate() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.limiter == nil || f.limiter.Allow()
}

// handshake falls back on the last good reading, so that a client is told why its request is refused.
func (f *webFile) handshake(protocols []string) *tls.Config {
	return &tls.Config{NextProtos: protocols, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config, _ := f.current()
		own := config.tls.Clone()
		own.NextProtos = protocols
		return own, nil
	}}
}
