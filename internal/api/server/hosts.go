package server

import (
	"cmp"
	"net/http"
	"strconv"

	"weft/internal/api"
)

func (h *handler) hosts(r *http.Request) ([]api.Host, error) {
	return h.Backend.Hosts(r.Context(), api.HostFilter{Names: r.URL.Query().Get("names"), Refused: isSet(r, "refused")})
}

func (h *handler) host(r *http.Request) (api.Host, error) {
	name := r.PathValue("name")
	hosts, err := h.Backend.Hosts(r.Context(), api.HostFilter{Names: name})
	switch {
	case err != nil:
		return api.Host{}, err
	case len(hosts) != 1:
		return api.Host{}, api.Errorf(api.Invalid, "%.80q fits %d hosts; ask for hosts?names= instead", name, len(hosts))
	}
	return hosts[0], nil
}

func (h *handler) top(r *http.Request) (api.Top, error) {
	query := r.URL.Query()
	limit, err := strconv.ParseUint(cmp.Or(query.Get("limit"), "0"), 10, 31)
	if err != nil {
		return api.Top{}, api.Errorf(api.Invalid, "limit: expected a number of links, not %.40q", query.Get("limit"))
	}
	return h.Backend.Top(api.TopFilter{Hosts: query.Get("hosts"), Job: query.Get("job"), Sort: query.Get("sort"), Limit: int(limit)})
}
