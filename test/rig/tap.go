package rig

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"sync"

	"weft/internal/mad"
)

// The parts of ibsim's protocol that a relay has to know.
const (
	controlSlot, controlType, controlData = 4, 8, 16
	typeConnect, typeDisconnect           = 1, 2
	dataMAD                               = 32
)

// Tap counts the SMPs that a Host's programs send, which ibsim has no way to report.
type Tap struct {
	front, back string
	// clients has each slot's two sockets. It belongs to relayControl.
	clients map[uint32][]*net.UnixConn
	relays  sync.WaitGroup

	// mu guards sent and onSet.
	mu    sync.Mutex
	sent  map[mad.Method]map[mad.AttrID]int
	onSet func(*mad.SMP)
}

// Tap puts a relay between the simulator and the programs that h starts from now on.
func (h *Host) Tap() *Tap {
	t := h.t
	t.Helper()
	tap := &Tap{
		front: uniqueName(), back: h.socketName, clients: map[uint32][]*net.UnixConn{},
		sent: map[mad.Method]map[mad.AttrID]int{mad.MethodGet: {}, mad.MethodSet: {}},
	}
	front, err := net.ListenUnixgram("unixgram", address(tap.front, "ctl"))
	check(t, err)
	back, err := net.DialUnix("unixgram", address(tap.front, "relay"), address(tap.back, "ctl"))
	check(t, err)
	tap.relays.Go(func() {
		if err := tap.relayControl(front, back); err != nil {
			t.Errorf("tap: %v", err)
		}
	})
	t.Cleanup(func() {
		front.Close()
		back.Close()
		tap.relays.Wait()
	})
	h.socketName = tap.front
	return tap
}

// Take returns the Gets and Sets of each attribute since the last call.
func (tap *Tap) Take() (gets, sets map[mad.AttrID]int) {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	gets, sets = maps.Clone(tap.sent[mad.MethodGet]), maps.Clone(tap.sent[mad.MethodSet])
	for _, counts := range tap.sent {
		clear(counts)
	}
	return gets, sets
}

// OnSet has each later Set shown to see, on the relay's goroutine, before the simulator gets it.
func (tap *Tap) OnSet(see func(*mad.SMP)) {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	tap.onSet = see
}

// relayControl runs until its sockets are closed.
func (tap *Tap) relayControl(front, back *net.UnixConn) error {
	defer func() {
		for slot := range tap.clients {
			tap.drop(slot)
		}
	}()
	for {
		message := make([]byte, 80)
		_, client, err := front.ReadFromUnix(message)
		if err == nil {
			err = tap.control(message, back)
		}
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		// Package net drops the NUL at the end of a sender's name.
		client.Name += "\x00"
		_, _ = front.WriteToUnix(message, client) // it may have been killed meanwhile
	}
}

// control turns a request into the simulator's reply.
func (tap *Tap) control(message []byte, back *net.UnixConn) error {
	word := func(at int) uint32 { return binary.NativeEndian.Uint32(message[at:]) }
	call := func() error {
		if _, err := back.Write(message); err != nil {
			return err
		}
		_, err := back.Read(message)
		return err
	}
	if word(controlType) == typeDisconnect {
		defer tap.drop(word(controlSlot))
	}
	if word(controlType) != typeConnect {
		return call()
	}
	in := fmt.Sprint("in", word(controlData))
	toSim, err := net.ListenUnixgram("unixgram", address(tap.back, in))
	if err != nil {
		return err
	}
	if err := call(); err != nil || word(controlType) != typeConnect {
		return errors.Join(err, toSim.Close())
	}
	slot := word(controlData)
	tap.drop(slot)
	out := fmt.Sprint("out", slot)
	toClient, err := net.DialUnix("unixgram", address(tap.front, out), address(tap.front, in))
	if err != nil {
		return errors.Join(err, toSim.Close())
	}
	tap.clients[slot] = []*net.UnixConn{toSim, toClient}
	tap.relays.Go(func() { pump(toSim, func(data []byte) { _, _ = toClient.Write(data) }) })
	tap.relays.Go(func() {
		pump(toClient, func(data []byte) {
			tap.count(data)
			_, _ = toSim.WriteToUnix(data, address(tap.back, out))
		})
	})
	return nil
}

func (tap *Tap) drop(slot uint32) {
	for _, conn := range tap.clients[slot] {
		conn.Close()
	}
	delete(tap.clients, slot)
}

func pump(from *net.UnixConn, deliver func([]byte)) {
	buffer := make([]byte, 512)
	for {
		size, err := from.Read(buffer)
		if err != nil {
			return
		}
		deliver(buffer[:size])
	}
}

func (tap *Tap) count(data []byte) {
	var header mad.Header
	if mad.Decode(&header, data[min(dataMAD, len(data)):]) != nil || !header.Class.IsSMP() {
		return
	}
	tap.mu.Lock()
	defer tap.mu.Unlock()
	if counts := tap.sent[header.Method]; counts != nil {
		counts[header.Attr]++
	}
	if set := new(mad.SMP); header.Method == mad.MethodSet && tap.onSet != nil && mad.Decode(set, data[dataMAD:]) == nil {
		tap.onSet(set)
	}
}
