package config

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"

	"weft/internal/congestion"
	"weft/internal/mad"
)

// portSet is hexadecimal with or without 0x, as in OpenSM.
func portSet(field func(*Config) *mad.PortSet) valueType {
	const room = 2 * len(mad.PortSet{})
	show := func(c *Config) string { return "0x" + hex.EncodeToString(field(c)[:]) }
	return valueType{kind: "hexadecimal, bit n for port n", show: show, parse: func(c *Config, value string) error {
		digits := strings.TrimPrefix(strings.ToLower(value), "0x")
		set, err := hex.DecodeString(strings.Repeat("0", max(room-len(digits), 0)) + digits)
		if err != nil || digits == "" || len(digits) > room {
			return fmt.Errorf("expected 1 to %d hexadecimal digits, not %.80q", room, value)
		}
		*field(c) = mad.PortSet(set)
		return nil
	}}
}

func showDelay(d mad.Delay) string { return fmt.Sprintf("%d:%d", d.Shift, d.Multiplier) }

func parseDelay(value string) (mad.Delay, error) {
	left, right, _ := strings.Cut(value, ":")
	shift, shiftErr := parseNumber(strings.TrimSpace(left), 0, mad.MaxDelayShift)
	multiplier, multiplierErr := parseNumber(strings.TrimSpace(right), 0, mad.MaxDelayMultiplier)
	if shiftErr != nil || multiplierErr != nil {
		return mad.Delay{}, fmt.Errorf("expected SHIFT:MULTIPLIER, up to %d:%d, not %.40q", mad.MaxDelayShift, mad.MaxDelayMultiplier, value)
	}
	return mad.Delay{Shift: uint8(shift), Multiplier: uint16(multiplier)}, nil
}

func delay(field func(*Config) *mad.Delay) valueType {
	return valueType{kind: "SHIFT:MULTIPLIER", show: func(c *Config) string { return showDelay(*field(c)) }, parse: func(c *Config, value string) (err error) {
		*field(c), err = parseDelay(value)
		return err
	}}
}

func delays(field func(*Config) *[]mad.Delay) valueType {
	show := func(c *Config) string {
		var entries []string
		for _, d := range *field(c) {
			entries = append(entries, showDelay(d))
		}
		return cmp.Or(strings.Join(entries, ","), unset)
	}
	return valueType{kind: "list of SHIFT:MULTIPLIER", show: show, parse: func(c *Config, value string) error {
		if *field(c) = nil; value == unset {
			return nil
		}
		entries := strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
		if len(entries) > congestion.MaxDelays {
			return fmt.Errorf("expected up to %d entries, not %d", congestion.MaxDelays, len(entries))
		}
		for i, entry := range entries {
			d, err := parseDelay(entry)
			if err != nil {
				return fmt.Errorf("entry %d: %w", i+1, err)
			}
			*field(c) = append(*field(c), d)
		}
		return nil
	}}
}

// perLevel is a service level and a number. It leaves the other levels as they are.
func perLevel[T uint8 | uint16](field func(*mad.Reaction) *T) valueType {
	most := uint64(^T(0))
	return custom(fmt.Sprintf("SL, then 0 to %d", most), "0 0", func(c *Config, value string) error {
		levels, words := &c.Congestion.Adapter.Levels, strings.Fields(value)
		if len(words) != 2 {
			return fmt.Errorf("expected a service level and a number, not %.40q", value)
		}
		level, err := parseNumber(words[0], 0, uint64(len(levels)-1))
		if err != nil {
			return fmt.Errorf("the service level: %w", err)
		}
		n, err := parseNumber(words[1], 0, most)
		*field(&levels[level]) = T(n)
		return err
	})
}
