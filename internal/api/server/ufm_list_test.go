package server_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/api"
	"weft/internal/api/server"
	"weft/test/expect"
)

type fixedPartitions struct {
	*backend
	partitions []api.Partition
}

func (b fixedPartitions) Partitions() ([]api.Partition, error) { return b.partitions, nil }

// A client that remembers one key for a GUID must get one that it can remove the GUID from.
func TestUFMListsAnAddedGUIDOnlyWhereItWasAdded(t *testing.T) {
	const pod, named, other = "0200000000000001", "0200000000000002", "0200000000000003"
	member := func(guid, source string) api.Member { return api.Member{GUID: "0x" + guid, Source: source} }
	handler := server.New(server.Options{Backend: fixedPartitions{&backend{state: "master"}, []api.Partition{
		{PKey: "0x0010", Members: []api.Member{member(pod, "api"), member(named, "both")}},
		{PKey: "0x0020", Members: []api.Member{member(pod, "api")}},
		{PKey: "0x7fff", Members: []api.Member{member(pod, "file"), member(named, "file"), member(other, "file")}},
	}}})

	var list map[string]struct{ GUIDs []struct{ GUID string } }
	expect.NoError(t, json.Unmarshal(send(handler, "GET /ufmRest/resources/pkeys/?guids_data=true", "").Body.Bytes(), &list))
	got := map[string][]string{}
	for key, partition := range list {
		for _, m := range partition.GUIDs {
			got[key] = append(got[key], m.GUID)
		}
	}
	if diff := cmp.Diff(map[string][]string{"0x10": {pod, named}, "0x20": {pod}, "0x7fff": {other}}, got); diff != "" {
		t.Errorf("the list (-want +got):\n%s", diff)
	}
	want(t, send(handler, "GET /ufmRest/resources/pkeys/0x7fff", ""), http.StatusOK, pod)
}
