package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"weft/internal/sim/console"
)

const (
	commandSocket = "/run/fabric.sock"
	usage         = `usage:
  fabric pull NODE [PORT]     pull a cable, or all of a node's
  fabric replug NODE [PORT]   put it back
  fabric unplug vhcaN         remove an adapter from the kernel; its link stays up
  fabric plug HOST [grh]      add an adapter; with grh, it needs one as a virtual function does
  fabric plug HOST/INDEX      add a function that the console's VPort has brought up
  fabric reregisters HOST     count the times that its first port was told to register again
  fabric console LINE         any command of the simulator's console; try Help`
)

type reply struct{ Output, Error string }

// request is the fabric command.
func request(args []string) error {
	conn, err := net.Dial("unix", commandSocket)
	if err != nil {
		return err
	}
	defer conn.Close()
	var answer reply
	if err := errors.Join(json.NewEncoder(conn).Encode(args), json.NewDecoder(conn).Decode(&answer)); err != nil {
		return err
	}
	fmt.Print(answer.Output)
	if answer.Error != "" {
		return errors.New(answer.Error)
	}
	return nil
}

func (r *relay) serveCommands(ready func()) error {
	listener, err := net.Listen("unix", commandSocket)
	if err != nil {
		return err
	}
	ready()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		r.answer(conn)
	}
}

func (r *relay) answer(conn net.Conn) {
	defer conn.Close()
	var args []string
	var output strings.Builder
	err := json.NewDecoder(conn).Decode(&args)
	if err == nil {
		err = r.execute(args, &output)
	}
	answer := reply{Output: output.String()}
	if err != nil {
		answer.Error = err.Error()
	}
	// A client that has gone wants no answer.
	_ = json.NewEncoder(conn).Encode(answer)
}

func (r *relay) execute(args []string, out io.Writer) error {
	if len(args) < 2 {
		return errors.New(usage)
	}
	line := strings.Join(args[1:], " ")
	switch cable := map[string]string{"pull": "Unlink", "replug": "ReLink"}[args[0]]; {
	case args[0] == "plug" && len(args) == 2:
		return r.plug(args[1], false)
	case args[0] == "plug" && len(args) == 3 && args[2] == "grh":
		return r.plug(args[1], true)
	case args[0] == "unplug" && len(args) == 2:
		return r.unplug(args[1])
	case args[0] == "reregisters" && len(args) == 2:
		node, err := r.network.InspectNode(args[1])
		if err == nil {
			fmt.Fprintln(out, node.Ports[1].Reregisters)
		}
		return err
	case cable != "" && len(args) == 2:
		line = fmt.Sprintf(`%s "%s"`, cable, args[1])
	case cable != "" && len(args) == 3:
		line = fmt.Sprintf(`%s "%s"[%s]`, cable, args[1], args[2])
	case args[0] != "console":
		return errors.New(usage)
	}
	err := console.New(r.network, out, nil).Run(line)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pushPorts()
	return err
}
