package server_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/api"
	"weft/test/expect"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

func TestChangesReachTheBackend(t *testing.T) {
	b, handler := newHandler()
	for _, c := range changes {
		want(t, send(handler, c.line, c.body), http.StatusOK, "")
		if got := b.taken(); got != c.effect {
			t.Errorf("%s did %q, want %q", c.line, got, c.effect)
		}
	}
}

func TestAStandbysRefusalReachesTheClient(t *testing.T) {
	b, handler := newHandler()
	b.state, b.refusal = "standby", api.Errorf(api.NotMaster, "the master is on H0")
	for _, c := range append(changes, struct{ line, body, effect string }{line: "GET /api/v1/topology"}) {
		want(t, send(handler, c.line, c.body), http.StatusServiceUnavailable, `{"kind":"not-master","error":"the master is on H0"}`)
	}
	want(t, send(handler, "GET /healthz", ""), http.StatusOK, "ok standby")
	want(t, send(handler, "GET /healthz?master", ""), http.StatusServiceUnavailable, "standby")
}

func TestAnswers(t *testing.T) {
	_, handler := newHandler()
	for line, text := range map[string]string{
		"GET /api/v1/drains":                            "[]",
		"GET /api/v1/nodes/%3Cscript%3E%1B":             `"name":"\u003cscript\u003e\u001b"`,
		"GET /api/v1/links?slow&drained=false":          `"slow":true}`,
		"GET /api/v1/topology":                          "<html>",
		"GET /ufmRest/resources/pkeys/0x8005":           `{"partition":"pods",`,
		"GET /ufmRest/app/ufm_version":                  "{",
		"GET /ufmRest/resources/pkeys/?guids_data=true": `{"0x5":{"partition":"pods","ip_over_ib":false,"guids":[{"guid":"020000000000003e",`,
	} {
		w := send(handler, line, "")
		want(t, w, http.StatusOK, text)
		if w.Header().Get("X-Content-Type-Options") != "nosniff" || strings.Contains(w.Header().Get("Content-Type"), "html") {
			t.Errorf("%s could be taken for a page: %v", line, w.Header())
		}
	}
	want(t, send(handler, "GET /index.html", ""), http.StatusOK, "mounted")
}

func TestBadRequestsChangeNothing(t *testing.T) {
	b, handler := newHandler()
	for _, c := range []struct {
		line, body string
		status     int
		text       string
	}{
		{"GET /api/v1/sweep", "", 405, "takes POST"},
		{"POST /api/v1/sweeps", "", 404, "no route"},
		{"POST /api/v1/sweep?reroute=1", "", 400, "no parameter"},
		{"GET /api/v1/links?down=maybe", "", 400, "true or false"},
		{"GET /api/v1/links?down=%zz", "", 400, "query"},
		{"GET /api/v1/path?from=a", "", 400, "needs the parameter"},
		{"GET /api/v1/events/stream?after=-1", "", 400, "ID of an event"},
		{"POST /api/v1/sweep", `{"rerout":true}`, 400, "unknown field"},
		{"POST /api/v1/sweep", `{"reroute":"yes"}`, 400, "must be of type boolean"},
		{"POST /api/v1/sweep", `{} {}`, 400, "goes on"},
		{"POST /api/v1/sweep", `{"reroute":`, 400, "as JSON"},
		{"POST /api/v1/sweep", `null`, 400, "JSON object"},
		{"POST /api/v1/sweep", "{}" + strings.Repeat(" ", 8<<20), 413, "8 MiB"},
		{"POST /api/v1/priority", `{}`, 400, "0 to 15"},
		{"POST /api/v1/priority", `{"priority":256}`, 400, "0 to 15"},
		{"POST /api/v1/drains", `{}`, 400, "name"},
		{"POST /api/v1/partitions/0x5/members", `{"members":[{"guid":"0x1"}]}`, 400, "membership"},
		{"DELETE /api/v1/partitions/0x10005", "", 400, "not a P_Key"},
		{"DELETE /api/v1/partitions/0010", "", 400, "not a P_Key"},
		{"DELETE /api/v1/partitions/0x5/members/", "", 404, "no route"},
		{"DELETE /api/v1/partitions/0x5/members/,", "", 400, "not a GUID"},
		{"POST /ufmRest/resources/pkeys", `{"pkey":"0x8000","guids":["1"]}`, 400, "not a P_Key"},
		{"POST /ufmRest/resources/pkeys", `{"pkey":"0x5","guids":["1","0"]}`, 400, "not a GUID"},
		{"POST /ufmRest/resources/pkeys", `{"pkey":"0x5","guids":["1"],"membership":"limted"}`, 400, "membership"},
		{"POST /ufmRest/resources/pkeys", `{"pkey":"0x5","guids":["1"],"memberships":["limited"]}`, 400, "memberships"},
		{"GET /ufmRest/resources/pkeys/0x6", "", 404, "no partition 0x0006"},
		{"PUT /api/v1/partitions/0x5", `{"sl":1}`, 400, "members"},
		{"POST /api/v1/dry-run", `{"partition":{"pkey":"5","action":"remove"}}`, 400, "at least one GUID"},
		{"POST /ufmRest/actions/remove_guids_from_pkey", `{"pkey":"0x5"}`, 400, "at least one GUID"},
	} {
		want(t, send(handler, c.line, c.body), c.status, c.text)
		if got := b.taken(); got != "" {
			t.Errorf("%s %.40s did %q", c.line, c.body, got)
		}
	}
}

func TestCrossSiteRequestsChangeNothing(t *testing.T) {
	b, handler := newHandler()
	for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://other.test"}, {"Origin", "null"}} {
		for _, c := range changes {
			want(t, send(handler, c.line, c.body, header...), http.StatusForbidden, "another site")
		}
		want(t, send(handler, "POST /mounted", "", header...), http.StatusForbidden, "another site")
	}
	if got := b.taken(); got != "" {
		t.Errorf("they did %q", got)
	}
	want(t, send(handler, "POST /api/v1/sweep", "", "Sec-Fetch-Site", "same-origin"), http.StatusOK, "")
}

func TestTheOpenAPIFileIsInStep(t *testing.T) {
	const path = "../../../docs/openapi.json"
	_, handler := newHandler()
	var served bytes.Buffer
	expect.NoError(t, json.Indent(&served, send(handler, "GET /api/v1/openapi.json", "").Body.Bytes(), "", " "))
	if *update {
		expect.NoError(t, os.WriteFile(path, served.Bytes(), 0o644))
	}
	file, err := os.ReadFile(path)
	expect.NoError(t, err)
	if diff := cmp.Diff(string(file), served.String()); diff != "" {
		t.Errorf("run 'go test ./internal/api/server -update':\n%s", diff)
	}
}

func FuzzBodies(f *testing.F) {
	for i, c := range changes {
		f.Add(uint8(i), c.body)
	}
	b, handler := newHandler()
	f.Fuzz(func(t *testing.T, which uint8, body string) {
		line := changes[int(which)%len(changes)].line
		w, effect := send(handler, line, body), b.taken()
		switch {
		case !json.Valid(w.Body.Bytes()), w.Code != http.StatusOK && w.Code != http.StatusBadRequest:
			t.Errorf("answered %d %s", w.Code, w.Body)
		case (w.Code == http.StatusOK) != (effect != ""):
			t.Errorf("answered %d, and did %q", w.Code, effect)
		case strings.HasPrefix(line, "POST") && strings.HasPrefix(effect, "remove all"), strings.HasPrefix(effect, "add 0x0000"):
			t.Errorf("did %q", effect)
		}
	})
}
