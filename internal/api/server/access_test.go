package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/api/server"
	"weft/test/expect"
)

const status = "GET /api/v1/status"

func TestNoPartOfAPasswordFileOpensTheListener(t *testing.T) {
	config := "# who may\n" + users(t, "right")
	s := serveWeb(t, config)
	for end := range len(config) {
		s.configure(config[:end])
		for _, user := range []string{"", ":@", "admin:@", "admin:wrong@"} {
			if w := s.send(user, "", status, ""); w.Code == http.StatusOK || strings.Contains(w.Body.String(), "$2a") {
				t.Errorf("with %q, %q got %d %s", config[:end], user, w.Code, w.Body)
			}
		}
	}
	want(t, s.send("admin:right@", "", status, ""), http.StatusOK, "master")
	want(t, s.send("nobody:right@", "", status, ""), http.StatusUnauthorized, "")
}

func TestAnUnusableFileIsLoggedOnce(t *testing.T) {
	s := serveWeb(t, users(t, "right"))
	s.configure("basic_auth_users: {}\n")
	for range 5 {
		want(t, s.send("admin:right@", "", status, ""), http.StatusInternalServerError, "log says why")
	}
	if log := s.logged.String(); strings.Count(log, "no longer has basic_auth_users; to do without, restart weft") != 1 {
		t.Errorf("the log has %s", log)
	}
}

// follow opens an event stream.
func (s *site) follow(user string) *bufio.Reader {
	response, err := s.client.Get(strings.Replace(s.address, "USER", user, 1) + "/api/v1/events/stream")
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("the stream got %s", response.Status)
	}
	return bufio.NewReader(response.Body)
}

func (s *site) wantEvent(stream *bufio.Reader) {
	s.t.Helper()
	s.log.Post(api.Event{})
	_, err := stream.ReadString('}')
	expect.NoError(s.t, err)
}

// wantEnd fails at a heartbeat, which only a stream that has gone on gets.
func wantEnd(t *testing.T, stream *bufio.Reader) {
	t.Helper()
	if text, err := stream.ReadString(':'); err == nil {
		t.Errorf("the stream goes on with %q", text)
	}
}

func TestLongRequestsEndWithTheirRight(t *testing.T) {
	admin := users(t, "right")
	other := strings.Replace(admin, "basic_auth_users:\n  admin", "  other", 1)
	for name, after := range map[string]string{"removed": "basic_auth_users:\n" + other, "a new password": users(t, "new") + other} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serveWeb(t, admin+other)
			s.hang = true
			stream, kept := s.follow("admin:right@"), s.follow("other:right@")
			sweep := "POST /api/v1/sweep HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\nExpect: 100-continue\r\n" + login("right") + "\r\n"
			change, upload := s.dial(sweep+"{}"), s.dial(sweep)
			wantStatus(t, change, http.StatusContinue)
			wantStatus(t, upload, http.StatusContinue)
			expect.NoError(t, os.WriteFile(s.config+".new", []byte(after), 0o600))
			expect.NoError(t, os.Rename(s.config+".new", s.config))

			wantEnd(t, stream)
			wantStatus(t, upload, http.StatusServiceUnavailable)
			wantStatus(t, change, http.StatusServiceUnavailable)
			s.wantEvent(kept)
		})
	}
}

func TestAStrangersStreamEndsWhenPasswordsCome(t *testing.T) {
	t.Parallel()
	s := serveWeb(t, "# none yet\n")
	stream := s.follow("")
	s.configure(users(t, "right"))
	wantEnd(t, stream)
}

func TestStrangersDoNotCountAgainstTheRateLimit(t *testing.T) {
	s := serveWeb(t, users(t, "right")+"rate_limit: {interval: 1h, burst: 1}\nhttp_server_config: {headers: {X-Frame-Options: deny}}\n")
	for range 3 {
		want(t, s.send("", "", status, ""), http.StatusUnauthorized, "")
	}
	want(t, s.send("admin:right@", "", status, ""), http.StatusOK, "")
	want(t, s.send("admin:right@", "", status, ""), http.StatusTooManyRequests, "rate_limit")
	if text, _ := io.ReadAll(s.dial("OPTIONS * HTTP/1.0\r\n\r\n")); !strings.Contains(string(text), "X-Frame-Options: deny") {
		t.Errorf("got %s", text)
	}
}

func TestAnotherSiteMayOnlyLink(t *testing.T) {
	s := serveWeb(t, users(t, "right"))
	for _, site := range []string{"cross-site", "same-site"} {
		for _, use := range []string{"empty", "image", "script", "iframe"} {
			for _, user := range []string{"admin:right@", "admin:guess@"} {
				want(t, s.send(user, "", status, "", "Sec-Fetch-Site", site, "Sec-Fetch-Dest", use), http.StatusForbidden, "another site")
			}
		}
		want(t, s.send("admin:right@", "", "GET /", "", "Sec-Fetch-Site", site, "Sec-Fetch-Dest", "document"), http.StatusOK, "mounted")
	}
}

func TestBadWebConfigurationsNameTheirCause(t *testing.T) {
	for config, cause := range map[string]string{
		"basic_auth_users: {admin: plain}":         `password of "admin" is not a bcrypt hash`,
		"":                                         "it is empty",
		"basic_auth_users:":                        "nothing under basic_auth_users",
		"basic_auth_user: {}":                      "basic_auth_user not found",
		"tls_server_config: {cert_file: no.crt}":   "no.crt: no such file",
		"tls_server_config: {client_ca: text}":     "holds no certificate",
		"http_server_config: {headers: {A: b}}":    "can not be configured",
		"tls_server_config: {key_file: /dev/null}": "/dev/null is empty",
	} {
		path := t.TempDir() + "/web.yml"
		expect.NoError(t, os.WriteFile(path, fmt.Appendln(nil, config), 0o600))
		_, err := server.ServeWeb(server.WebOptions{Address: "127.0.0.1:0", ConfigFile: path}, nil)
		expect.Error(t, err, path, cause)
	}
}
