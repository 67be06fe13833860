package perf_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/perf"
	"weft/internal/sim"
	"weft/internal/transport"
)

// declare makes every agent declare a capability mask.
func declare(mask uint16) func(*mad.Header, *transport.Packet) bool {
	return func(h *mad.Header, p *transport.Packet) bool {
		if h.Attr == mad.AttrClassPortInfo {
			binary.BigEndian.PutUint16(p.MAD[mad.PerformanceHeaderSize+2:], mask)
		}
		return true
	}
}

func refuse(attr mad.AttrID) func(*mad.Header, *transport.Packet) bool {
	return func(h *mad.Header, _ *transport.Packet) bool {
		if h.Attr == attr {
			h.Status = mad.StatusUnsupportedAttribute
		}
		return true
	}
}

func TestCountersAreTakenAsClassPortInfoAllows(t *testing.T) {
	for name, c := range map[string]struct {
		response         func(*mad.Header, *transport.Packet) bool
		wide, cast, wait bool
	}{
		"everything":             {nil, true, true, true},
		"nothing":                {declare(0), false, false, false},
		"no unicast counters":    {declare(1 << 10), true, false, false},
		"no ClassPortInfo":       {refuse(mad.AttrClassPortInfo), false, false, false},
		"declared, then refused": {refuse(mad.AttrPortCountersExtended), false, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(b *bench) {
				b.hook(nil, c.response)
				_, err := b.SetCounter("b", 1, "PortCountersExtended", "PortXmitData", 1<<40)
				b.must(err)
				b.start()
				// PortCounters' 32 bits are full after 17 GB.
				b.flow("b", "c", 5e8)
				pass(10 * interval)
				p := b.port("b", 1)
				sent := p.Totals[perf.SentBytes]
				if c.wide != (sent > 4<<40) || p.Kept.Has(perf.SentUnicast) != c.cast || p.Kept.Has(perf.SendWait) != c.wait || p.Stale {
					t.Errorf("got %+v", p)
				}
				if got := float64(sent % (4 << 40)); !near(got, 99*5e8) || !near(p.SendRate, 5e8) {
					t.Errorf("%g bytes, at %g a second", got, p.SendRate)
				}
			})
		})
	}
}

func TestRedirection(t *testing.T) {
	const agentQP = 0x77
	for name, c := range map[string]struct {
		change func(*bench, *mad.Destination)
		want   string
	}{
		"by LID":         {func(*bench, *mad.Destination) {}, ""},
		"by GID":         {func(b *bench, d *mad.Destination) { d.LID, d.GID = 0, b.gid("b") }, ""},
		"off":            {func(b *bench, _ *mad.Destination) { b.must(b.config.Set("perfmgr_redir FALSE")); b.reload() }, "perfmgr_redir is off"},
		"to no port":     {func(_ *bench, d *mad.Destination) { d.LID = 999 }, "no port of this subnet"},
		"to QP0":         {func(_ *bench, d *mad.Destination) { d.QP = 0 }, "cannot send to"},
		"to another key": {func(_ *bench, d *mad.Destination) { d.PKey = 0x8123 }, "does not hold"},
		"in a circle":    {func(_ *bench, d *mad.Destination) { d.QP = 1 }, "in a circle"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(b *bench) {
				b.start()
				lid := b.lid("b", 1)
				info := mad.ClassPortInfo{Redirect: mad.Destination{LID: lid, QP: agentQP, SL: 2, PKey: ib.DefaultPKey, QKey: ib.ManagementQKey}}
				c.change(b, &info.Redirect)
				misdirected, told := map[uint32]bool{}, 0
				b.hook(func(h *mad.Header, p *transport.Packet) bool {
					misdirected[uint32(h.TID)] = p.Peer.LID == lid && (p.Peer.QP != agentQP || p.Peer.SL != 2)
					p.Peer.QP = ib.QP1
					return true
				}, func(h *mad.Header, p *transport.Packet) bool {
					if misdirected[uint32(h.TID)] {
						told++
						h.Status, h.Attr = 2, mad.AttrClassPortInfo
						mad.Encode(&info, p.MAD[mad.PerformanceHeaderSize:])
					}
					return true
				})
				b.set("b", 1, perf.SymbolErrors, 5)
				pass(3 * interval)
				err := b.ReadCounters(b.t.Context(), perf.Scope{}, false)
				b.hook(nil, nil)
				if c.want != "" {
					if !errors.Is(err, perf.ErrUnread) || !strings.Contains(err.Error(), c.want) || !b.port("b", 1).Stale {
						t.Errorf("got %v, want %q", err, c.want)
					}
					return
				}
				if b.wantTotal("b", 1, perf.SymbolErrors, 5); err != nil || told != 1 {
					t.Errorf("redirected %d times: %v", told, err)
				}
			})
		})
	}
}

func TestRequestsUseTheRightKeyAndLevel(t *testing.T) {
	simulate(t, func(b *bench) {
		dir := t.TempDir()
		partitions, options := filepath.Join(dir, "partitions.conf"), filepath.Join(dir, "opensm.conf")
		b.must(os.WriteFile(partitions, []byte("Default=0x7fff:ALL=limited,SELF=full;\nOwn=0x10,indx0:SELF=full;\n"), 0o600))
		b.must(os.WriteFile(options, fmt.Appendf(nil, "perfmgr TRUE\nsm_sl 4\npartition_config_file %s\n", partitions), 0o600))
		var err error
		b.config, _, err = config.Load(options, nil)
		b.must(err)
		used := map[string]bool{}
		b.hook(func(_ *mad.Header, p *transport.Packet) bool {
			used[fmt.Sprint(p.Peer.PKeyIndex, p.Peer.SL)] = true
			return true
		}, nil)
		b.start()
		view := b.View()
		index := slices.Index(view.Port(view.Local).PKeys, ib.DefaultPKey)
		if index == 0 || len(used) != 1 || !used[fmt.Sprint(index, 4)] || b.Counters().Len() != 8 {
			t.Errorf("the default key is at %d; used %v, and read %d ports", index, used, b.Counters().Len())
		}
	})
}

func TestSilentAgentsDelayNoRepair(t *testing.T) {
	simulate(t, func(b *bench) {
		b.start()
		b.hook(func(*mad.Header, *transport.Packet) bool { return false }, nil)
		pass(interval - 900*time.Millisecond)
		b.must(b.Unlink("c", 1))
		pass(50 * time.Millisecond)
		if _, present := b.View().FindNode(b.guids["c"]); present || b.Counters().Sweeps != 1 {
			t.Errorf("the lost host is present: %v, after %d readings", present, b.Counters().Sweeps)
		}
		pass(3 * interval)
		if s := b.Counters(); s.Unread != 7 || !b.port("b", 1).Stale || len(b.logged("not every port")) != 1 {
			t.Errorf("%+v; logged %q", s.Stats, b.logged("counters"))
		}
		b.hook(nil, nil)
		if pass(interval); b.Counters().Unread != 0 || b.port("b", 1).Stale || len(b.logged("can be read again")) != 1 {
			t.Errorf("%+v; logged %q", b.Counters().Stats, b.logged("counters"))
		}
	})
}

func TestEachAgentHasOneRequestAtATime(t *testing.T) {
	simulate(t, func(b *bench) {
		b.must(b.config.Set("perfmgr_max_outstanding_queries 3"))
		b.start()
		// No answer arrives until every request that may go out has.
		b.SetFaults(sim.Faults{Delay: time.Millisecond})
		out, most := map[ib.LID]bool{}, 0
		b.hook(func(_ *mad.Header, p *transport.Packet) bool {
			if out[p.Peer.LID] {
				t.Errorf("LID %d has two requests", p.Peer.LID)
			}
			out[p.Peer.LID] = true
			most = max(most, len(out))
			return true
		}, func(_ *mad.Header, p *transport.Packet) bool { delete(out, p.Peer.LID); return true })
		if pass(interval); most != 3 {
			t.Errorf("%d requests were out at once, want 3", most)
		}
	})
}

// Whatever is lost, cut short or refused, a total never passes the truth, and meets it in the end.
func TestTotalsAreExactOverABadWire(t *testing.T) {
	for seed := range uint64(3) {
		simulate(t, func(b *bench) {
			b.start()
			random, truth := rand.New(rand.NewPCG(seed, 0)), uint64(0)
			b.hook(nil, func(h *mad.Header, p *transport.Packet) bool {
				switch random.IntN(12) {
				case 0:
					p.MAD = p.MAD[:mad.HeaderSize+random.IntN(60)]
				case 1:
					h.Status = mad.StatusBusy
				case 2:
					h.Status = mad.StatusInvalidField
				case 3:
					return false
				}
				return true
			})
			for range 40 {
				// Each pulled cable counts once, in 8 bits.
				for range 5 {
					b.must(b.Unlink("c", 1))
					b.must(b.Relink("c", 1))
					truth++
				}
				if pass(interval); b.port("left", 2).Totals[perf.LinkDowns] > truth {
					t.Fatalf("seed %d: %d counted of %d", seed, b.port("left", 2).Totals[perf.LinkDowns], truth)
				}
			}
			b.hook(nil, nil)
			pass(interval)
			b.wantTotal("left", 2, perf.LinkDowns, truth)
		})
	}
}
