// Command subscribe runs inside the test guest, as no stock tool takes the SA's
// Reports. It subscribes to every notice, and prints a line for each that comes.
//
//	subscribe PORT-GUID SM-LID
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/transport"
	"weft/internal/transport/umad"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "subscribe:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: subscribe PORT-GUID SM-LID")
	}
	guid, guidErr := ib.ParseGUID(args[0])
	lid, lidErr := strconv.ParseUint(args[1], 0, 16)
	if err := errors.Join(guidErr, lidErr); err != nil {
		return err
	}
	port, err := umad.Open(umad.Options{GUID: guid, Role: transport.Subscriber})
	if err != nil {
		return err
	}
	defer port.Close()
	client := satest.New(port, ib.LID(lid))
	everything := mad.InformInfo{
		FirstLID: mad.AnyIssuer, Generic: 1, Subscribe: 1, Type: mad.AnyNoticeType, Trap: mad.AnyTrap, QP: ib.QP1, Producer: mad.AnyProducer,
	}
	if _, err := satest.Set(client, everything, 0); err != nil {
		return err
	}
	fmt.Println("subscribed")
	for report := range client.Unasked() {
		if err := acknowledge(port, report); err != nil {
			return err
		}
	}
	return nil
}

func acknowledge(port transport.Port, report transport.Packet) error {
	var header mad.SAHeader
	var notice mad.SANotice
	if err := mad.Decode(&header, report.MAD); err != nil {
		return err
	}
	if err := mad.Decode(&notice, report.MAD[mad.SAHeaderSize:]); err != nil {
		return err
	}
	fmt.Printf("trap %d\n", notice.Trap)
	header.Method = header.Method.Response()
	mad.Encode(&header, report.MAD)
	return port.Send(transport.Packet{Peer: report.Peer, MAD: report.MAD})
}
