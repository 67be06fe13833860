package jobs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/hostlist"
	"weft/internal/route/graph"
)

func described(descriptions ...string) (hosts []Host) {
	for i, d := range descriptions {
		hosts = append(hosts, Host{End: i, Description: d})
	}
	return hosts
}

func TestMachinesAreNamedByTheirFirstWord(t *testing.T) {
	got := Machines(described("n10 mlx5_10", "n2 mlx5_1", "MT4123 ConnectX6   Mellanox Technologies", "n10 mlx5_2", "", "n2 mlx5_0", "login HCA-1", "localhost HCA-1"))
	if diff := cmp.Diff([]Machine{{"login", []int{6}}, {"n2", []int{5, 1}}, {"n10", []int{3, 0}}}, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]graph.Machine{{5, 1}, {3, 0}}, Alike(got)); diff != "" {
		t.Error(diff)
	}
}

func TestNaturalOrder(t *testing.T) {
	names := []string{"", "a", "a01", "a1", "a1b", "a2", "a2-9", "a2-10", "a10", "a99999999999999999999999", "ab", "b0"}
	for i, a := range names {
		for j, b := range names {
			if got := CompareNaturally(a, b); got < 0 != (i < j) || got == 0 != (i == j) {
				t.Errorf("%q and %q compare as %d", a, b, got)
			}
		}
	}
}

func TestPlacementsShareNoMachine(t *testing.T) {
	for _, size := range []int{2, 15, 16, 23, 109, 1000} {
		var machines []graph.Machine
		for i := range size {
			machines = append(machines, graph.Machine{i})
		}
		placements := Place(machines)
		if len(placements) == 0 {
			t.Errorf("%d machines get no placement", size)
		}
		for i, placement := range placements {
			busy := slices.Sorted(slices.Values(slices.Concat(slices.Concat(placement...)...)))
			if all := len(busy); len(slices.Compact(busy)) != all || i%3 != 0 && all < size-2*Smallest {
				t.Fatalf("%d machines: placement %d has %v", size, i, busy)
			}
			for _, job := range placement {
				if n := len(job); !slices.IsSorted(slices.Concat(job...)) || size >= 16 && (n < 8 || n > size/2 || n&(n-1) != 0) {
					t.Fatalf("%d machines: placement %d has the job %v", size, i, job)
				}
			}
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"# none\n": "f lists no job", "\n7\n": "f:2: expected a job's name and its hosts", "a n1 n2": "f:1: expected",
		"a n[1-2": "brackets", "a n]": "brackets", "a n[[1]]": "brackets", "a n[]": "neither", "a n[3-1]": `"3-1" is neither`,
		"a n[0-999999999999]": "more than 65536 hosts", "a " + strings.Repeat("[1]", 99): "longer than",
	} {
		if _, err := Parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	machines := Machines(described("n1 a", "n2.site a", "N3 a", "n4.a x", "n4.b x"))
	find := func(text string) (Found, error) {
		file, err := Parse("f", text)
		if err != nil {
			t.Fatal(err)
		}
		return file.Find(machines)
	}
	got, err := find("JOBID NODELIST\nbig n3, n[1-2],n4,n9 # ranked\nserial n1\nrest n9,n4.b\n")
	if diff := cmp.Diff(Found{Jobs: []graph.Job{{{2}, {0}, {1}}}, Names: []string{"big"}, Unknown: []string{"n4", "n9"}}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if _, err := find("a n1,n2\nb n3,n2.site"); fmt.Sprint(err) != `f:2: host "n2.site" is already in the job on line 1` {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a n[1-3,07]x[1-2], b\n# c\n2 n1")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("f", text)
		if err != nil {
			return
		}
		for _, job := range file.Jobs {
			if again, err := hostlist.Expand(strings.Join(job.Hosts, ",")); err != nil || !slices.Equal(again, job.Hosts) {
				t.Errorf("%q reads back as %q, %v", job.Hosts, again, err)
			}
		}
	})
}
