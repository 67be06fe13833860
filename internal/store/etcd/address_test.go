package etcd_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"weft/internal/store/etcd"
	"weft/test/expect"
	"weft/test/rig"
)

func TestBadAddresses(t *testing.T) {
	for _, c := range []struct {
		url  string
		env  environment
		want string
	}{
		{"/var/lib/weft", nil, "expected etcd://"},
		{"etcd://127.0.0.1", nil, "HOST:PORT"},
		{"etcd://127.0.0.1:1,", nil, "HOST:PORT"},
		{"etcd://127.0.0.1:1/x?password=hunter2", nil, "HOST:PORT"},
		{"etcd://root:hunter2@127.0.0.1:1", nil, "WEFT_ETCD_PASSWORD_FILE"},
		{"etcd://127.0.0.1:1", environment{"WEFT_ETCD_CACERT": "ca.pem"}, "need etcds://"},
		{"etcd://127.0.0.1:1", environment{"WEFT_ETCD_USER": "weft"}, "need each other"},
		{"etcds://127.0.0.1:1", environment{"WEFT_ETCD_CACERT": rig.File(t, "hunter2")}, "no certificate"},
	} {
		_, err := etcd.ParseAddress(c.url, c.env.get)
		if expect.Error(t, err, c.want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a secret is in: %v", err)
		}
	}
}

// certificate is its own authority, for a server on loopback and for a client.
func certificate(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	expect.NoError(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.Organization = []string{"test"}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalECPrivateKey(key)
	expect.NoError(t, errors.Join(err, keyErr))
	file := func(kind string, content []byte) string {
		return rig.File(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})))
	}
	return file("CERTIFICATE", cert), file("EC PRIVATE KEY", private)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	stranger, _ := certificate(t)
	url := "etcds://" + rig.StartEtcd(t, "https", "--cert-file", cert, "--key-file", key, "--client-cert-auth", "--trusted-ca-file", cert).Address
	_, err := open(t, url, t.TempDir(), environment{"WEFT_ETCD_CACERT": cert, "WEFT_ETCD_CERT": cert, "WEFT_ETCD_KEY": key}).UpdateIntent(t.Context(), adding(1))
	expect.NoError(t, err)
	for _, env := range []environment{{"WEFT_ETCD_CACERT": cert}, {"WEFT_ETCD_CACERT": stranger, "WEFT_ETCD_CERT": cert, "WEFT_ETCD_KEY": key}} {
		_, err = open(t, url, t.TempDir(), env).LoadIntent(briefly(t))
		expect.Error(t, err, "certificate")
	}
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	server := rig.StartEtcd(t, "http", "--bcrypt-cost", "4")
	client, ctx := admin(t, server), t.Context()
	_, userErr := client.UserAdd(ctx, "root", "hunter2")
	_, roleErr := client.UserGrantRole(ctx, "root", "root")
	_, err := client.AuthEnable(ctx)
	expect.NoError(t, errors.Join(userErr, roleErr, err))
	write := func(password string) error {
		env := environment{"WEFT_ETCD_USER": "root", "WEFT_ETCD_PASSWORD_FILE": rig.File(t, password)}
		_, err := open(t, "etcd://"+server.Address, t.TempDir(), env).UpdateIntent(ctx, adding(1))
		return err
	}
	expect.NoError(t, write("hunter2\r\n"))
	expect.Error(t, write("hunter3"), "authentication failed")
}
