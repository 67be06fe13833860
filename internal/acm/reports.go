package acm

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

const (
	// renewInterval bounds how long it goes unnoticed that the manager has restarted at the same LID. The host is not told of that.
	renewInterval = 30 * time.Second
	// firstRetry doubles up to renewInterval.
	firstRetry = time.Second
	// reportBacklog is how many Reports wait to be acknowledged. The SA repeats the rest.
	reportBacklog = 256
	// unsubscribeWait is how long ending the subscription may delay the service's end.
	unsubscribeWait = 500 * time.Millisecond
)

// staySubscribed has the SA report the ports that come and go.
func (p *port) staySubscribed(ctx context.Context) {
	for retry := firstRetry; ; {
		pause := renewInterval - rand.N(renewInterval/4)
		if status := p.status.Load(); status.Active {
			if p.subscribed.Load() && p.subscriptionIsGone(ctx, status.GIDs[0]) {
				p.forget()
			}
			ok := p.subscribed.Load() || p.subscribe(ctx, true)
			if p.subscribed.Store(ok && p.status.Load().ManagerLID == status.ManagerLID); ok {
				retry = firstRetry
			} else {
				pause, retry = retry, min(2*retry, renewInterval)
				p.log.Debug("the SA has not taken the subscription")
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-p.renew:
		case <-time.After(pause):
		}
	}
}

// subscriptionIsGone is false while the SA is silent: the paths that it gave still work, and there are no others to be had.
func (p *port) subscriptionIsGone(ctx context.Context, own ib.GID) bool {
	outcome := make(chan error, 1)
	p.mu.Lock()
	p.submit(mad.MethodGet, &mad.InformInfoRecord{Subscriber: own}, mad.InformRecordSubscriber, func(err error) { outcome <- err })
	p.mu.Unlock()
	select {
	case <-ctx.Done():
		return false
	case err := <-outcome:
		// With both subscriptions in place, a Get finds too many records.
		return errors.Is(err, mad.StatusNoRecords)
	}
}

// subscribe starts or ends the subscriptions, and reports whether the SA has agreed.
func (p *port) subscribe(ctx context.Context, on bool) bool {
	traps := []mad.TrapNumber{mad.TrapGIDInService, mad.TrapGIDOutOfService}
	outcomes := make(chan error, len(traps))
	p.mu.Lock()
	for _, trap := range traps {
		info := &mad.InformInfo{
			FirstLID: mad.AnyIssuer, Generic: 1, Type: mad.AnyNoticeType, Trap: trap, QP: ib.QP1, ResponseTime: 19, Producer: mad.AnyProducer,
		}
		if on {
			info.Subscribe = 1
		}
		p.submit(mad.MethodSet, info, 0, func(err error) { outcomes <- err })
	}
	p.mu.Unlock()
	for range traps {
		select {
		case <-ctx.Done():
			return false
		case err := <-outcomes:
			if err != nil {
				return false
			}
		}
	}
	return true
}

// unsubscribe spares the SA Reports that nobody takes.
func (p *port) unsubscribe(ctx context.Context) {
	if p.subscribed.Swap(false) {
		ctx, cancel := context.WithTimeout(ctx, unsubscribeWait)
		defer cancel()
		p.subscribe(ctx, false)
	}
}

// takeReport runs on the receiving goroutine, which may not send. It heeds the manager only.
func (p *port) takeReport(h mad.Header, packet transport.Packet, reports chan<- transport.Packet) {
	var notice mad.SANotice
	var event mad.GIDEvent
	if h.Class != mad.ClassSA || h.Method != mad.MethodReport || packet.Peer.LID != p.status.Load().ManagerLID ||
		len(packet.MAD) < mad.SAHeaderSize || mad.Decode(&notice, packet.MAD[mad.SAHeaderSize:]) != nil {
		return
	}
	isOfPort := notice.Generic && (notice.Trap == mad.TrapGIDInService || notice.Trap == mad.TrapGIDOutOfService)
	if isOfPort && mad.Decode(&event, notice.Details[:]) == nil {
		p.drop(event.GID.GUID())
	}
	packet.MAD = bytes.Clone(packet.MAD)
	select {
	case reports <- packet:
	default:
	}
}

func (p *port) acknowledge(ctx context.Context, reports <-chan transport.Packet) {
	for {
		select {
		case <-ctx.Done():
			return
		case report := <-reports:
			header := mad.PeekSAHeader(report.MAD)
			header.Method = header.Method.Response()
			mad.Encode(&header, report.MAD)
			_ = p.link.Send(transport.Packet{Peer: report.Peer, MAD: report.MAD}) // The SA repeats what is not acknowledged.
		}
	}
}
