package server

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/ib"
)

type ufmVersion struct {
	Release string `json:"ufm_release_version"`
}

type ufmRemoval struct {
	PKey  string   `json:"pkey"`
	GUIDs []string `json:"guids"`
}

type ufmAddition struct {
	ufmRemoval
	Index0     bool   `json:"index0,omitempty"`
	IPoIB      bool   `json:"ip_over_ib,omitempty"`
	Membership string `json:"membership,omitempty"`
	// Memberships is UFM's list of one for each GUID. To ignore it would make limited members full.
	Memberships []string `json:"memberships,omitempty"`
	// MTU is in kilobytes, and Rate in Gb/s.
	MTU  int     `json:"mtu_limit,omitempty"`
	Rate float64 `json:"rate_limit,omitempty"`
	SL   *int    `json:"service_level,omitempty"`
}

// ufmAdded is weft's own. UFM's clients go by the status alone.
type ufmAdded struct {
	Warnings []string `json:"warnings,omitempty"`
}

// ufmQoS has the MTU and rate only of a partition with IPoIB.
type ufmQoS struct {
	MTU  float64 `json:"mtu_limit,omitempty"`
	Rate float64 `json:"rate_limit,omitempty"`
	SL   int     `json:"service_level"`
}

const kilobyte = 1024

type ufmPartition struct {
	Name  string      `json:"partition"`
	IPoIB bool        `json:"ip_over_ib"`
	QoS   *ufmQoS     `json:"qos_conf,omitempty"`
	GUIDs []ufmMember `json:"guids"`
}

type ufmMember struct {
	GUID       string `json:"guid"`
	Membership string `json:"membership"`
}

func (h *handler) ufmVersion(*http.Request) (ufmVersion, error) {
	return ufmVersion{Release: "weft"}, nil
}

// ufmList includes absent members, since ib-kubernetes gives a GUID that it does not see to another pod.
// It also remembers just one key for a GUID, any of those listed, and removes the GUID from that one before it uses it again.
// So a GUID that the API has added is not listed where only the file has it, as ALL has every pod in the default partition.
func (h *handler) ufmList(*http.Request) (map[string]ufmPartition, error) {
	partitions, err := h.Backend.Partitions()
	if err != nil {
		return nil, err
	}
	added := map[string]bool{}
	for _, partition := range partitions {
		for _, member := range partition.Members {
			if addedByAPI(member) {
				added[member.GUID] = true
			}
		}
	}
	return ufmPartitions(partitions, func(member api.Member) bool { return addedByAPI(member) || !added[member.GUID] })
}

func addedByAPI(member api.Member) bool { return member.Source == "api" || member.Source == "both" }

func ufmPartitions(partitions []api.Partition, listed func(api.Member) bool) (map[string]ufmPartition, error) {
	list := map[string]ufmPartition{}
	for _, partition := range partitions {
		key, err := api.ParsePKey(partition.PKey)
		if err != nil {
			return nil, err
		}
		entry := ufmPartition{Name: partition.Name, IPoIB: partition.IPoIB, GUIDs: []ufmMember{}}
		if flags := partition.Flags; flags != nil {
			entry.QoS = &ufmQoS{MTU: float64(flags.MTU) / kilobyte, Rate: flags.Gbps, SL: flags.SL}
		}
		for _, member := range partition.Members {
			if listed(member) {
				entry.GUIDs = append(entry.GUIDs, ufmMember{GUID: strings.TrimPrefix(member.GUID, "0x"), Membership: member.Membership})
			}
		}
		list[ufmKey(key)] = entry
	}
	return list, nil
}

func ufmKey(key ib.PKey) string { return fmt.Sprintf("%#x", uint16(key)) }

func (h *handler) ufmGet(r *http.Request) (ufmPartition, error) {
	key, err := api.ParsePKey(r.PathValue("pkey"))
	if err != nil {
		return ufmPartition{}, err
	}
	partitions, err := h.Backend.Partitions()
	if err != nil {
		return ufmPartition{}, err
	}
	list, err := ufmPartitions(partitions, func(api.Member) bool { return true })
	partition, found := list[ufmKey(key)]
	if err == nil && !found {
		err = api.Errorf(api.NotFound, "there is no partition %v", key)
	}
	return partition, err
}

func (h *handler) ufmDelete(r *http.Request) (api.Done, error) {
	_, err := h.removePartition(r)
	return done(err)
}

func (h *handler) ufmAdd(r *http.Request, body ufmAddition) (ufmAdded, error) {
	key, guids, err := parseMembers(body.PKey, body.GUIDs)
	if body.Memberships != nil {
		return ufmAdded{}, api.Errorf(api.Invalid, "\"memberships\" is not supported; send one request for each membership")
	}
	membership := cmp.Or(body.Membership, "full")
	if err := cmp.Or(err, checkMembership(membership)); err != nil {
		return ufmAdded{}, err
	}
	change := api.PartitionChange{IPoIB: body.IPoIB, Index0: body.Index0, MTU: body.MTU, Gbps: body.Rate, SL: body.SL}
	// No MTU has so few bytes, so one that is given in bytes is taken too.
	if body.MTU == 1 || body.MTU == 2 || body.MTU == 4 {
		change.MTU *= kilobyte
	}
	for _, guid := range guids {
		change.Members = append(change.Members, api.Member{GUID: guid.String(), Membership: membership})
	}
	outcome, err := h.Backend.AddToPartition(r.Context(), key, change)
	var added ufmAdded
	for _, member := range slices.Concat(outcome.Changed, outcome.Unchanged) {
		if member.Unserved != "" {
			added.Warnings = append(added.Warnings, member.GUID+": "+member.Unserved)
		}
	}
	return added, err
}

func (h *handler) ufmRemove(r *http.Request, body ufmRemoval) (api.Done, error) {
	key, guids, err := parseMembers(body.PKey, body.GUIDs)
	if err != nil {
		return done(err)
	}
	_, err = h.Backend.RemoveFromPartition(r.Context(), key, guids)
	return done(err)
}
