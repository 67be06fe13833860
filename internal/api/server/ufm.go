package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"weft/internal/api"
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
}

type ufmPartition struct {
	Name  string      `json:"partition"`
	IPoIB bool        `json:"ip_over_ib"`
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
func (h *handler) ufmList(*http.Request) (map[string]ufmPartition, error) {
	partitions, err := h.Backend.Partitions()
	if err != nil {
		return nil, err
	}
	list := map[string]ufmPartition{}
	for _, partition := range partitions {
		key, err := api.ParsePKey(partition.PKey)
		if err != nil {
			return nil, err
		}
		entry := ufmPartition{Name: partition.Name, IPoIB: partition.IPoIB, GUIDs: []ufmMember{}}
		for _, member := range partition.Members {
			entry.GUIDs = append(entry.GUIDs, ufmMember{GUID: strings.TrimPrefix(member.GUID, "0x"), Membership: member.Membership})
		}
		list[fmt.Sprintf("%#x", uint16(key))] = entry
	}
	return list, nil
}

func (h *handler) ufmAdd(r *http.Request, body ufmAddition) (api.Done, error) {
	key, guids, err := parseMembers(body.PKey, body.GUIDs)
	if body.Memberships != nil {
		return done(api.Errorf(api.Invalid, "\"memberships\" is not supported; send one request for each membership"))
	}
	membership := cmp.Or(body.Membership, "full")
	if err := cmp.Or(err, checkMembership(membership)); err != nil {
		return done(err)
	}
	change := api.PartitionChange{IPoIB: body.IPoIB, Index0: body.Index0}
	for _, guid := range guids {
		change.Members = append(change.Members, api.Member{GUID: guid.String(), Membership: membership})
	}
	_, err = h.Backend.AddToPartition(r.Context(), key, change)
	return done(err)
}

func (h *handler) ufmRemove(r *http.Request, body ufmRemoval) (api.Done, error) {
	key, guids, err := parseMembers(body.PKey, body.GUIDs)
	if err != nil {
		return done(err)
	}
	_, err = h.Backend.RemoveFromPartition(r.Context(), key, guids)
	return done(err)
}
