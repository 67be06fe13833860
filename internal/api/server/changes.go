package server

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"

	"weft/internal/api"
	"weft/internal/ib"
)

var errNoDrain = api.Errorf(api.Invalid, "expected the name of a switch or a port")

func done(err error) (api.Done, error) { return api.Done{}, err }

func (h *handler) sweep(r *http.Request, body api.SweepRequest) (api.Sweep, error) {
	return h.Backend.Sweep(r.Context(), body.Reroute)
}

func (h *handler) reload(r *http.Request, _ struct{}) ([]api.Alarm, error) {
	return h.Backend.Reload(r.Context())
}

func (h *handler) setPriority(r *http.Request, body api.PriorityRequest) (api.Done, error) {
	if body.Priority == nil || *body.Priority < 0 || *body.Priority > 15 {
		return done(api.Errorf(api.Invalid, "expected a priority from 0 to 15"))
	}
	return done(h.Backend.SetPriority(r.Context(), *body.Priority))
}

func (h *handler) settle(r *http.Request, body api.SettleRequest) (api.Done, error) {
	return done(h.Backend.Settle(r.Context(), body.Keep))
}

func (h *handler) logLevel(*http.Request) (api.LogLevel, error) {
	if h.Level == nil {
		return api.LogLevel{}, api.Errorf(api.Conflict, "this manager's log has no level to set")
	}
	return api.LogLevel{Level: strings.ToLower(h.Level.Level().String())}, nil
}

func (h *handler) setLogLevel(r *http.Request, body api.LogLevel) (api.LogLevel, error) {
	level, ok := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}[body.Level]
	if !ok {
		return body, api.Errorf(api.Invalid, "no log level %.40q: expected debug, info, warn or error", body.Level)
	}
	if h.Level != nil {
		h.Level.Set(level)
	}
	return h.logLevel(r)
}

func (h *handler) readCounters(r *http.Request, body api.CountersRequest) (api.Done, error) {
	return done(h.Backend.ReadCounters(r.Context(), body.Node, body.Clear))
}

func (h *handler) drain(r *http.Request, body api.DrainRequest) (api.Drain, error) {
	if body.Name == "" {
		return api.Drain{}, errNoDrain
	}
	return h.Backend.Drain(r.Context(), body.Name, body.Reason)
}

func (h *handler) undrain(r *http.Request) (api.Drain, error) {
	return h.Backend.Undrain(r.Context(), r.PathValue("name"))
}

func (h *handler) addMembers(r *http.Request, change api.PartitionChange) (api.PartitionOutcome, error) {
	key, err := api.ParsePKey(r.PathValue("pkey"))
	if err != nil {
		return api.PartitionOutcome{}, err
	}
	if err := checkMembers(api.Add, change.Members); err != nil {
		return api.PartitionOutcome{}, err
	}
	return h.Backend.AddToPartition(r.Context(), key, change)
}

func (h *handler) setPartition(r *http.Request, whole api.PartitionChange) (api.PartitionOutcome, error) {
	key, err := api.ParsePKey(r.PathValue("pkey"))
	if err := cmp.Or(err, checkMembers(api.Set, whole.Members)); err != nil {
		return api.PartitionOutcome{}, err
	}
	return h.Backend.SetPartition(r.Context(), key, whole)
}

// checkMembers also leaves of each only what a request may say.
func checkMembers(action string, members []api.Member) error {
	switch {
	case action == api.Set && members == nil:
		return api.Errorf(api.Invalid, `expected "members", which is [] to take all out`)
	case action == api.Remove && len(members) == 0:
		return api.Errorf(api.Invalid, "expected at least one GUID")
	case action == api.Delete && len(members) > 0:
		return api.Errorf(api.Invalid, "to delete a partition takes no members")
	}
	for i, member := range members {
		guid, err := parseGUID(member.GUID)
		if err == nil && action != api.Remove {
			err = checkMembership(member.Membership)
		}
		if err != nil {
			return err
		}
		members[i] = api.Member{GUID: guid.String(), Membership: member.Membership}
	}
	return nil
}

func (h *handler) removePartition(r *http.Request) (api.PartitionOutcome, error) {
	key, err := api.ParsePKey(r.PathValue("pkey"))
	if err != nil {
		return api.PartitionOutcome{}, err
	}
	return h.Backend.RemoveFromPartition(r.Context(), key, nil)
}

func (h *handler) removeMembers(r *http.Request) (api.PartitionOutcome, error) {
	key, guids, err := parseMembers(r.PathValue("pkey"), strings.Split(r.PathValue("guid"), ","))
	if err != nil {
		return api.PartitionOutcome{}, err
	}
	return h.Backend.RemoveFromPartition(r.Context(), key, guids)
}

// parseMembers never returns an empty list, which to RemoveFromPartition would mean all.
func parseMembers(pkey string, members []string) (ib.PKey, []ib.GUID, error) {
	key, err := api.ParsePKey(pkey)
	if err != nil {
		return 0, nil, err
	}
	if len(members) == 0 {
		return 0, nil, api.Errorf(api.Invalid, "expected at least one GUID")
	}
	guids := make([]ib.GUID, len(members))
	for i, member := range members {
		if guids[i], err = parseGUID(member); err != nil {
			return 0, nil, err
		}
	}
	return key, guids, nil
}

func parseGUID(given string) (ib.GUID, error) {
	guid, err := ib.ParseGUID(given)
	if err != nil || guid == 0 {
		return 0, api.Errorf(api.Invalid, "%.40q is not a GUID: expected up to 16 hexadecimal digits, not all zero", given)
	}
	return guid, nil
}

func checkMembership(membership string) error {
	if membership != "full" && membership != "limited" {
		return api.Errorf(api.Invalid, "expected the membership \"full\" or \"limited\", not %.40q", membership)
	}
	return nil
}

func (h *handler) look(r *http.Request, _ api.Done) (api.Sweep, error) {
	return h.Backend.Look(r.Context())
}
