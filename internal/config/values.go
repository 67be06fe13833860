package config

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"weft/internal/ib"
)

// setter reads one option's value into a Config.
type setter func(c *Config, value string) error

// valueType says how an option's value is written, what it is unless given, and where it goes.
type valueType struct {
	kind string
	// show is the value as a file would have it.
	show  func(*Config) string
	parse setter
	// isCustom says that show always gives the default.
	isCustom bool
}

// unset is how OpenSM writes a text option that has no value.
const unset = "(null)"

type integer interface {
	~int | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// custom is for a value of its own kind. A test holds initial to Default.
func custom(kind, initial string, parse setter) valueType {
	return valueType{kind, func(*Config) string { return initial }, parse, true}
}

// parseNumber takes decimal, 0x hexadecimal and 0 octal, as C does.
func parseNumber(value string, least, most uint64) (uint64, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(value, "+"), 0, 64)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("expected a number from %d to %d, not %.40q", least, most, value)
	}
	return n, nil
}

func number[T integer](least, most T, field func(*Config) *T) valueType {
	kind, format := fmt.Sprintf("%d to %d", uint64(least), uint64(most)), "%d"
	switch {
	case uint64(most) == 1<<64-1:
		kind, format = "64 bits", "0x%016x"
	case uint64(most) >= 1<<31-1:
		kind = fmt.Sprintf("%d or more", uint64(least))
	}
	return valueType{kind, func(c *Config) string { return fmt.Sprintf(format, uint64(*field(c))) }, func(c *Config, value string) error {
		n, err := parseNumber(value, uint64(least), uint64(most))
		*field(c) = T(n)
		return err
	}, false}
}

const secretKind, booleanKind, enforcementKind = "key", "TRUE or FALSE", "both, in, out or off"

// secret never repeats the value in an error, which would put most of a key into the log.
func secret[T ~uint64](field func(*Config) *T) valueType {
	plain := number(0, 1<<64-1, field)
	return valueType{secretKind, plain.show, func(c *Config, value string) error {
		if plain.parse(c, value) != nil {
			return errors.New("expected a number of up to 64 bits")
		}
		return nil
	}, false}
}

func duration(least uint64, unit time.Duration, field func(*Config) *time.Duration) valueType {
	kind := map[time.Duration]string{time.Second: "seconds", time.Millisecond: "milliseconds", time.Microsecond: "microseconds"}[unit]
	return valueType{kind, func(c *Config) string { return strconv.FormatInt(int64(*field(c)/unit), 10) }, func(c *Config, value string) error {
		n, err := parseNumber(value, least, 1<<32-1)
		*field(c) = time.Duration(n) * unit
		return err
	}, false}
}

func boolean(field func(*Config) *bool) valueType {
	return valueType{booleanKind, func(c *Config) string { return strings.ToUpper(strconv.FormatBool(*field(c))) }, func(c *Config, value string) error {
		*field(c) = strings.EqualFold(value, "TRUE")
		if !strings.EqualFold(value, "TRUE") && !strings.EqualFold(value, "FALSE") {
			return fmt.Errorf("expected TRUE or FALSE, not %.40q", value)
		}
		return nil
	}, false}
}

func text(field func(*Config) *string) valueType {
	return valueType{"text", func(c *Config) string { return cmp.Or(*field(c), unset) }, func(c *Config, value string) error {
		if *field(c) = value; value == unset {
			*field(c) = ""
		}
		return nil
	}, false}
}

func list(field func(*Config) *[]string) valueType {
	return valueType{"list", func(c *Config) string { return cmp.Or(strings.Join(*field(c), ","), unset) }, func(c *Config, value string) error {
		if *field(c) = nil; value != unset {
			*field(c) = strings.Fields(strings.ReplaceAll(value, ",", " "))
		}
		return nil
	}, false}
}

// guids takes 0 for a list that matches no port, as NVIDIA's manager does.
func guids(field func(*Config) *[]ib.GUID) valueType {
	return custom("GUIDs", unset, func(c *Config, value string) error {
		var words []string
		err := list(func(*Config) *[]string { return &words }).parse(c, value)
		*field(c) = nil
		for _, word := range words {
			guid, problem := ib.ParseGUID(word)
			*field(c), err = append(*field(c), guid), errors.Join(err, problem)
		}
		return err
	})
}

// nowhere is the field of an option that is only checked, as weft does not act on it.
func nowhere[T any](initial T) func(*Config) *T {
	return func(*Config) *T {
		value := initial
		return &value
	}
}
