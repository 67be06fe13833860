package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"weft/internal/api"
	"weft/internal/api/server"
	"weft/internal/events"
	"weft/internal/ib"
)

// backend records the changes that reach it. A question that it lacks panics.
type backend struct {
	api.Backend
	log     events.Log
	state   string
	refusal error
	// hang makes changes wait until their requests end.
	hang bool

	// mu guards changes.
	mu      sync.Mutex
	changes []string
}

func (b *backend) change(ctx context.Context, args ...any) error {
	if b.hang {
		<-ctx.Done()
		return ctx.Err()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changes = append(b.changes, strings.TrimSpace(fmt.Sprintln(args...)))
	return b.refusal
}

// taken returns the changes since it was last called.
func (b *backend) taken() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := strings.Join(b.changes, "; ")
	b.changes = nil
	return text
}

func (b *backend) Status() api.Status                 { return api.Status{State: b.state} }
func (b *backend) Node(name string) (api.Node, error) { return api.Node{Name: name}, nil }
func (b *backend) Drains() ([]api.Drain, error)       { return nil, nil }

func (b *backend) Links(filter api.LinkFilter) ([]api.Link, error) {
	return []api.Link{{Slow: filter.Slow, Drained: filter.Drained}}, nil
}

func (b *backend) Partitions() ([]api.Partition, error) {
	return []api.Partition{{PKey: "0x0005", Name: "pods", Members: []api.Member{{GUID: "0x020000000000003e", Membership: "full"}}}}, nil
}

func (b *backend) Topology(w io.Writer, _ string) error {
	fmt.Fprint(w, "<html>half")
	return b.refusal
}

func (b *backend) Events(filter api.EventFilter) (api.EventPage, error) {
	return b.log.Find(filter, nil)
}

func (b *backend) Forget(name string) (api.Forgotten, error) {
	return api.Forgotten{}, b.change(context.Background(), "forget", name)
}

func (b *backend) Sweep(ctx context.Context, reroute bool) (api.Sweep, error) {
	return api.Sweep{}, b.change(ctx, "sweep", reroute)
}

func (b *backend) Reload(ctx context.Context) ([]api.Alarm, error) {
	return nil, b.change(ctx, "reload")
}

func (b *backend) SetPriority(ctx context.Context, priority int) error {
	return b.change(ctx, "priority", priority)
}

func (b *backend) ReadCounters(ctx context.Context, name string, reset bool) error {
	return b.change(ctx, "read", name, reset)
}

func (b *backend) Drain(ctx context.Context, name, reason string) (api.Drain, error) {
	return api.Drain{}, b.change(ctx, "drain", name, reason)
}

func (b *backend) Undrain(ctx context.Context, name string) (api.Drain, error) {
	return api.Drain{}, b.change(ctx, "undrain", name)
}

func (b *backend) AddJob(ctx context.Context, request api.JobRequest) (api.JobOutcome, error) {
	return api.JobOutcome{}, b.change(ctx, "add job", request)
}

func (b *backend) RemoveJob(ctx context.Context, name string) (api.Job, error) {
	return api.Job{}, b.change(ctx, "remove job", name)
}

func (b *backend) Settle(ctx context.Context, keep string) error {
	return b.change(ctx, "Settle", keep)
}

func (b *backend) Accept(ctx context.Context, name string) ([]api.Copy, error) {
	return nil, b.change(ctx, "accept", name)
}

func (b *backend) AddToPartition(ctx context.Context, key ib.PKey, change api.PartitionChange) (api.PartitionOutcome, error) {
	// As JSON, the fields have their names, and one that is added later and left empty does not show.
	text, err := json.Marshal(change)
	if err != nil {
		return api.PartitionOutcome{}, err
	}
	return api.PartitionOutcome{}, b.change(ctx, "add", key, string(text))
}

func (b *backend) RemoveFromPartition(ctx context.Context, key ib.PKey, members []ib.GUID) (api.PartitionOutcome, error) {
	if members == nil {
		return api.PartitionOutcome{}, b.change(ctx, "remove all", key)
	}
	return api.PartitionOutcome{}, b.change(ctx, "remove", key, members)
}

func (b *backend) SetPartition(ctx context.Context, key ib.PKey, whole api.PartitionChange) (api.PartitionOutcome, error) {
	return api.PartitionOutcome{}, b.change(ctx, "set", key, *whole.SL, len(whole.Members))
}

func (b *backend) SetPort(ctx context.Context, request api.PortRequest) (api.PortOutcome, error) {
	return api.PortOutcome{}, b.change(ctx, "port", request)
}

func (b *backend) DryRun(ctx context.Context, change api.Change) (api.Preview, error) {
	return api.Preview{}, b.change(ctx, "try", change.Undrain)
}

func newHandler() (*backend, http.Handler) {
	b := &backend{state: "master"}
	return b, server.New(server.Options{Backend: b, Mounts: map[string]http.Handler{
		"/": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "mounted") }),
	}})
}

// send takes a line such as "GET /healthz", and headers as names and values in turn.
func send(handler http.Handler, line, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	// The reader hides the length, as a chunked request does.
	r := httptest.NewRequest(method, target, io.MultiReader(strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return w
}

func want(t *testing.T, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		t.Errorf("got %d %.300s, want %d with %s", w.Code, w.Body, status, text)
	}
}

// changes has a good request for each route that changes the fabric, and what it must ask of the backend.
var changes = []struct{ line, body, effect string }{
	{"POST /api/v1/sweep", "", "sweep false"},
	{"POST /api/v1/sweep", "\ufeff{\"reroute\": true}\r\n", "sweep true"},
	{"POST /api/v1/reload", "{}", "reload"},
	{"POST /api/v1/priority", `{"priority":0}`, "priority 0"},
	{"POST /api/v1/counters/read", `{"node":"H1","clear":true}`, "read H1 true"},
	{"POST /api/v1/drains", `{"name":"S1","reason":"fan"}`, "drain S1 fan"},
	{"POST /api/v1/jobs", `{"name":"7","hosts":["n[1-4]","m"],"time_limit_seconds":60,"replace":true}`, "add job {7 [n[1-4] m] 60 true}"},
	{"DELETE /api/v1/jobs/a.b:7", "", "remove job a.b:7"},
	{"DELETE /api/v1/drains/MF0%3Bs1%2FU1:3", "", "undrain MF0;s1/U1:3"},
	{"POST /api/v1/partitions/0x8005/members", `{"name":"a","members":[{"guid":"0x3E","membership":"limited"}]}`, `add 0x0005 {"name":"a","members":[{"guid":"0x000000000000003e","membership":"limited","present":false}]}`},
	{"DELETE /api/v1/copies/L0:2", "", "accept L0:2"},
	{"DELETE /api/v1/partitions/10/members/0x1,0x2", "", "remove 0x000a [0x0000000000000001 0x0000000000000002]"},
	{"DELETE /api/v1/partitions/0x10", "", "remove all 0x0010"},
	{
		"POST /ufmRest/resources/pkeys", `{"pkey": "0x000A", "index0": true, "ip_over_ib": true, "membership": "full", "guids": ["020000000000003e"], "mtu_limit": 4,
			"rate_limit": 2.5, "service_level": 0, "default_membership": "full"}`,
		`add 0x000a {"ipoib":true,"mtu":4096,"gbps":2.5,"sl":0,"index0":true,"members":[{"guid":"0x020000000000003e","membership":"full","present":false}]}`,
	},
	{"DELETE /ufmRest/resources/pkeys/0x10", "", "remove all 0x0010"},
	{"PUT /api/v1/partitions/0x10", `{"sl": 2, "members": []}`, "set 0x0010 2 0"},
	{"POST /api/v1/port", `{"name": "L1:3", "action": "disable", "reason": "errors"}`, "port {L1:3 disable errors}"},
	{"POST /api/v1/dry-run", `{"undrain": "S0"}`, "try S0"},
	{"POST /ufmRest/actions/remove_guids_from_pkey", `{"pkey": "0x000A", "guids": ["020000000000003e"]}`, "remove 0x000a [0x020000000000003e]"},
}
