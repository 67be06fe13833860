package sm_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// changedFields names the fields in which a Set differs from what a device holds.
func changedFields[T any](asked, held T) (names []string) {
	a, h := reflect.ValueOf(asked), reflect.ValueOf(held)
	for i := range a.NumField() {
		if field := a.Type().Field(i); field.IsExported() && !a.Field(i).Equal(h.Field(i)) {
			names = append(names, field.Name)
		}
	}
	return names
}

// portChanges are the settings that a PortInfo Set asks for, and its state.
func (c *cluster) portChanges(e *sim.Exchange) ([]string, ib.PortState) {
	var asked mad.PortInfo
	c.must(mad.Decode(&asked, e.SMP.Data[:]))
	held := c.port(e.Node, ib.PortNum(e.SMP.Modifier))
	held.ClientReregister = false
	return slices.DeleteFunc(changedFields(asked, held), func(name string) bool {
		isNoChange := reflect.ValueOf(asked).FieldByName(name).IsZero() && (strings.HasSuffix(name, "Enabled") || name == "DownDefault")
		return isNoChange || slices.Contains([]string{"State", "PhysState", "LocalPort"}, name)
	}), asked.State
}

// refuseField has a node refuse every Set that would change a field of PortInfo or SwitchInfo, or every Set of an attribute.
func (c *cluster) refuseField(node string, attr mad.AttrID, field string) (refusals *int) {
	refusals = new(int)
	c.Intercept(func(e sim.Exchange) sim.Verdict {
		var changes []string
		switch {
		case !isSet(&e, node, attr):
			return sim.Deliver
		case attr == mad.AttrPortInfo:
			changes, _ = c.portChanges(&e)
		case attr == mad.AttrSwitchInfo:
			var asked mad.SwitchInfo
			c.must(mad.Decode(&asked, e.SMP.Data[:]))
			changes = changedFields(asked, c.node(node).SwitchInfo)
		}
		if field != "" && !slices.Contains(changes, field) {
			return sim.Deliver
		}
		*refusals++
		return sim.Refuse(mad.StatusInvalidField)
	})
	return refusals
}

func TestADeviceThatRefusesAnythingOptionalStillServes(t *testing.T) {
	const options = "qos TRUE\nsm_sl 1\nqos_high_limit 4\nmax_op_vls 3\nforce_link_width 2\nforce_link_speed 5\nforce_link_speed_ext 2\n"
	type refusal struct {
		nodes          string
		attr           mad.AttrID
		field, message string
	}
	refusals := []refusal{
		{"B", mad.AttrSwitchInfo, "LifeTime", "LifeTimeValue"},
		{"B", mad.AttrSwitchInfo, "MulticastFDBTop", "MulticastFDBTop"},
		{"B H0 H2", mad.AttrSLToVL, "", "QoS table"},
		{"B H0 H2", mad.AttrVLArbitration, "", "QoS table"},
		{"B", mad.AttrPortInfo, "EnforceInbound", "PartitionEnforcementInbound"},
		{"B", mad.AttrPortInfo, "EnforceOutbound", "PartitionEnforcementOutbound"},
		{"B", mad.AttrPortInfo, "VLStallCount", "VLStallCount"},
		{"B", mad.AttrPortInfo, "HOQLife", "HOQLife"},
		{"H0 H2", mad.AttrPortInfo, "ClientReregister", "ClientReregister"},
	}
	for field, name := range map[string]string{
		"MasterSMSL": "MasterSMSL", "SubnetTimeout": "SubnetTimeout", "NeighborMTU": "NeighborMTU", "OperationalVLs": "OperationalVLs",
		"WidthEnabled": "LinkWidthEnabled", "SpeedEnabled": "LinkSpeedEnabled", "ExtSpeedEnabled": "LinkSpeedExtEnabled", "VLHighLimit": "VLHighLimit",
		"PhyErrorLimit": "LocalPhyErrors", "OverrunErrorLimit": "OverrunErrors",
	} {
		refusals = append(refusals, refusal{"B H0 H2", mad.AttrPortInfo, field, name})
	}
	hardware := sim.Options{Customize: func(p *sim.Profile) {
		p.HideSpeeds = sim.Nobody
		p.CapMask |= mad.CapExtendedSpeeds
		for i := range p.Ports {
			p.Ports[i].NeighborMTU, p.Ports[i].Speed = ib.MTU2048, ib.EDR
		}
	}}
	for _, r := range refusals {
		for node := range strings.FieldsSeq(r.nodes) {
			t.Run(fmt.Sprint(node, " ", r.attr, " ", r.field), func(t *testing.T) {
				simulate(t, pair, hardware, func(c *cluster) {
					refused := c.refuseField(node, r.attr, r.field)
					m := c.bringUpWith(site{options: options, partitions: "Default=0x7fff,ipoib:ALL=full;"})
					c.wantMulticast("H0", c.join(broadcastGID(ib.DefaultPKey), "H0", "H1", "H2", "H3"), "H1 H2 H3")
					before := *refused
					m.RequestSweep()
					pass(time.Minute)
					if *refused != before || before == 0 || !m.isUp() {
						t.Errorf("%d refusals, then %d, and the subnet is up: %v", before, *refused, m.isUp())
					}
					c.wantConnected("H0", "H1", "H2", "H3")
					m.wantLoggedOnce(fault.ValueNotKept, r.message, node+" (0x")
					if warnings := strings.Count(m.logText(), "level=WARN"); warnings != 1 {
						t.Errorf("%d warnings:\n%s", warnings, m.logText())
					}
				})
			})
		}
	}
}

func TestAPKeyTableThatKeepsNobodyApartMayBeRefused(t *testing.T) {
	for name, next := range map[string]struct {
		partitions string
		refuses    func(*sim.Exchange) bool
	}{
		"port 0":        {storage, func(e *sim.Exchange) bool { return e.Node == "B" && e.SMP.Modifier>>16 == 0 }},
		"a switch port": {"Default=0x7fff:ALL=full;", func(e *sim.Exchange) bool { return e.Node == "B" && e.SMP.Modifier>>16 == 1 }},
	} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.bringUpWith(site{partitions: "Default=0x7fff:ALL_SWITCHES=full; a=1: <H2>;"}).stop()
			c.must(c.Unlink("H2", 1))
			c.must(c.Relink("H2", 1))
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if isSet(&e, e.Node, mad.AttrPKeyTable) && next.refuses(&e) {
					return sim.Refuse(mad.StatusInvalidField)
				}
				return sim.Deliver
			})
			c.bringUpWith(site{partitions: next.partitions}).wantLoggedOnce(fault.ValueNotKept, "P_Key table", "B (0x")
			if !c.reaches("H2", "H0", ib.DefaultPKey) {
				t.Errorf("%s: H2 is not served", name)
			}
		})
	}
}

func TestAPortThatRefusesItsDownDefaultComesUp(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.alter = func(p *mad.SMP) {
			var info mad.PortInfo
			if p.Attr == mad.AttrPortInfo && uint8(p.Modifier) == 2 && mad.Decode(&info, p.Data[:]) == nil {
				info.DownDefault = ib.PhysSleep
				mad.Encode(&info, p.Data[:])
			}
		}
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			var info mad.PortInfo
			if setsPort(&e, "B", 2) && mad.Decode(&info, e.SMP.Data[:]) == nil && info.DownDefault == ib.PhysPolling {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		c.bringUp().wantLoggedOnce(fault.ValueNotKept, "LinkDownDefaultState")
		c.wantConnected("H0", "H3")
	})
}

func TestASwitchThatRefusesItsMulticastTopIsTreatedAsHavingNone(t *testing.T) {
	stale := customize("B", func(p *sim.Profile) { p.MFT = map[ib.LID][]ib.PortNum{0xc7ff: {1, 2, 3, 4}} })
	for name, takes := range map[string][]ib.LID{"never": {0}, "only when empty": {0, ib.MinMulticastLID - 1}} {
		simulate(t, pair, stale, func(c *cluster) {
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				var info mad.SwitchInfo
				if isSet(&e, "B", mad.AttrSwitchInfo) && mad.Decode(&info, e.SMP.Data[:]) == nil && !slices.Contains(takes, info.MulticastFDBTop) {
					return sim.Refuse(mad.StatusInvalidField)
				}
				return sim.Deliver
			})
			m := c.bringUp()
			group := c.join(broadcastGID(ib.DefaultPKey), "H0", "H2")
			c.wantMulticast("H0", group, "H2")
			if mft := c.node("B").MFT; len(mft) != 1 {
				t.Errorf("%s: the MFT is %v", name, mft)
			}
			c.wantSound()
			m.wantLoggedOnce(fault.ValueNotKept, "MulticastFDBTop")
		})
	}
}

func TestMulticastGoesRoundASwitchThatRefusesItsMFT(t *testing.T) {
	for _, spine := range []string{"S0", "S1"} {
		simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
			refused := c.refuseField(spine, mad.AttrMulticastTable, "")
			m := c.bringUp()
			// Some of these hang on either spine.
			for n := range 4 {
				group, err := c.create(n, "H0", "H7")
				c.must(err)
				pass(time.Second)
				c.wantMulticast("H0", group, "H7")
			}
			if !m.isUp() || len(m.lines(fault.SetFailed)) > 0 || len(m.lines(fault.ValueNotKept)) != min(*refused, 1) {
				t.Errorf("%s has refused %d Sets:\n%s", spine, *refused, m.logText())
			}
		})
	}
}

func TestNoHostEntersServiceBehindARefusedFilterWhereThereArePartitions(t *testing.T) {
	for attr, field := range map[mad.AttrID]string{mad.AttrPortInfo: "EnforceInbound", mad.AttrPKeyTable: ""} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.refuseField("B", attr, field)
			var err error
			c.config, _, err = c.loader(site{partitions: storage})()
			c.must(err)
			c.start()
			pass(time.Minute)
			if c.port("H2", 1).State != ib.StateInit || !c.reaches("H0", "H1", ib.DefaultPKey) {
				t.Errorf("H2 is %v, or the other switch's hosts are not served", c.port("H2", 1).State)
			}
		})
	}
}

func setsPort(e *sim.Exchange, node string, port uint8) bool {
	return isSet(e, node, mad.AttrPortInfo) && uint8(e.SMP.Modifier) == port
}

func TestAChangeOfStateTravelsInASetOfItsOwn(t *testing.T) {
	simulate(t, pair, sim.Options{Customize: func(p *sim.Profile) { p.HideSpeeds = sim.Nobody }}, func(c *cluster) {
		states := 0
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, e.Node, mad.AttrPortInfo) {
				if changes, state := c.portChanges(&e); state >= ib.StateArmed {
					if states++; len(changes) > 0 {
						t.Errorf("the Set that makes %s %v also changes %v", e.Node, state, changes)
					}
				}
			}
			return sim.Deliver
		})
		c.bringUp().wantNoWarning()
		if c.wantSound(); states != 2*2*6 {
			t.Errorf("%d changes of state for 6 links", states)
		}
	})
}

func TestAPortThatRefusesEverythingIsNamedAndTriedAgain(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if setsPort(&e, "B", 3) {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		m := c.start()
		pass(time.Minute)
		m.wantLoggedOnce(fault.SetFailed, "HOQLife", "B (", "port 3")
		c.wantConnected("H0", "H2")
		c.Intercept(nil)
		m.awaitUp()
		c.wantSound()
	})
}
