package cabling

import (
	"regexp"
	"strconv"
	"strings"

	"weft/internal/ib"
)

// speed is the least that a cable should run at. The zero speed asks for nothing.
type speed struct {
	text string
	// mbps is of the whole link, and laneMbps of each lane.
	mbps, laneMbps int
}

func speedOf(width ib.Width, lane ib.Speed) speed {
	if width.Lanes() == 0 || lane.LaneMbps() == 0 {
		return speed{}
	}
	return speed{text: width.String() + " " + lane.String(), mbps: width.Lanes() * lane.LaneMbps()}
}

var (
	namedSpeed = regexp.MustCompile(`^(?:(\d{1,2})X[ -]?)?(FDR10|[SDQFEHNX]DR)(?:[ -]?(\d{1,2})X|[ -]?(\d{3})(?: ?G(?:B/S|BPS|B)?)?)?$`)
	rateInGbps = regexp.MustCompile(`^(\d{1,4})(?:[.,]0+)? ?(?:G(?:B/S|BPS|BIT/S|B)?)?$`)
)

// parseSpeed reads HDR, 4x HDR, HDR100 or 200G. A generation alone says nothing of the width, as the cable may be a splitter.
func parseSpeed(text string) (speed, bool) {
	s, upper := speed{text: text}, strings.ToUpper(text)
	if parts := rateInGbps.FindStringSubmatch(upper); parts != nil {
		gbps, _ := strconv.Atoi(parts[1])
		return speed{text: parts[1] + " Gb/s", mbps: 1000 * gbps}, gbps > 0
	}
	parts := namedSpeed.FindStringSubmatch(upper)
	if parts == nil {
		return speed{}, false
	}
	generation, _ := ib.ParseSpeed(parts[2])
	lanes, _ := strconv.Atoi(parts[1] + parts[3])
	gbps, _ := strconv.Atoi(parts[4])
	if s.mbps = max(lanes*generation.LaneMbps(), 1000*gbps); s.mbps == 0 {
		s.laneMbps = generation.LaneMbps()
	}
	return s, true
}

// shortfall is what a link should run at, or "" if it is fast enough.
func (s speed) shortfall(link *Link) string {
	lane := link.Speed.LaneMbps()
	switch {
	case lane == 0 || link.Width.Lanes() == 0:
		return ""
	case lane*link.Width.Lanes() < s.mbps || lane < s.laneMbps:
		return s.text
	case s.mbps == 0 && link.Best != "" && (s.laneMbps == 0 || !strings.HasPrefix(link.Best, link.Width.String()+" ")):
		// Where the plan is silent, the two ends know best.
		return link.Best
	default:
		return ""
	}
}
