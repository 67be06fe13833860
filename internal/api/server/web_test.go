package server_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"weft/internal/api"
	"weft/internal/api/server"
	"weft/test/expect"
	"weft/test/logbuffer"
)

type site struct {
	*backend
	t      *testing.T
	config string
	// address has a place for the user and password.
	address string
	// host is HOST:PORT.
	host   string
	logged *logbuffer.Buffer
	client *http.Client
}

func serveWeb(t *testing.T, config string) *site {
	b, handler := newHandler()
	s := &site{backend: b, t: t, logged: &logbuffer.Buffer{}, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	if config != "" {
		s.config = filepath.Join(t.TempDir(), "web.yml")
		s.configure(config)
	}
	listener, err := server.ServeWeb(server.WebOptions{Address: "127.0.0.1:0", ConfigFile: s.config, HostNames: []string{"sm.test"}, Log: slog.New(slog.NewTextHandler(s.logged, nil))}, handler)
	expect.NoError(t, err)
	t.Cleanup(listener.Close)
	s.host = listener.Addr().String()
	s.address = "http://USER" + s.host
	return s
}

func (s *site) configure(text string) {
	expect.NoError(s.t, os.WriteFile(s.config, []byte(text), 0o600))
}

// send connects to the listener, whatever host it names in the request.
func (s *site) send(user, host, line, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	r, err := http.NewRequest(method, strings.Replace(s.address, "USER", user, 1)+target, strings.NewReader(body))
	expect.NoError(s.t, err)
	r.Host = host
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.client.Do(r)
	expect.NoError(s.t, err)
	defer response.Body.Close()
	w := httptest.NewRecorder()
	w.WriteHeader(response.StatusCode)
	_, err = io.Copy(w, response.Body)
	expect.NoError(s.t, err)
	return w
}

func users(t *testing.T, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	expect.NoError(t, err)
	return "basic_auth_users:\n  admin: " + string(hash) + "\n"
}

func TestWithoutPasswordsItIsReadOnly(t *testing.T) {
	for _, config := range []string{"", "# nothing\n", "basic_auth_users: {}\n"} {
		s := serveWeb(t, config)
		for _, c := range changes {
			want(t, s.send("admin:guess@", "", c.line, c.body), http.StatusForbidden, "read-only, as it has no password")
		}
		want(t, s.send("", "", "POST /mounted", ""), http.StatusForbidden, "read-only")
		want(t, s.send("", "", "GET /api/v1/status", ""), http.StatusOK, "master")
		if got := s.taken(); got != "" {
			t.Errorf("with %q it did %q", config, got)
		}
	}
}

func TestWithoutPasswordsItKnowsItsNames(t *testing.T) {
	s := serveWeb(t, "")
	for _, host := range []string{"localhost:80", "[::1]:80", "[::1]", "SM.test.:9"} {
		want(t, s.send("", host, "GET /api/v1/status", ""), http.StatusOK, "master")
	}
	for _, host := range []string{"other.test", "localhost.other.test:80", "127.0.0.1.other.test"} {
		want(t, s.send("", host, "GET /api/v1/status", ""), http.StatusForbidden, "--web.host-name")
		want(t, s.send("", host, "GET /metrics", ""), http.StatusForbidden, "--web.host-name")
	}
}

func TestPasswordsFollowTheirFile(t *testing.T) {
	const sweep = "POST /api/v1/sweep"
	s := serveWeb(t, users(t, "old"))
	want(t, s.send("", "", "GET /api/v1/status", ""), http.StatusUnauthorized, "")
	want(t, s.send("admin:old@", "other.test", sweep, ""), http.StatusOK, "")
	s.taken()
	s.configure(users(t, "new"))
	want(t, s.send("admin:old@", "", sweep, ""), http.StatusUnauthorized, "")
	s.configure("")
	want(t, s.send("admin:old@", "", sweep, ""), http.StatusInternalServerError, "cannot be used")
	s.configure("basic_auth_users: [")
	want(t, s.send("admin:old@", "", sweep, ""), http.StatusInternalServerError, "")
	expect.NoError(t, os.Remove(s.config))
	want(t, s.send("admin:old@", "", sweep, ""), http.StatusInternalServerError, "")
	if got := s.taken(); got != "" {
		t.Errorf("it did %q", got)
	}
}

// Writing a file empties it first.
func TestAWrongPasswordNeverWinsARaceWithAnEditor(t *testing.T) {
	config := users(t, "right")
	s := serveWeb(t, config)
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			select {
			case <-done:
				return
			default:
				_ = os.WriteFile(s.config, []byte(config), 0o600)
			}
		}
	}()
	defer func() { close(done); <-ended }()
	for range 300 {
		s.send("admin:wrong@", "", "POST /api/v1/sweep", "")
		if s.send("", "", "GET /api/v1/status", "").Code == http.StatusOK {
			t.Fatal("a stranger has read")
		}
	}
	if got := s.taken(); got != "" {
		t.Errorf("it did %q", got)
	}
}

func TestTLS(t *testing.T) {
	// It lends its certificate, and a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	expect.NoError(t, err)
	both := filepath.Join(t.TempDir(), "both.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})...)
	expect.NoError(t, os.WriteFile(both, text, 0o600))

	s := serveWeb(t, users(t, "right")+"tls_server_config:\n  cert_file: "+both+"\n  key_file: "+both+"\n")
	s.address, s.client = strings.Replace(s.address, "http", "https", 1), lender.Client()
	want(t, s.send("admin:right@", "", "POST /api/v1/sweep", ""), http.StatusOK, "")

	stream, err := s.client.Get(strings.Replace(s.address, "USER", "admin:right@", 1) + "/api/v1/events/stream")
	expect.NoError(t, err)
	defer stream.Body.Close()
	s.log.Post(api.Event{})
	if line, err := bufio.NewReader(stream.Body).ReadString('\n'); line != "id: 1\n" || stream.ProtoMajor != 2 {
		t.Errorf("got %q and %v over %s", line, err, stream.Proto)
	}
}
