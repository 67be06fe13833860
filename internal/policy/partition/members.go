package partition

import (
	"strings"

	"weft/internal/ib"
	"weft/internal/textfile"
)

// members reads the part of a line that lies between a definition's colon and its semicolon.
func (p *parser) members(rest token) error {
	for rest.text != "" {
		var item token
		item, rest, _ = rest.cut(",")
		if name, value, _ := item.cut("="); name.text == "mgid" {
			return p.group(value, rest)
		}
		if item.text == "" {
			continue
		}
		if err := p.member(item); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) member(item token) error {
	// OpenSM would take "A=0x2: ..." for ALL with an odd membership.
	if strings.Contains(item.text, ":") {
		return p.file.Errorf(item.at, "expected a member, found %s: does the definition before it lack its ';'?", item)
	}
	name, value, hasValue := item.cut("=")
	keyword := name.expand("NONE", "ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "ALL_VCAS", "SELF")
	guid, isNumber := textfile.Number(name.text)
	if keyword == "" && (!isNumber || guid == 0) {
		return p.notMember(name)
	}
	m := p.open.membership
	if hasValue {
		if _, extra := value.word(); extra.text != "" {
			return p.file.Errorf(extra.at, "expected ',' or ';' before %s", extra)
		}
		m = p.membership(value)
	}

	policy, g := p.policy, p.mention(p.open, m)
	switch keyword {
	case "NONE":
	case "ALL":
		p.grantAll(g)
	case "ALL_CAS":
		policy.byType[ib.Adapter] = append(policy.byType[ib.Adapter], g)
	case "ALL_SWITCHES":
		policy.byType[ib.Switch] = append(policy.byType[ib.Switch], g)
	case "ALL_ROUTERS":
		policy.byType[ib.Router] = append(policy.byType[ib.Router], g)
	case "ALL_VCAS":
		policy.virtual, policy.namesVPorts = append(policy.virtual, g), true
	case "SELF":
		policy.manager = append(policy.manager, g)
	default:
		policy.byGUID[ib.GUID(guid)] = append(policy.byGUID[ib.GUID(guid)], g)
	}
	return nil
}

func (p *parser) notMember(name token) error {
	return p.file.Errorf(name.at, "expected a port GUID such as 0x0002c90300001234, ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS, ALL_VCAS, SELF or mgid=, "+
		"with ',' between members and ';' after the last, found %s", name)
}

// membership never gives more than limited for a word that it does not know.
func (p *parser) membership(word token) membership {
	switch word.expand("full", "both", "limited") {
	case "full":
		return full
	case "both":
		if p.options.AllowBoth {
			return both
		}
		p.warn(word.at, "both is taken as full, because allow_both_pkeys (-W) is off")
		return full
	case "":
		p.warn(word.at, "expected full, limited or both, found %s: it is taken as limited", word)
	}
	return limited
}

func (p *parser) mention(d *definition, m membership) grant {
	p.mentions++
	g := grant{key: d.key, membership: m, last: p.mentions}
	if d.index0 {
		g.lastIndex0 = p.mentions
	}
	return g
}

func (p *parser) grantAll(g grant) {
	p.policy.virtual = append(p.policy.virtual, g)
	for t := range p.policy.byType {
		p.policy.byType[t] = append(p.policy.byType[t], g)
	}
}
