package server

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/prometheus/common/config/secret"
	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"
	"golang.org/x/crypto/bcrypt"
)

// webConfig is one reading of the web configuration and of the files that it names. It does not change.
//
// The format is exporter-toolkit's, but its server is not used: that lets everyone in while the file is empty,
// and has users wait behind every stranger's bcrypt.
type webConfig struct {
	web.Config
	// tls is nil for plain HTTP.
	tls *tls.Config
	// files has what each file held.
	files map[string][]byte
}

func readWebConfig(path string) (*webConfig, error) {
	c := &webConfig{files: map[string][]byte{}, Config: web.Config{
		TLSConfig:  web.TLSConfig{MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS13},
		HTTPConfig: web.HTTPConfig{HTTP2: true},
	}}
	if path == "" {
		return c, nil
	}
	data, err := c.read(path)
	if err != nil {
		return nil, err
	}
	if err := yaml.UnmarshalStrict(data, &c.Config); err != nil {
		return nil, err
	}
	if isCutShort(data) {
		return nil, errors.New("it is empty, or has nothing under basic_auth_users; to let anyone read, write \"basic_auth_users: {}\"")
	}
	for user, hash := range c.Users {
		if _, err := bcrypt.Cost([]byte(hash)); err != nil {
			return nil, fmt.Errorf("the password of %q is not a bcrypt hash; make one with htpasswd -nB: %w", user, err)
		}
	}
	if c.TLSConfig.IsEnabled() {
		c.TLSConfig.SetDirectory(filepath.Dir(path))
		if err := c.readTLS(); err != nil {
			return nil, err
		}
	}
	// Only the toolkit knows which headers may be set.
	return c, web.Validate(path)
}

// isCutShort knows what a failed write leaves, which must not open a listener that starts on it.
func isCutShort(data []byte) bool {
	var sections map[string]any
	err := yaml.Unmarshal(data, &sections)
	users, named := sections["basic_auth_users"]
	return err != nil || len(bytes.TrimSpace(data)) == 0 || named && users == nil
}

func (c *webConfig) read(path string) (data []byte, err error) {
	c.files[path], err = os.ReadFile(path)
	return c.files[path], err
}

// readTLS puts the files' text in place of their names, or the toolkit would read them again at each handshake.
func (c *webConfig) readTLS() (err error) {
	t := &c.TLSConfig
	key := string(t.TLSKey)
	if err := cmp.Or(c.inline(&t.TLSCertPath, &t.TLSCert), c.inline(&t.TLSKeyPath, &key), c.inline(&t.ClientCAs, &t.ClientCAsText)); err != nil {
		return err
	}
	t.TLSKey = secret.Secret(key)
	if t.ClientCAsText != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(t.ClientCAsText)) {
		return errors.New("the client CA holds no certificate")
	}
	if c.tls, err = web.ConfigToTLSConfig(t); err != nil {
		return err
	}
	if t.ClientAllowedSans != nil {
		// The toolkit's check of names panics without a certificate.
		c.tls.VerifyPeerCertificate = func(raw [][]byte, chains [][]*x509.Certificate) error {
			if len(raw) == 0 {
				return errors.New("no client certificate")
			}
			return t.VerifyPeerCertificate(raw, chains)
		}
	}
	return nil
}

func (c *webConfig) inline(path, text *string) error {
	if *path == "" {
		return nil
	}
	data, err := c.read(*path)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return fmt.Errorf("%s is empty", *path)
	}
	*path, *text = "", string(data)
	return nil
}

func (c *webConfig) isCurrent() bool {
	for path, then := range c.files {
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, then) {
			return false
		}
	}
	return true
}
