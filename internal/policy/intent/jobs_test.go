package intent_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/policy/intent"
)

const sampleWithJobs = `{"version": 3, "partitions": [], "drains": [],
"jobs": [{"name": "a", "since": "2026-12-01T08:00:00Z", "until": "2026-12-02T08:00:00Z", "machines": ["0x11 0x12", "0x21"]}]}`

func jobOn(since int64, guids ...ib.GUID) intent.Job {
	return intent.Job{Machines: slices.Collect(slices.Chunk(guids, 1)), Since: time.Unix(since, 0), Until: time.Unix(since+10, 0)}
}

func TestJobsAreAddedRenewedAndEnded(t *testing.T) {
	one, err1 := intent.State{}.AddJob("z", jobOn(1, 1, 2))
	two, err2 := one.AddJob("a", jobOn(2, 4, 3))
	renewed, err3 := two.AddJob("z", jobOn(5, 1, 2))
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(renewed.JobNames(), two.OverdueJobs(time.Unix(11, 0)), renewed.OverdueJobs(time.Unix(12, 0))); got != "[z a] [z] [a]" {
		t.Error(got)
	}
	if _, err := two.AddJob("b", jobOn(3, 5, 3)); fmt.Sprint(err) != `the host of rank 1 is in job "a"` {
		t.Error(err)
	}
	if back, err := two.Revert(intent.Step{Before: one, After: two}); err != nil || !back.Equal(one) || two.Equal(renewed) {
		t.Errorf("%v, %v", back, err)
	}
	if with, without := roundTrip(t, two), roundTrip(t, two.EndJobs("a", "z")); !strings.Contains(with, `"version": 3`) || !strings.Contains(without, `"version": 1`) {
		t.Error(with, without)
	}
}

func TestDamagedJobsAreRefused(t *testing.T) {
	if s, err := intent.Parse([]byte(sampleWithJobs)); err != nil || !s.Jobs["a"].HasMachines([][]ib.GUID{{0x11, 0x12}, {0x21}}) {
		t.Fatalf("got %v, %v", s, err)
	}
	for _, c := range [][3]string{
		{`"version": 3`, `"version": 2`, "need version 3"},
		{`"a"`, `"-a"`, "no name for a job"},
		{`"a"`, `"a\u001bb"`, "no name for a job"},
		{`, "0x21"`, ``, "two hosts"},
		{`0x21`, ``, "each with a port"},
		{`0x21`, `0x11`, "twice"},
		{`0x21`, `H1`, "H1"},
		{`"until": "2026-12-02T08:00:00Z",`, ``, "at which it ends"},
	} {
		if _, err := intent.Parse([]byte(strings.Replace(sampleWithJobs, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestTheMostJobsFitARequestToEtcd(t *testing.T) {
	const etcdLimit = 1536 << 10
	random, s := rand.New(rand.NewPCG(1, 2)), intent.State{Jobs: map[string]intent.Job{}}
	for range intent.MaxJobs {
		guids := make([]ib.GUID, intent.MaxJobPorts/intent.MaxJobs)
		for i := range guids {
			guids[i] = ib.GUID(random.Uint64())
		}
		s.Jobs[fmt.Sprintf("%016x%016x%016x%016x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())] = jobOn(random.Int64N(1<<31), guids...)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, roundTrip(t, s))
	if err = errors.Join(err, w.Close()); err != nil || packed.Len() > etcdLimit-1024 {
		t.Errorf("%d bytes, %v", packed.Len(), err)
	}
	if _, err := s.AddJob("more", jobOn(1, 1, 2)); !strings.Contains(fmt.Sprint(err), "at most 4096 jobs") {
		t.Error(err)
	}
	if _, err := s.AddJob(s.JobNames()[0], jobOn(1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13)); !strings.Contains(fmt.Sprint(err), "at most 49152 ports") {
		t.Error(err)
	}
}
