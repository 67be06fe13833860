package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"weft/internal/policy/intent"
)

func TestListsAreCountedBeforeTheyAreExpanded(t *testing.T) {
	b, handler := newHandler()
	for _, c := range changes {
		path, hasBody := strings.CutPrefix(c.line, "POST ")
		if !hasBody {
			continue
		}
		for start, entry := range map[string]string{`{"pkey":"0x5","guids":[`: `"1",`, `{"members":[`: `{},`, `{"memberships":[`: `null,`, `{"a":`: `[`, `{`: `"guids":["1"],`} {
			body, w := strings.NewReader(start+strings.Repeat(entry, 8_000_000/len(entry))), httptest.NewRecorder()
			handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, body))
			want(t, w, http.StatusRequestEntityTooLarge, "at most 65536 entries")
			if read := body.Size() - int64(body.Len()); read > 1<<20 {
				t.Errorf("%s read %d bytes of %s", c.line, read, entry)
			}
		}
	}
	want(t, send(handler, "POST /ufmRest/resources/pkeys", "{"+strings.Repeat(`"a":1,`, 1<<20)), http.StatusRequestEntityTooLarge, "names and values")
	long := strings.Repeat("x", 1025)
	for line, body := range map[string]string{"POST /api/v1/drains": `{"name":"` + long + `"}`, "DELETE /api/v1/drains/" + long: "", "GET /api/v1/nodes?q=" + long: ""} {
		want(t, send(handler, line, body), http.StatusBadRequest, "at most 1024 bytes")
	}
	want(t, send(handler, "POST /api/v1/drains", `{"name":"`+strings.Repeat(long, 9000)), http.StatusBadRequest, "at most 1024 bytes")
	if got := b.taken(); got != "" {
		t.Errorf("they did %.100q", got)
	}
}

func TestAsManyMembersAsTheStateHoldsFitOneRequest(t *testing.T) {
	var members []string
	for guid := range intent.MaxMembers {
		members = append(members, fmt.Sprintf(`{"guid":"0x%016x","membership":"limited","node":"0x%016[1]x","present":true,"source":"api"}`, guid+1))
	}
	b, handler := newHandler()
	want(t, send(handler, "POST /api/v1/partitions/0x5/members", `{"members":[`+strings.Join(members, ",")+"]}"), http.StatusOK, "")
	if got := strings.Count(b.taken(), "limited"); got != len(members) {
		t.Errorf("%d of %d arrived", got, len(members))
	}
}
