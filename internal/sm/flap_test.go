package sm_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/smp/mkey"
)

// An upset happens to a port just before a PortInfo Set reaches it.
type upset func(c *cluster, node string, port ib.PortNum) error

func flap(c *cluster, node string, port ib.PortNum) error {
	return errors.Join(c.Unlink(node, port), c.Relink(node, port))
}

// quickLinks are back before the Get that follows a Set.
func quickLinks(change func(*sim.Profile)) sim.Options {
	return sim.Options{Faults: sim.Faults{Delay: 100 * time.Microsecond}, Customize: func(p *sim.Profile) {
		p.RetrainTime = 10 * time.Microsecond
		change(p)
	}}
}

// upsetSets has strike meet the PortInfo Sets that pick chooses, and counts those. verdict judges every PortInfo Set.
func (c *cluster) upsetSets(strike upset, pick func(*sim.Exchange) bool, verdict func(*sim.Exchange) sim.Verdict) (struck *int) {
	struck = new(int)
	c.Intercept(func(e sim.Exchange) sim.Verdict {
		if !isSet(&e, e.Node, mad.AttrPortInfo) {
			return sim.Deliver
		}
		result := verdict(&e)
		if pick(&e) {
			*struck++
			if err := strike(c, e.Node, ib.PortNum(e.SMP.Modifier)); err != nil {
				c.t.Error(err)
			}
		}
		return result
	})
	return struck
}

func deliver(*sim.Exchange) sim.Verdict { return sim.Deliver }

func TestAKeyChangeThatMeetsADownLinkIsRepeated(t *testing.T) {
	for level := range uint8(3) {
		for flaps := 1; flaps <= 5; flaps++ {
			t.Run(fmt.Sprint("level ", level, " flaps ", flaps), func(t *testing.T) {
				simulate(t, pair, quickLinks(func(*sim.Profile) {}), func(c *cluster) {
					m, left := c.lockWith(oldKey, level, 0), flaps
					// Only the manager's own port can be reached while its link is down.
					struck := c.upsetSets(flap, func(e *sim.Exchange) bool {
						if changes, _ := c.portChanges(e); e.Node != "H0" || !slices.Contains(changes, "MKey") {
							return false
						}
						left--
						return left >= 0
					}, deliver)
					c.reloadKey(m, newKey)
					pass(time.Minute)
					if c.wantLocked(); *struck != flaps || len(m.lines(fault.KeyNotSet)) > 0 {
						t.Errorf("%d flaps:\n%s", *struck, m.logText())
					}
				})
			})
		}
	}
}

func TestAKeyChangeThatIsUndoneOnceIsRepeated(t *testing.T) {
	simulate(t, pair, quickLinks(func(*sim.Profile) {}), func(c *cluster) {
		m := c.lockWith(oldKey, 2, 0)
		// Another master writes the old key back while the Get that checks the new one is being repeated.
		changed, undone := make(chan struct{}), false
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if undone || e.Node != "H3" || e.SMP.Method != mad.MethodGet || c.port("H3", 1).MKey != thirdKey {
				return sim.Deliver
			}
			undone = true
			close(changed)
			return sim.DropRequest
		})
		c.reloadKey(m, thirdKey)
		<-changed
		c.intrude(thirdKey, mkey.Settings{Key: oldKey, Level: 2})
		pass(time.Minute)
		if c.wantLocked(); len(m.lines(fault.KeyNotSet)) > 0 {
			t.Error(m.logText())
		}
	})
}
