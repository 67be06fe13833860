package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"weft/test/expect"
)

// authority signs for the listener and for clients. Its folder has ca.pem and server.pem.
type authority struct {
	t      *testing.T
	folder string
	own    tls.Certificate
}

func newAuthority(t *testing.T) *authority {
	a := &authority{t: t, folder: t.TempDir()}
	a.own = a.issue("ca")
	a.issue("server")
	return a
}

func (a *authority) issue(name string) tls.Certificate {
	public, key, err := ed25519.GenerateKey(nil)
	expect.NoError(a.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: name == "ca", BasicConstraintsValid: true,
	}
	parent, signer := a.own.Leaf, a.own.PrivateKey
	if template.IsCA {
		parent, signer = template, key
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, parent, public, signer)
	expect.NoError(a.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	expect.NoError(a.t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	expect.NoError(a.t, os.WriteFile(filepath.Join(a.folder, name+".pem"), text, 0o600))
	pair, err := tls.X509KeyPair(text, text)
	expect.NoError(a.t, err)
	return pair
}

// client keeps its connections and its sessions. With "" it has no certificate.
func (a *authority) client(name string) *http.Client {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	config.RootCAs.AddCert(a.own.Leaf)
	if name != "" {
		config.Certificates = []tls.Certificate{a.issue(name)}
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}}
	a.t.Cleanup(client.CloseIdleConnections)
	return client
}

func (a *authority) config(before, after string) string {
	return before + strings.ReplaceAll("tls_server_config:\n  cert_file: @/server.pem\n  key_file: @/server.pem\n"+after, "@", a.folder)
}

func (a *authority) serve(before, after, client string) *site {
	s := serveWeb(a.t, a.config(before, after))
	s.address, s.client = strings.Replace(s.address, "http", "https", 1), a.client(client)
	return s
}

func (s *site) letsIn(client *http.Client) bool {
	response, err := client.Get("https://" + s.host + "/api/v1/status")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

const onlyMonitor = "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: @/ca.pem\n  client_allowed_sans: [monitor]\n"

func TestNoPartOfAFileDropsClientCertificates(t *testing.T) {
	a := newAuthority(t)
	s, config := a.serve("", onlyMonitor, "monitor"), a.config("", onlyMonitor)
	strangers := []*http.Client{a.client(""), a.client("other")}
	for end := range len(config) {
		s.configure(config[:end])
		if s.letsIn(strangers[0]) || s.letsIn(strangers[1]) {
			t.Errorf("%q lets a stranger in", config[:end])
		}
	}
	want(t, s.send("", "", status, ""), http.StatusOK, "master")
	for _, name := range []string{"ca.pem", "server.pem"} {
		path := filepath.Join(a.folder, name)
		whole, err := os.ReadFile(path)
		expect.NoError(t, err)
		for _, text := range [][]byte{nil, whole[:100]} {
			expect.NoError(t, os.WriteFile(path, text, 0o600))
			want(t, s.send("", "", status, ""), http.StatusInternalServerError, "cannot be used")
		}
		expect.NoError(t, os.WriteFile(path, whole, 0o600))
		want(t, s.send("", "", status, ""), http.StatusOK, "master")
	}
}

func TestACertificateThatIsTakenOutLosesWhatItHad(t *testing.T) {
	for name, change := range map[string]*strings.Replacer{
		"its name": strings.NewReplacer("monitor", "other"),
		"its CA":   strings.NewReplacer("@", newAuthority(t).folder),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAuthority(t)
			s := a.serve("", onlyMonitor, "monitor")
			stream := s.follow("")
			s.configure(a.config("", change.Replace(onlyMonitor)))
			want(t, s.send("", "", status, ""), http.StatusForbidden, "client certificate")
			wantEnd(t, stream)
			s.client.CloseIdleConnections()
			if s.letsIn(s.client) {
				t.Error("it has resumed its session")
			}
		})
	}
}

func TestAPlainListenerClosesWhenTheFileAsksForCertificates(t *testing.T) {
	s := serveWeb(t, "# none yet\n")
	s.configure(newAuthority(t).config("", onlyMonitor))
	want(t, s.send("", "", status, ""), http.StatusForbidden, "client certificate")
}

func TestUnreadRefusalsCostTheirConnection(t *testing.T) {
	a := newAuthority(t)
	s := a.serve(users(t, "right"), "", "")
	conn, err := tls.Dial("tcp", s.host, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}})
	expect.NoError(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte(http2.ClientPreface))
	expect.NoError(t, err)
	frames := http2.NewFramer(conn, conn)
	expect.NoError(t, frames.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize}))
	for id := range uint32(9) {
		// These are GET, https and / in HPACK's static table.
		expect.NoError(t, frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 2*id + 1, BlockFragment: []byte{0x82, 0x87, 0x84}, EndStream: true, EndHeaders: true}))
	}
	for {
		frame, err := frames.ReadFrame()
		if err != nil {
			return
		}
		if frame.Header().Type == http2.FrameRSTStream {
			t.Fatal("a refusal was kept until it timed out")
		}
	}
}
