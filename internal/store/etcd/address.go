package etcd

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"weft/internal/textfile"
)

// The variables of the environment, which unlike flags other users cannot read.
const (
	envCA           = "WEFT_ETCD_CACERT"
	envCert         = "WEFT_ETCD_CERT"
	envKey          = "WEFT_ETCD_KEY"
	envUser         = "WEFT_ETCD_USER"
	envPasswordFile = "WEFT_ETCD_PASSWORD_FILE"
)

const (
	defaultPrefix   = "weft"
	maxPasswordFile = 4096
)

// Address is a cluster, the way into it, and a subnet's place there.
type Address struct {
	config clientv3.Config
	prefix string
}

// ParseAddress reads etcd://HOST:PORT[,HOST:PORT]...[/PREFIX], or etcds:// for TLS, and the
// files that the environment names. Its errors do not quote the text, which may hold a password.
func ParseAddress(text string, getenv func(string) string) (Address, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	if strings.Contains(rest, "@") {
		return Address{}, fmt.Errorf("others can read a password here: set %s and %s", envUser, envPasswordFile)
	}
	protocol, known := map[string]string{"etcd": "http://", "etcds": "https://"}[scheme]
	hosts, prefix, _ := strings.Cut(rest, "/")
	if prefix = strings.Trim(prefix, "/"); prefix == "" {
		prefix = defaultPrefix
	}
	a := Address{prefix: "/" + prefix + "/"}
	for endpoint := range strings.SplitSeq(hosts, ",") {
		known = known && isEndpoint(endpoint)
		a.config.Endpoints = append(a.config.Endpoints, protocol+endpoint)
	}
	if !known || strings.ContainsFunc(rest, func(r rune) bool { return r <= ' ' || r > '~' || r == '?' || r == '#' }) {
		return Address{}, errors.New("expected etcd://HOST:PORT[,HOST:PORT]...[/PREFIX], or etcds:// for TLS")
	}
	var err error
	if scheme == "etcds" {
		a.config.TLS, err = loadTLS(getenv)
	} else if getenv(envCA)+getenv(envCert)+getenv(envKey) != "" {
		err = fmt.Errorf("%s, %s and %s need etcds://", envCA, envCert, envKey)
	}
	if err == nil {
		a.config.Username, a.config.Password, err = loadUser(getenv)
	}
	return a, err
}

func isEndpoint(text string) bool {
	host, port, err := net.SplitHostPort(text)
	number, _ := strconv.Atoi(port)
	return err == nil && host != "" && number > 0 && number <= 0xffff
}

func loadTLS(getenv func(string) string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := getenv(envCA); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", envCA, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %s has no certificate in PEM", envCA, path)
		}
	}
	if cert, key := getenv(envCert), getenv(envKey); cert+key != "" {
		// It is read for each connection, so that a renewal needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(cert, key)
			return &pair, err
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			return nil, fmt.Errorf("%s and %s: %w", envCert, envKey, err)
		}
	}
	return config, nil
}

func loadUser(getenv func(string) string) (user, password string, err error) {
	user, path := getenv(envUser), getenv(envPasswordFile)
	if user+path == "" {
		return "", "", nil
	}
	if user == "" || path == "" {
		return "", "", fmt.Errorf("%s and %s need each other", envUser, envPasswordFile)
	}
	text, err := textfile.Read(path, maxPasswordFile)
	if password = strings.TrimRight(text, "\n"); err == nil && password == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", envPasswordFile, err)
	}
	return user, password, nil
}
