package sm_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sim"
)

// Asking only the switches concerned must not leave the manager believing what is no longer so.

func TestASwitchThatRebootsDuringARepairIsSetUpAgain(t *testing.T) {
	for after := time.Duration(0); after < 9*time.Millisecond; after += 300 * time.Microsecond {
		simulate(t, "fattree:2x4", shuffled, func(c *cluster) {
			c.bringUp()
			pass(time.Minute)
			c.must(c.Reboot("L1"))
			pass(after)
			c.must(c.Reboot("S0"))
			pass(time.Minute)
			for _, problem := range c.read().Problems() {
				c.t.Fatalf("after %v: %s", after, problem)
			}
		})
	}
}

func TestBothEndsOfADegradedLinkAreRead(t *testing.T) {
	simulate(t, "fattree:2x4", shuffled, func(c *cluster) {
		m := c.bringUp()
		c.must(c.Degrade("H5", 1, ib.Width1x, ib.SDR))
		pass(time.Second)
		if rate := m.View().Rate(m.View().ByLID(c.lid("H5"))); rate != ib.SlowestRate {
			c.t.Errorf("the SA has the host at %v", rate)
		}
	})
}

// recable does one random thing that spares the manager's link, and says what. What cannot be done fails, which is as good as another choice.
func (c *cluster) recable(random *rand.Rand) string {
	nodes, own := c.Inspect(), c.node("H0").Ports[1].Peer.Node
	pick := func() (sim.NodeState, ib.PortNum) {
		for {
			node := nodes[random.IntN(len(nodes))]
			if port := ib.PortNum(1 + random.IntN(len(node.Ports)-1)); node.ID != "H0" && node.Ports[port].Peer.Node != "H0" {
				return node, port
			}
		}
	}
	node, port := pick()
	switch other, otherPort := pick(); random.IntN(7) {
	case 0, 1:
		return fmt.Sprint("pull ", node.ID, port, c.Unlink(node.ID, port) == nil)
	case 2, 3:
		return fmt.Sprint("replug ", node.ID, c.Relink(node.ID, 0) == nil)
	case 4:
		return fmt.Sprint("reboot ", node.ID, c.Reboot(node.ID) == nil)
	case 5:
		if node.NodeInfo.Type != ib.Switch || other.NodeInfo.Type != ib.Switch {
			return "nothing"
		}
		a, b := node.Ports[port].Peer, other.Ports[otherPort].Peer
		_, _ = c.Unlink(node.ID, port), c.Unlink(other.ID, otherPort)
		_, _ = c.Link(node.ID, port, b.Node, b.Port), c.Link(other.ID, otherPort, a.Node, a.Port)
		return fmt.Sprint("swap ", node.ID, port, " ", other.ID, otherPort)
	default:
		return fmt.Sprint("kill ", node.ID, node.ID != own && c.Unlink(node.ID, 0) == nil)
	}
}

func TestBurstsOfRecablingEndInOrder(t *testing.T) {
	isLong(t)
	specs := []string{"fattree:2x4", "fattree:3x4", "torus:3x3x1,hosts=2", pair}
	for seed := range uint64(16) {
		simulate(t, specs[seed%4], shuffled, func(c *cluster) {
			random := rand.New(rand.NewPCG(seed, 1))
			c.config.Policy.LMC = ib.LMC(random.IntN(3))
			m := c.bringUp()
			var events []string
			for range 10 {
				for range 1 + random.IntN(4) {
					events = append(events, c.recable(random))
					pass(time.Duration(random.IntN(2)*random.IntN(4000)) * time.Microsecond)
				}
				pass(45 * time.Second)
				f := c.read()
				if problems := f.Problems(); len(problems) > 0 || !m.isUp() || len(m.View().Ends) != len(f.Endpoints()) || len(m.lines(fault.UnsoundRoutes)) > 0 {
					c.t.Fatalf("seed %d, after %q: %v\n%s", seed, events, problems, m.logText())
				}
			}
		})
	}
}
