package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"weft/internal/fault"
	"weft/internal/ib"
)

// Route is a line of ibacm_route.data.
type Route struct {
	GUID ib.GUID
	LID  ib.LID
	SL   ib.SL
	MTU  ib.MTU
	Rate ib.Rate
}

// maxRouteLine is four times the longest that OpenSM writes. The file is streamed, and may have any length.
const maxRouteLine = 1024

var routeHeading = regexp.MustCompile(`^(?:Switch|Channel\s+Adapter|Router)\s+(?:0x)?([[:xdigit:]]{1,16}),.*?base LID\s+(\w+)`)

// ReadRoutes takes from OpenSM's dump of all paths those that start at a port, if it still has that LID.
func ReadRoutes(name string, r io.Reader, own ib.GUID, ownLID ib.LID) ([]Route, fault.List, error) {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxRouteLine)
	var routes []Route
	guids, bad := map[ib.LID]ib.GUID{}, skipped{name: name}
	inOwn, found := false, false
	for number := 1; scanner.Scan(); number++ {
		// Nearly all lines are other ports' paths.
		if raw := scanner.Bytes(); !inOwn && len(raw) > 0 && raw[0] == '0' {
			continue
		}
		line := strings.TrimSpace(scanner.Text())
		if match := routeHeading.FindStringSubmatch(line); match != nil {
			guid, _ := strconv.ParseUint(match[1], 16, 64)
			lid, _ := strconv.ParseUint(match[2], 0, 16)
			guids[ib.LID(lid)], inOwn = ib.GUID(guid), !found && ib.GUID(guid) == own && ib.LID(lid) == ownLID
			found = found || inOwn
		} else if inOwn && line != "" && line[0] != '#' && !strings.Contains(line, "UNREACHABLE") {
			if route, err := parseRoute(line); err != nil || len(routes) > int(ib.MaxUnicastLID) {
				bad.add(number, expected("LID : SL : MTU : rate", line))
			} else {
				routes = append(routes, route)
			}
		}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, nil, fmt.Errorf("%s is no dump of paths: it has a line of over %d bytes", name, maxRouteLine)
	} else if err != nil {
		return nil, nil, err
	}
	if !found {
		return nil, nil, fmt.Errorf("%s has no paths from port %v with LID %d", name, own, ownLID)
	}
	known := routes[:0]
	for _, route := range routes {
		if route.GUID = guids[route.LID]; route.GUID != 0 {
			known = append(known, route)
		}
	}
	return known, bad.all(), nil
}

func parseRoute(line string) (Route, error) {
	line, _, _ = strings.Cut(line, "#")
	fields := strings.Split(line, ":")
	var values [4]uint64
	if len(fields) != len(values) {
		return Route{}, strconv.ErrSyntax
	}
	for i, bits := range [...]int{16, 4, 6, 6} {
		var err error
		if values[i], err = strconv.ParseUint(strings.TrimSpace(fields[i]), 0, bits); err != nil {
			return Route{}, err
		}
	}
	route := Route{LID: ib.LID(values[0]), SL: ib.SL(values[1]), MTU: ib.MTU(values[2]), Rate: ib.Rate(values[3])}
	if !route.LID.IsUnicast() || !route.MTU.IsValid() || !route.Rate.IsValid() {
		return Route{}, strconv.ErrRange
	}
	return route, nil
}
