package sm_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/route/engine"
	"weft/internal/sm"
	"weft/internal/transport"
)

func TestANamedEnginesRepairOvertakesASweep(t *testing.T) {
	isLong(t)
	slowUpdn := func(c *cluster) {
		c.config.Policy.Routing, c.config.Limits.InFlight = &engine.Options{Engines: []string{"updn"}}, 1
	}
	forEachLossOn(t, []string{"fattree:3x6"}, slowUpdn, func(l *loss) time.Duration {
		l.m.RequestSweep()
		pass(l.upTo(20 * time.Millisecond))
		l.pull(l.pickCables(1))
		const limit = 30 * time.Millisecond
		if pass(limit); l.brokenRoute() != nil {
			l.t.Errorf("%s: %v", l.story, l.brokenRoute())
		}
		return limit
	})
}

// pausedPort is that of a manager whose process is stopped while pause holds an open channel.
type pausedPort struct {
	transport.Port
	pause *atomic.Pointer[chan struct{}]
}

func (p pausedPort) wait() {
	if resumed := p.pause.Load(); resumed != nil {
		<-*resumed
	}
}

func (p pausedPort) Receive() (transport.Packet, error) {
	defer p.wait()
	return p.Port.Receive()
}

func (p pausedPort) Send(packet transport.Packet) error {
	p.wait()
	return p.Port.Send(packet)
}

func TestAMasterThatWasReplacedInAPauseRepairsNothing(t *testing.T) {
	simulate(t, "fattree:2x8", shuffled, func(c *cluster) {
		var pause atomic.Pointer[chan struct{}]
		port, err := c.Attach("H0", 0, transport.Manager)
		c.must(err)
		c.must(c.Unlink("H20", 1))
		c.config.Priority = 5
		old := sm.New(sm.Options{Config: c.config, Store: c.store, Log: slog.New(slog.DiscardHandler), Port: pausedPort{port, &pause}})
		ctx, cancel := context.WithCancel(c.t.Context())
		done, resumed := make(chan struct{}), make(chan struct{})
		go func() { defer close(done); _ = old.Run(ctx) }()
		defer func() { cancel(); <-done }()
		pass(5 * time.Second)
		c.startPeer("H9", 1)
		pass(15300 * time.Millisecond)

		pause.Store(&resumed)
		c.must(c.Unlink("L3", 6))
		pass(90 * time.Second)
		// The old master's LFTs have no route to this host.
		c.must(c.Relink("H20", 1))
		pass(10 * time.Second)
		close(resumed)
		for after := range 400 {
			if _, err := c.Trace(c.lid("H1"), c.lid("H20")); err != nil {
				c.t.Fatalf("%d µs after the pause: %v", 250*after, err)
			}
			pass(250 * time.Microsecond)
		}
		pass(time.Minute)
		c.wantMaster("H0", "H9")
	})
}
