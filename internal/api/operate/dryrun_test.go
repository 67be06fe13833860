package operate_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/sim"
)

func randomChange(r *rand.Rand, s *site, b *operate.Backend) api.Change {
	link := fmt.Sprintf("L%d:%d", r.IntN(4), 1+r.IntN(4))
	switch r.IntN(9) {
	case 0:
		s.files["partition_config_file"] = fmt.Sprintf("Default=0x7fff,ipoib:ALL=%s,SELF=full; a=%d,ipoib,mtu=%d:<H%d>=full;",
			[]string{"full", "limited"}[r.IntN(2)], 1+r.IntN(3), 4+r.IntN(2), r.IntN(8))
		s.files[""] = "routing_engine " + []string{"auto", "auto", "updn", "minhop"}[r.IntN(4)]
		return api.Change{Reload: true}
	case 1:
		return api.Change{Drain: &api.DrainRequest{Name: []string{link, link, "S0", "S1"}[r.IntN(4)]}}
	case 2:
		if drains, _ := b.Drains(); len(drains) > 0 {
			link = strings.TrimSuffix(fmt.Sprintf("%s:%d", drains[0].Name, drains[0].Port), ":0")
		}
		return api.Change{Undrain: link}
	case 3, 4:
		return api.Change{Port: &api.PortRequest{Name: link, Action: api.Disable}}
	case 5, 6:
		if ports, _ := b.DisabledPorts(); len(ports) > 0 {
			link = fmt.Sprintf("%s:%d", ports[0].Name, ports[0].Port)
		}
		return api.Change{Port: &api.PortRequest{Name: link, Action: api.Enable}}
	}
	p := &api.PartitionRequest{PKey: fmt.Sprint(2 + r.IntN(3)), Action: []string{api.Add, api.Add, api.Set, api.Remove, api.Delete}[r.IntN(5)]}
	p.Change = api.PartitionChange{IPoIB: r.IntN(2) == 0, Index0: r.IntN(4) == 0, Isolate: r.IntN(3) == 0, MTU: 4096 * r.IntN(2)}
	for _, host := range r.Perm(8)[:3] {
		p.Change.Members = append(p.Change.Members, api.Member{GUID: s.portGUID(fmt.Sprint("H", host)).String(), Membership: []string{"full", "limited"}[r.IntN(2)]})
	}
	return api.Change{Partition: p}
}

func (s *site) carryOut(b *operate.Backend, c api.Change) error {
	ctx := s.t.Context()
	switch {
	case c.Reload:
		return errOf(b.Reload(ctx))
	case c.Drain != nil:
		return errOf(b.Drain(ctx, c.Drain.Name, ""))
	case c.Port != nil:
		return errOf(b.SetPort(ctx, *c.Port))
	case c.Partition == nil:
		return errOf(b.Undrain(ctx, c.Undrain))
	}
	key, err := api.ParsePKey(c.Partition.PKey)
	s.must(err)
	var guids []ib.GUID
	switch c.Partition.Action {
	case api.Add:
		return errOf(b.AddToPartition(ctx, key, c.Partition.Change))
	case api.Set:
		return errOf(b.SetPartition(ctx, key, c.Partition.Change))
	case api.Remove:
		for _, member := range c.Partition.Change.Members {
			guid, _ := ib.ParseGUID(member.GUID)
			guids = append(guids, guid)
		}
	}
	return errOf(b.RemoveFromPartition(ctx, key, guids))
}

// happened reads from the simulator's devices what a preview is to predict.
func happened(before, after []sim.NodeState) (lines []string) {
	var lids []ib.LID
	for i := range before {
		for n := range before[i].Ports {
			was, now, at := &before[i].Ports[n], &after[i].Ports[n], fmt.Sprint(before[i].NodeInfo.NodeGUID, ":", n)
			switch isEnd := (n == 0) == (before[i].NodeInfo.Type == ib.Switch); {
			case n > 0 && was.Info.IsUp() != now.Info.IsUp():
				lines = append(lines, at+map[bool]string{true: " gained", false: " lost"}[now.Info.IsUp()])
			case isEnd && (n == 0 || now.Info.IsUp()):
				lids = append(lids, now.Info.LID)
				for sign, tables := range map[string][2][]ib.PKey{" -": {was.PKeys, now.PKeys}, " +": {now.PKeys, was.PKeys}} {
					for _, key := range tables[0] {
						if key.IsValid() && !slices.Contains(tables[1], key) {
							lines = append(lines, at+sign+key.String())
						}
					}
				}
				if !was.PKeys[0].SamePartition(now.PKeys[0]) {
					lines = append(lines, at+" first "+now.PKeys[0].String())
				}
			}
		}
	}
	moved := 0
	for i := range before {
		for _, lid := range lids {
			if before[i].NodeInfo.Type == ib.Switch && before[i].LFT[lid] != after[i].LFT[lid] {
				moved++
			}
		}
	}
	return slices.Sorted(slices.Values(append(lines, fmt.Sprint("moved ", moved))))
}

func predicted(p *api.Preview) (lines []string) {
	at := func(end api.End) string { return fmt.Sprint(end.Node, ":", end.Port) }
	for _, link := range p.Links {
		lines = append(lines, at(link.A)+" "+link.Change, at(link.B)+" "+link.Change)
	}
	for _, keys := range p.Keys {
		for _, key := range keys.Lost {
			lines = append(lines, at(keys.End)+" -"+key)
		}
		for _, key := range keys.Gained {
			lines = append(lines, at(keys.End)+" +"+key)
		}
		if keys.Index0 != "" {
			lines = append(lines, at(keys.End)+" first "+keys.Index0)
		}
	}
	return slices.Sorted(slices.Values(append(lines, fmt.Sprint("moved ", p.Routes.Moved))))
}

func TestEachDryRunPredictsWhatTheCommandDoes(t *testing.T) {
	var refused, moved, rekeyed int
	for seed := range uint64(2) {
		onSite(t, smallTree, map[string]string{"partition_config_file": "Default=0x7fff,ipoib:ALL=full;"}, func(s *site, b *operate.Backend) {
			r, events := rand.New(rand.NewPCG(seed, 21)), news(b)
			for step := range 40 {
				c := randomChange(r, s, b)
				what := fmt.Sprintf("seed %d, step %d, %v %v %q %v %v", seed, step, c.Reload, c.Drain, c.Undrain, c.Port, c.Partition)
				before, stored, _ := s.Inspect(), s.stored(), events()
				s.Intercept(func(sim.Exchange) sim.Verdict {
					t.Errorf("%s: the dry run has sent a request", what)
					return sim.Deliver
				})
				preview, refusal := b.DryRun(s.t.Context(), c)
				if s.Intercept(nil); !stored.Equal(s.stored()) || events() != "" {
					s.t.Fatalf("%s: the dry run has left a trace", what)
				}
				if err := s.carryOut(b, c); err != nil || refusal != nil {
					// A dry run has nothing to take back.
					if refused++; strings.Replace(fmt.Sprintf("%#v", err), ", and is taken back", "", 1) != fmt.Sprintf("%#v", refusal) {
						s.t.Fatalf("%s: predicted the refusal %v, got %v", what, refusal, err)
					}
					continue
				}
				s.wait()
				if want, got := predicted(&preview), happened(before, s.Inspect()); !slices.Equal(want, got) {
					s.t.Fatalf("%s:\npredicted %v\nhappened  %v", what, want, got)
				}
				moved, rekeyed = moved+preview.Routes.Moved, rekeyed+len(preview.Keys)
				now, err := b.DryRun(s.t.Context(), api.Change{Partition: &api.PartitionRequest{PKey: "99", Action: api.Add}})
				if s.must(err); !reflect.DeepEqual(preview.Routes.After, now.Routes.Before) {
					s.t.Fatalf("%s: predicted the scores %+v, got %+v", what, preview.Routes.After, now.Routes.Before)
				}
			}
		})
	}
	if refused == 0 || moved == 0 || rekeyed == 0 {
		t.Errorf("%d refusals, %d moved routes and %d ports with other keys show too little", refused, moved, rekeyed)
	}
}

func TestADryRunOfAReloadRefusesAsTheReloadDoes(t *testing.T) {
	onSite(t, smallTree, map[string]string{}, func(s *site, b *operate.Backend) {
		s.files[""] = "lmc 2"
		s.wantRefusal(errOf(b.DryRun(s.t.Context(), api.Change{Reload: true})), api.Invalid, "lmc needs a restart")
		s.wantRefusal(errOf(b.DryRun(s.t.Context(), api.Change{Reload: true, Undrain: "S0"})), api.Invalid, "just one")
		s.wantCalm(b)
	})
}
