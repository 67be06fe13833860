package partition

import (
	"fmt"
	"math"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/textfile"
)

// definition is the head of one definition. Its flags end with it, even if another has the same key.
type definition struct {
	key           ib.PKey
	membership    membership
	index0, ipoib bool
	flags         groupFlags
}

// define reads what comes before the colon.
func (p *parser) define(head token) error {
	title, flags, _ := head.cut(",")
	key, err := p.partition(title)
	if err != nil {
		return err
	}
	d := &definition{key: key, membership: limited, flags: defaultGroupFlags}
	for flag := range flags.split(",") {
		p.flag(d, flag)
	}
	if d.flags.sl != 0 && !p.options.QoS {
		p.file.Warn(fault.QoSOff, d.flags.slAt, "sl=%d has no effect while QoS is off, so the partition uses SL 0: turn QoS on with -Q", d.flags.sl)
		d.flags.sl = 0
	}
	part := p.policy.Find(key)
	if part.SL != 0 && part.SL != d.flags.sl {
		p.warn(head.at, "this definition changes the SL of paths in partition %s from %d to %d: give every definition the same sl=", key, part.SL, d.flags.sl)
	}
	part.SL = d.flags.sl
	p.open = d
	if d.ipoib {
		p.addBroadcast(head.at)
	}
	return nil
}

// partition reads name=key, either of which may be left out, and finds or makes the partition.
func (p *parser) partition(title token) (ib.PKey, error) {
	name, number, hasKey := title.cut("=")
	if !hasKey && name.text != "" && name.text[0] >= '0' && name.text[0] <= '9' {
		name, number, hasKey = token{}, name, true
	}
	var key ib.PKey
	if hasKey {
		value, ok := textfile.Number(number.text)
		if !ok || value > math.MaxUint16 {
			return 0, p.file.Errorf(number.at, "expected a P_Key from 0x0001 to 0xffff, then ',' or ':', found %s", number)
		}
		key = ib.PKey(value).Partition()
	}
	if key == 0 {
		return p.keyless(name.text, title.at)
	}
	if part := p.policy.Find(key); part == nil {
		p.addPartition(name.text, key)
	} else if p.generated[key] && part.Name != name.text {
		p.warn(number.at, "%s was already generated for partition %s, so the two are one partition: give that one a key", key, textfile.Quote(part.Name))
	}
	return key, nil
}

// keyless continues the partition of that name, or makes one with the next key that is free so far.
func (p *parser) keyless(name string, at int) (ib.PKey, error) {
	if key, found := p.policy.keyByName[name]; found {
		return key, nil
	}
	for p.lastGenerated < defaultKey-1 {
		if p.lastGenerated++; p.policy.Find(p.lastGenerated) == nil {
			p.generated[p.lastGenerated] = true
			p.addPartition(name, p.lastGenerated)
			return p.lastGenerated, nil
		}
	}
	return 0, p.file.Errorf(at, "expected a P_Key, as none is left to generate")
}

func (p *parser) addPartition(name string, key ib.PKey) {
	if name == "" {
		name = fmt.Sprintf("%04x", uint16(key))
	}
	// Names need not be unique, and OpenSM finds the first in its own order.
	if other, found := p.policy.keyByName[name]; !found || tableOrder(key, other) < 0 {
		p.policy.keyByName[name] = key
	}
	p.policy.index[key] = len(p.policy.Partitions)
	p.policy.Partitions = append(p.policy.Partitions, Partition{Name: name, Key: key})
}

func (p *parser) flag(d *definition, flag token) {
	name, value, _ := flag.cut("=")
	switch {
	case p.groupFlag(&d.flags, name, value):
	case name.expand("ipoib") != "":
		d.ipoib = true
	case name.expand("defmember") != "":
		d.membership = p.membership(value)
	case name.text == "indx0":
		d.index0 = true
	default:
		p.warn(flag.at, "unknown flag %s is ignored: expected ipoib, indx0, defmember, %s", flag, groupFlagList)
	}
}
