package watch

import (
	"context"
	"errors"
	"slices"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/partition"
	"weft/internal/transport"
)

// maxPartitions bounds the questions about broadcast groups.
const maxPartitions = 256

// query is a Get from the master's SA. It is never trusted, as a wrong SA_Key would be logged there. It implements transport.Request.
type query struct {
	to     transport.Address
	record mad.Attribute
	mask   mad.ComponentMask
	status mad.Status
	done   func(error)
}

func (*query) Device() string { return "SA" }

func (q *query) Encode(buf []byte, tid uint32) transport.Address {
	copy(buf, mad.NewSARequest(mad.MethodGet, q.record, q.mask))
	header := mad.PeekSAHeader(buf)
	header.TID = mad.TID(tid)
	mad.Encode(&header, buf)
	return q.to
}

func (q *query) Accept(response []byte) bool {
	h := mad.PeekSAHeader(response)
	if h.Class != mad.ClassSA || h.Method != mad.MethodGetResp || h.Status&mad.StatusBusy != 0 || len(response) < mad.SAHeaderSize {
		return false
	}
	q.status = h.Status
	return h.Status != mad.StatusOK || mad.Decode(q.record, response[mad.SAHeaderSize:]) == nil
}

func (q *query) Finish(err error) {
	if err == nil && q.status != mad.StatusOK {
		err = q.status
	}
	q.done(err)
}

// askSA does nothing unless the local port is in service, and its master answers.
func (s *session) askSA(record mad.Attribute, mask mad.ComponentMask, done func(error)) {
	local := s.fabric.Port(s.fabric.Local)
	index := slices.IndexFunc(local.OwnPKeys(), ib.DefaultPKey.SamePartition)
	if index < 0 || !s.fabric.InUse(s.fabric.Local) || !local.Info.MasterSMLID.IsUnicast() || !s.hasOneMaster() {
		return
	}
	to := transport.Address{LID: local.Info.MasterSMLID, QP: ib.QP1, SL: local.Info.MasterSMSL, PKeyIndex: ib.PKeyIndex(index)}
	s.o.Requester.Submit(&query{to: to, record: record, mask: mask, done: done})
}

// askPath calls found only if there is one. key may be zero.
func (s *session) askPath(slid, dlid ib.LID, key ib.PKey, found func(*mad.PathRecord)) {
	path, mask := &mad.PathRecord{SLID: slid, DLID: dlid, PKey: key, Reversible: true, NumPaths: 1}, mad.PathSLID|mad.PathDLID|mad.PathReversible|mad.PathNumPaths
	if key != 0 {
		mask |= mad.PathPKey
	}
	// OpenSM logs an error for a LID that is nobody's, and for ports that share no partition with each other or with the asker.
	from, to, local := s.view.EndpointByLID(slid), s.view.EndpointByLID(dlid), s.view.Local.Endpoint()
	if from == fabric.NoEndpoint || to == fabric.NoEndpoint || !s.mayTalk(from, to, key) || !s.mayTalk(local, from, 0) || !s.mayTalk(local, to, 0) {
		return
	}
	s.askSA(path, mask, func(err error) {
		if err == nil {
			found(path)
		}
	})
}

func (s *session) mayTalk(a, b fabric.Endpoint, key ib.PKey) bool {
	return slices.ContainsFunc(s.view.KeysOf(a), func(own ib.PKey) bool {
		return (key == 0 || key.SamePartition(own)) && slices.ContainsFunc(s.view.KeysOf(b), own.MayTalk)
	})
}

// askBroadcasts asks about the partitions of the local port, since the SA hides the groups of others.
func (s *session) askBroadcasts(ctx context.Context) {
	groups, asked := map[ib.PKey]*mad.MCMemberRecord{}, map[ib.PKey]bool{}
	for _, key := range s.fabric.Port(s.fabric.Local).OwnPKeys() {
		if key = key.Partition(); !key.IsValid() || asked[key] || len(asked) == maxPartitions {
			continue
		}
		asked[key] = true
		group := &mad.MCMemberRecord{MGID: partition.BroadcastMGID(key)}
		s.askSA(group, mad.MemberMGID, func(err error) {
			if err == nil {
				groups[key] = group
			} else if errors.Is(err, mad.StatusNoRecords) {
				groups[key] = nil
			}
		})
	}
	_ = s.client.Wait(ctx)
	s.broadcasts = groups
}
