package acm

import (
	"os"

	"weft/internal/acm/files"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// preloadLifetime is the packet lifetime of a path from the route file, which has none. It is OpenSM's default.
const preloadLifetime = 18

// preload reads the route file for each port once, when it is first Active. After any change, the SA knows better.
func (s *Service) preload(v *view) {
	for _, e := range v.endpoints {
		// The file knows no partitions, so it serves a port's first only.
		if s.options.Routes.Path != "" && !s.preloaded[e.PortName] {
			s.preloaded[e.PortName] = true
			fault.NewLog(s.options.Log).Add(e.preload(s.options.Routes.Path))
		}
	}
}

func (e *endpoint) preload(path string) (faults fault.List) {
	var routes []files.Route
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		routes, faults, err = files.ReadRoutes(path, file, e.GIDs[0].GUID(), e.LIDs.Base)
	}
	if err != nil {
		faults.Add(fault.ACMFile, "no paths are preloaded for %v: %v", e.PortName, err)
	}
	p := e.port
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, route := range routes {
		q := e.questionFor(&mad.PathRecord{DGID: ib.MakeGID(e.GIDs[0].Prefix(), route.GUID)})
		record := q.record
		record.DLID, record.SL, record.MTU, record.Rate, record.Lifetime, record.NumPaths = route.LID, route.SL, route.MTU, route.Rate, preloadLifetime, 0
		record.MTUSelector, record.RateSelector, record.LifetimeSelector = mad.Exactly, mad.Exactly, mad.Exactly
		p.remember(&q, &record, p.cache.now, p.life(true))
	}
	return faults
}
