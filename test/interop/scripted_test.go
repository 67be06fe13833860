package interop_test

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport/simwire"
	"weft/test/rig"
)

// script gives the attributes that a made-up device answers with, by modifier. It refuses any other.
type script map[uint32][]mad.Attribute

// run lets one stock tool question the device, and returns what it printed.
func (s script) run(t *testing.T, tool string, args ...string) string {
	t.Helper()
	rig.Need(t, "ibsim-run", tool)
	name := simwire.Name("weft-" + rand.Text()[:12])
	control, err := net.ListenUnixgram(simwire.Network, name.Control())
	if err != nil {
		t.Fatal(err)
	}
	defer control.Close()
	go s.serveControl(name, control)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ibsim-run", append([]string{tool}, args...)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME="+string(name), "PATH="+os.Getenv("PATH")+":/usr/sbin")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", tool, args, err, output)
	}
	return string(output)
}

// serveControl shows the tool a plain local adapter. A failure here makes the tool fail.
func (s script) serveControl(name simwire.Name, control *net.UnixConn) {
	b := make([]byte, simwire.ControlSize)
	for {
		n, from, err := control.ReadFromUnix(b)
		if err != nil {
			return
		}
		message, _ := simwire.ParseControl(b[:n])
		switch message.Op {
		case simwire.OpConnect:
			data, err := net.DialUnix(simwire.Network, name.Data(0), name.ClientData(message.Payload.Connect().ID))
			if err != nil {
				message.Op = simwire.OpRefused
				break
			}
			defer data.Close()
			go s.serveData(data)
			message.Payload = simwire.Connect{}.Payload()
		case simwire.OpNodeInfo:
			mad.Encode(&mad.NodeInfo{Type: ib.Adapter, NumPorts: 1, NodeGUID: 0x100}, message.Payload[:])
		case simwire.OpPortInfo:
			mad.Encode(&mad.PortInfo{LocalPort: 1, State: ib.StateInit, PhysState: ib.PhysLinkUp}, message.Payload[:])
		default:
		}
		_, _ = control.WriteToUnix(message.Marshal(), simwire.Sender(from))
	}
}

func (s script) serveData(conn *net.UnixConn) {
	var b [simwire.DataSize]byte
	for {
		if _, err := conn.Read(b[:]); err != nil {
			return
		}
		var smp mad.SMP
		message, err := simwire.ParseData(b[:])
		if err != nil || mad.Decode(&smp, message.MAD) != nil {
			continue
		}
		smp.Answer(s.fill(&smp))
		message.MAD = mad.Marshal(&smp)
		message.Encode(&b)
		_, _ = conn.Write(b[:])
	}
}

func (s script) fill(smp *mad.SMP) mad.Status {
	for _, attribute := range s[smp.Modifier] {
		if attribute.ID() == smp.Attr {
			mad.Encode(attribute, smp.Data[:])
			return mad.StatusOK
		}
	}
	return mad.StatusInvalidField
}
