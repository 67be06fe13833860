// Package hostlist reads and writes Slurm's host lists. It does no I/O.
package hostlist

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	// MaxHosts is more than a subnet has LIDs.
	MaxHosts = 1 << 16
	// MaxName is the length of a node description.
	MaxName = 64
)

var (
	// hostPattern is a name whose brackets are closed and not nested.
	hostPattern  = regexp.MustCompile(`^(?:[^\[\],]|\[[^\[\]]*\])+`)
	rangePattern = regexp.MustCompile(`^(\d{1,18})(?:-(\d{1,18}))?$`)
	errTooMany   = fmt.Errorf("more than %d hosts", MaxHosts)
)

// Expand reads a Slurm host list, such as gpu[01-04,7],login1 or r[1-2]n[1-8]. The hosts stay in its order.
func Expand(list string) (hosts []string, err error) {
	for rest := strings.TrimLeft(list, ","); rest != ""; rest = strings.TrimLeft(rest, ",") {
		pattern := hostPattern.FindString(rest)
		if rest = rest[len(pattern):]; rest != "" && rest[0] != ',' {
			return nil, fmt.Errorf("the brackets in %.80q do not match", pattern+rest)
		}
		if hosts, err = appendHosts(hosts, "", pattern); err != nil {
			return nil, err
		}
	}
	return hosts, nil
}

func appendHosts(hosts []string, prefix, pattern string) ([]string, error) {
	text, rest, hasRanges := strings.Cut(pattern, "[")
	switch prefix += text; {
	case len(prefix) > MaxName:
		return nil, fmt.Errorf("the name %.80q is longer than a node description can be", prefix)
	case len(hosts) == MaxHosts:
		return nil, errTooMany
	case !hasRanges:
		return append(hosts, prefix), nil
	}
	ranges, rest, _ := strings.Cut(rest, "]")
	for text := range strings.SplitSeq(ranges, ",") {
		first, last, width, err := parseRange(text)
		for n := first; n <= last && err == nil; n++ {
			hosts, err = appendHosts(hosts, fmt.Sprintf("%s%0*d", prefix, width, n), rest)
		}
		if err != nil {
			return nil, err
		}
	}
	return hosts, nil
}

// parseRange takes the width of the numbers from the first, with its leading zeros.
func parseRange(text string) (first, last int64, width int, err error) {
	if ends := rangePattern.FindStringSubmatch(text); ends != nil {
		// Eighteen digits always fit.
		first, _ = strconv.ParseInt(ends[1], 10, 64)
		if last = first; ends[2] != "" {
			last, _ = strconv.ParseInt(ends[2], 10, 64)
		}
		if first <= last {
			return first, last, len(ends[1]), nil
		}
	}
	return 0, 0, 0, fmt.Errorf("%.80q is neither a number nor a rising range such as 01-16", text)
}

// numbered leaves at most nine digits to a range, as Slurm reads no more than fit its integers.
var numbered = regexp.MustCompile(`^(.*\D|)(\d{1,9})$`)

// Compress is a list that expands to the hosts, in their order. None may have a bracket or a comma.
func Compress(hosts []string) string {
	var patterns []string
	for len(hosts) > 0 {
		prefix, ranges, count := leadingRanges(hosts)
		if count > 1 {
			patterns, hosts = append(patterns, prefix+"["+strings.Join(ranges, ",")+"]"), hosts[count:]
		} else {
			patterns, hosts = append(patterns, hosts[0]), hosts[1:]
		}
	}
	return strings.Join(patterns, ",")
}

// leadingRanges are the numbers of the first hosts that have one prefix.
func leadingRanges(hosts []string) (prefix string, ranges []string, count int) {
	var first, next string
	for _, host := range hosts {
		parts := numbered.FindStringSubmatch(host)
		if parts == nil || parts[1] == "" || count > 0 && parts[1] != prefix {
			break
		}
		if prefix, count = parts[1], count+1; parts[2] == next {
			ranges[len(ranges)-1] = first + "-" + next
		} else {
			first, ranges = parts[2], append(ranges, parts[2])
		}
		number, _ := strconv.Atoi(parts[2])
		next = fmt.Sprintf("%0*d", len(first), number+1)
	}
	return prefix, ranges, count
}
