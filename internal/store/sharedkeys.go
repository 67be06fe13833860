package store

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"weft/internal/smp/mkey"
)

const (
	sharedKeysTitle   = "# weft M_Keys, version "
	sharedKeysVersion = 1
)

// FormatSharedKeys is guid2mkey, under a line that gives a version.
func FormatSharedKeys(keys mkey.Keys) []byte {
	return append(fmt.Appendf(nil, "%s%d\n", sharedKeysTitle, sharedKeysVersion), formatKeys(keys)...)
}

// ParseSharedKeys reads that whole or not at all, since what it skipped would be lost to every manager.
func ParseSharedKeys(text []byte) (mkey.Keys, error) {
	title, _, _ := strings.Cut(string(text), "\n")
	number, titled := strings.CutPrefix(title, sharedKeysTitle)
	version, err := strconv.Atoi(number)
	switch {
	case !titled || err != nil || version < sharedKeysVersion:
		return nil, errors.New("it is damaged: its first line gives no version")
	case version > sharedKeysVersion:
		return nil, fmt.Errorf("it has version %d, from a newer weft, and this one reads version %d", version, sharedKeysVersion)
	}
	keys, problems := parseKeys(string(text))
	if len(problems) > 0 {
		return nil, fmt.Errorf("it is damaged: line %w", problems[0])
	}
	return keys, nil
}
