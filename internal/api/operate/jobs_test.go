package operate_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// In fattree:2x8 these hosts are on the same ports of their leaves, and rank by rank on the same leaves. So their rings collide.
var (
	jobA = api.JobRequest{Name: "a", Hosts: []string{"H[0,4,1,8,2,12]"}}
	jobB = api.JobRequest{Name: "b", Hosts: []string{"H3,H16", "H5", "H20,H6,H24"}}
)

// ringLoad is the most flows of the jobs' rings on one cable, as the simulator forwards them.
func (s *site) ringLoad(jobs ...api.Job) (most int) {
	s.t.Helper()
	flows := map[sim.Hop]int{}
	for _, job := range jobs {
		for rank, from := range job.Hosts {
			hops, err := s.Trace(s.node(from).Ports[1].Info.LID, s.node(job.Hosts[(rank+1)%len(job.Hosts)]).Ports[1].Info.LID)
			s.must(err)
			for _, hop := range hops {
				flows[hop]++
				most = max(most, flows[hop])
			}
		}
	}
	return most
}

func (s *site) addJob(b *operate.Backend, request api.JobRequest) api.Job {
	s.t.Helper()
	outcome, err := b.AddJob(s.t.Context(), request)
	s.must(err)
	return outcome.Job
}

func (s *site) jobs(b *operate.Backend) []api.Job {
	s.t.Helper()
	jobs, err := b.Jobs()
	s.must(err)
	return jobs
}

// wantPaths allows those to a job's hosts to differ.
func (s *site) wantPaths(when string, want map[[2]ib.LID][]sim.Hop, but ...string) {
	s.t.Helper()
	got := s.allPaths()
	for _, host := range but {
		lid := s.node(host).Ports[1].Info.LID
		maps.DeleteFunc(got, func(pair [2]ib.LID, _ []sim.Hop) bool { return pair[1] == lid })
	}
	for pair, path := range got {
		if !slices.Equal(path, want[pair]) {
			s.t.Fatalf("%s, the path %v is %v, not %v", when, pair, path, want[pair])
		}
	}
}

func TestAJobMovesOnlyTheRoutesToItsHosts(t *testing.T) {
	for _, options := range []string{"", "lmc 2"} {
		onSite(t, "fattree:2x8", map[string]string{"": options}, func(s *site, b *operate.Backend) {
			events, bare := news(b), s.allPaths()
			before := s.ringLoad(api.Job{Hosts: []string{"H0", "H4", "H1", "H8", "H2", "H12"}})
			first := s.addJob(b, jobA)
			s.wantPaths("with one job", bare, first.Hosts...)
			withFirst := s.allPaths()
			second := s.addJob(b, jobB)
			s.wantPaths("with two", withFirst, second.Hosts...)
			if after := s.ringLoad(first, second); before < 2 || after != 1 || !second.Routed || second.Scores.Ring != 1 {
				t.Errorf("from %d flows on a cable to %d; %+v", before, after, second)
			}
			withBoth := s.allPaths()
			s.must(errOf(b.RemoveJob(s.t.Context(), "a")))
			s.wantPaths("without the first", withBoth, first.Hosts...)
			s.must(errOf(b.RemoveJob(s.t.Context(), "b")))
			s.wantPaths("with none", bare)
			s.wantText(events(), "job: job a is routed on 6 hosts", "job: job b is removed")
		})
	}
}

func TestJobsSurviveWhatHappensToTheFabricAndTheManager(t *testing.T) {
	onSite(t, "fattree:2x8", nil, func(s *site, b *operate.Backend) {
		bare := s.allPaths()
		jobs := []api.Job{s.addJob(b, jobA)}
		laid := s.allPaths()
		hop := laid[[2]ib.LID{s.node("H4").Ports[1].Info.LID, s.node("H1").Ports[1].Info.LID}][1]
		for _, cable := range []sim.Place{hop.From, {Node: "H8", Port: 1}} {
			s.must(s.Unlink(cable.Node, cable.Port))
			if s.wait(); cable.Node != "H8" && s.ringLoad(jobs...) != 1 {
				t.Errorf("without %v the ring shares a cable", cable)
			}
			if job := s.jobs(b)[0]; !job.Routed || job.Scores.Ring != 1 || (job.AbsentPorts == 1) != (cable.Node == "H8") {
				t.Errorf("without %v: %+v", cable, job)
			}
			s.must(s.Relink(cable.Node, cable.Port))
			s.wait()
			s.wantPaths(fmt.Sprint("after the return of ", cable), laid)
		}
		s.must(errOf(b.Sweep(s.t.Context(), true)))
		s.wantPaths("after a full routing", laid)
		s.restart()
		s.wantPaths("after a restart", laid)

		stopMaster := s.stop
		b = s.manageOn("H31")
		s.wantRefusal(errOf(b.AddJob(s.t.Context(), jobB)), api.NotMaster, "the master is on")
		stopMaster()
		time.Sleep(time.Minute)
		s.wantPaths("after a failover", laid)
		if job := s.jobs(b)[0]; !job.Routed || !job.Until.Equal(jobs[0].Until) {
			t.Errorf("%+v", job)
		}
		s.must(errOf(b.RemoveJob(s.t.Context(), "a")))
		s.wantPaths("with no job", bare)
	})
}

func TestAJobEndsAtItsTimeLimit(t *testing.T) {
	onSite(t, "fattree:2x8", nil, func(s *site, b *operate.Backend) {
		bare, short := s.allPaths(), jobA
		short.TimeLimitSeconds = 60
		since := s.addJob(b, short).Since
		time.Sleep(50 * time.Second)
		if renewed := s.addJob(b, short); !renewed.Since.Equal(since) {
			t.Errorf("%+v", renewed)
		}
		b = s.restart()
		events := news(b)
		if time.Sleep(50 * time.Second); len(s.jobs(b)) != 1 {
			t.Error("the job has ended early")
		}
		if time.Sleep(10 * time.Second); len(s.jobs(b))+len(s.stored().Jobs) != 0 {
			t.Error("the job has not ended")
		}
		s.wantText(events(), "job a has reached its time limit")
		s.wantPaths("afterwards", bare)

		s.addJob(b, short)
		s.stop()
		time.Sleep(time.Hour)
		s.manageOn("")
		s.wantPaths("after it has ended under no manager", bare)
	})
}

func TestHostsAreFoundByNameAndBelongToOneJob(t *testing.T) {
	described := map[string]string{"H1": "gpu01 mlx5_0", "H5": "gpu01 mlx5_1", "H2": "GPU02.site mlx5_0", "H6": "GPU02.site mlx5_1", "H3": "gpu03 mlx5_0"}
	onBareSite(t, "fattree:2x4", described, nil, func(s *site) {
		b := s.manageOn("")
		add := func(name string, hosts ...string) (api.JobOutcome, error) {
			return b.AddJob(s.t.Context(), api.JobRequest{Name: name, Hosts: hosts})
		}
		outcome, err := add("a", "gpu[03,01-02,09]")
		s.must(err)
		s.wantText(fmt.Sprint(outcome.Hosts, outcome.Ports, outcome.UnknownHosts), "[gpu03 gpu01 GPU02.site] 5 [gpu09]")

		s.wantRefusal(errOf(add("b", "H4,gpu02")), api.Conflict, `host "GPU02.site" is in job a`)
		s.wantRefusal(errOf(add("a", "H4,H7")), api.Conflict, "job a is there already")
		s.wantRefusal(errOf(add("b", "H4,H7,h4")), api.Invalid, "listed twice")
		s.wantRefusal(errOf(add("b", "H4")), api.Invalid, "two hosts or more")
		s.wantRefusal(errOf(add("b", "H4,S0,x[1-30]")), api.NotFound, "x19 and 11 more")
		s.wantRefusal(errOf(add("b", "H[4-")), api.Invalid, "brackets")
		s.wantRefusal(errOf(add("b", "x[1-40000]", "y[1-40000]")), api.Invalid, "more than 65536 hosts")
		s.wantRefusal(errOf(add("b", "H4,H7,\x1b]0")), api.Invalid, "brackets")
		s.wantRefusal(errOf(add("b", "H4,H7,\x1bc")), api.Invalid, "no host's name")
		s.wantRefusal(errOf(add("../b", "H4,H7")), api.Invalid, "no name for a job")
		s.wantRefusal(errOf(b.AddJob(s.t.Context(), api.JobRequest{Name: "b", Hosts: []string{"H4,H7"}, TimeLimitSeconds: 1 << 62})), api.Invalid, "time limit")
		s.wantRefusal(errOf(b.RemoveJob(s.t.Context(), "b")), api.NotFound, `no job "b"`)

		outcome, err = b.AddJob(s.t.Context(), api.JobRequest{Name: "b", Hosts: []string{"H4,gpu02"}, Replace: true})
		s.must(err)
		s.wantText(fmt.Sprint(outcome.Replaced, s.stored().JobNames()), "[a] [b]")
	})
}

func TestJobsThatStartTogetherAreAllRouted(t *testing.T) {
	onSite(t, "fattree:2x8", nil, func(s *site, b *operate.Backend) {
		var adding sync.WaitGroup
		for i := range 8 {
			adding.Go(func() {
				if _, err := b.AddJob(s.t.Context(), api.JobRequest{Name: fmt.Sprint(i), Hosts: []string{fmt.Sprintf("H[%d,%d]", i, 8+3*i)}}); err != nil {
					t.Error(err)
				}
			})
		}
		adding.Wait()
		if jobs := s.jobs(b); len(jobs) != 8 || s.ringLoad(jobs...) != 1 {
			t.Errorf("%+v", jobs)
		}
	})
}

func TestANamedEngineIsObeyed(t *testing.T) {
	onSite(t, "fattree:2x8", map[string]string{}, func(s *site, b *operate.Backend) {
		job := s.addJob(b, jobA)
		s.files[""] = "routing_engine minhop"
		s.must(errOf(b.Reload(s.t.Context())))
		s.wantRefusal(errOf(b.AddJob(s.t.Context(), jobB)), api.Conflict, "minhop is obeyed")
		if listed := s.jobs(b)[0]; listed.Routed || listed.Scores.Ring == 1 {
			t.Errorf("%+v", listed)
		}
		s.files[""] = ""
		s.must(errOf(b.Reload(s.t.Context())))
		if !s.jobs(b)[0].Routed || s.ringLoad(job) != 1 {
			t.Errorf("back with auto: %+v", s.jobs(b))
		}
	})
}

func TestAJobThatASwitchRefusesIsTakenBack(t *testing.T) {
	onSite(t, "fattree:2x8", nil, func(s *site, b *operate.Backend) {
		bare := s.allPaths()
		s.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "L0" && e.SMP.Method == mad.MethodSet && e.SMP.Attr == mad.AttrLinearTable {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		s.wantRefusal(errOf(b.AddJob(s.t.Context(), jobA)), api.Unavailable, "has not taken its routes")
		s.Intercept(nil)
		if time.Sleep(time.Minute); len(s.jobs(b)) != 0 {
			t.Error("the job stays")
		}
		s.wantPaths("afterwards", bare)
	})
}
