package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/mad"
)

// Device is what one node said. Nothing in it changes once it is returned.
type Device struct {
	// Node is as the view had it at the reading.
	Node *fabric.Node
	// Model comes from the device ID, and so is known of every node.
	Model string
	// Firmware is nil if Unknown says why.
	Firmware *Firmware
	Unknown  error
	// Ends are the ports that have a link or a module, in order. There are none if only the firmware was asked for.
	Ends []End
	// Read is when the device was asked, or zero if it has not been yet.
	Read time.Time
}

// Firmware is what a device runs.
type Firmware struct {
	Version Version
	// PSID names the board, and so which firmware image fits it. It may be empty.
	PSID   string
	Uptime time.Duration
}

// Version is major, minor and sub-minor.
type Version [3]uint32

// String is the form that ibstat shows.
func (v Version) String() string { return fmt.Sprintf("%d.%d.%04d", v[0], v[1], v[2]) }

// Compare puts older versions first.
func (v Version) Compare(other Version) int { return slices.Compare(v[:], other[:]) }

// The reasons for which something is unknown, besides a mad.Status and the lack of a shared partition.
var (
	ErrOtherVendor = errors.New("weft knows no way to ask this model")
	ErrNotActive   = errors.New("it has no Active port with a LID of its own")
	ErrNotYet      = errors.New("not read yet")
	ErrNoRegisters = errors.New("its firmware does not offer registers")
	ErrImplausible = errors.New("its answer is not plausible")
	errSilent      = errors.New("no answer: it may ignore the vendor class, want a vendor key, or have no route")
	errBusy        = errors.New("it stayed busy")
)

func implausible(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrImplausible, fmt.Sprintf(format, args...))
}

func firmwareOf(info *mad.GeneralInfo) (*Firmware, error) {
	version := Version(info.Version)
	if short := info.ShortVersion; version == (Version{}) {
		version = Version{uint32(short[0]), uint32(short[1]), uint32(short[2])}
	}
	if version[0] == 0 || slices.Max(version[:]) > 0xffff {
		return nil, implausible("firmware %v", version)
	}
	psid, isText := textOf(info.PSID[:])
	if !isText {
		return nil, implausible("the PSID is no text")
	}
	return &Firmware{Version: version, PSID: psid, Uptime: time.Duration(info.Uptime) * time.Second}, nil
}

// textOf takes the padding off a field that should be ASCII.
func textOf(field []byte) (text string, isText bool) {
	field = bytes.Trim(field, " \x00")
	return string(field), !slices.ContainsFunc(field, func(b byte) bool { return b < ' ' || b > '~' })
}
