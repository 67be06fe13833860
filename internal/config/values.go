package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"weft/internal/ib"
)

// setter reads one option's value into a Config.
type setter func(c *Config, value string) error

// unset is how OpenSM writes a text option that has no value.
const unset = "(null)"

type integer interface {
	~int | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// parseNumber takes decimal, 0x hexadecimal and 0 octal, as C does.
func parseNumber(value string, least, most uint64) (uint64, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(value, "+"), 0, 64)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("expected a number from %d to %d, not %.40q", least, most, value)
	}
	return n, nil
}

func number[T integer](least, most T, field func(*Config) *T) setter {
	return func(c *Config, value string) error {
		n, err := parseNumber(value, uint64(least), uint64(most))
		*field(c) = T(n)
		return err
	}
}

// secret never repeats the value in an error, which would put most of a key into the log.
func secret(field func(*Config) *ib.SMKey) setter {
	return func(c *Config, value string) error {
		if number(0, 1<<64-1, field)(c, value) != nil {
			return errors.New("expected a number of up to 64 bits")
		}
		return nil
	}
}

func duration(least uint64, unit time.Duration, field func(*Config) *time.Duration) setter {
	return func(c *Config, value string) error {
		n, err := parseNumber(value, least, 1<<32-1)
		*field(c) = time.Duration(n) * unit
		return err
	}
}

func boolean(field func(*Config) *bool) setter {
	return func(c *Config, value string) error {
		*field(c) = strings.EqualFold(value, "TRUE")
		if !*field(c) && !strings.EqualFold(value, "FALSE") {
			return fmt.Errorf("expected TRUE or FALSE, not %.40q", value)
		}
		return nil
	}
}

func guid(field func(*Config) *ib.GUID) setter {
	return func(c *Config, value string) (err error) {
		*field(c), err = ib.ParseGUID(value)
		return err
	}
}

func text(field func(*Config) *string) setter {
	return func(c *Config, value string) error {
		if *field(c) = value; value == unset {
			*field(c) = ""
		}
		return nil
	}
}

func list(field func(*Config) *[]string) setter {
	return func(c *Config, value string) error {
		if *field(c) = nil; value != unset {
			*field(c) = strings.Fields(strings.ReplaceAll(value, ",", " "))
		}
		return nil
	}
}
