// Package fault names what is wrong with a fabric. Each kind has a stable
// code, which an operator can search for and docs/messages.md explains.
package fault

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"weft/internal/ib"
)

// Code is a kind of fault.
type Code string

// The kinds of fault.
const (
	LinkDown       Code = "link-down"
	OtherMaster    Code = "other-master"
	SilentPeer     Code = "silent-peer"
	DuplicateGUID  Code = "duplicate-guid"
	BadDevice      Code = "bad-device"
	TooFar         Code = "too-far"
	Unreadable     Code = "unreadable"
	SetFailed      Code = "set-failed"
	ValueNotKept   Code = "value-not-kept"
	LIDsExhausted  Code = "lids-exhausted"
	LIDChanged     Code = "lid-changed"
	NotActive      Code = "not-active"
	UnsoundRoutes  Code = "unsound-routes"
	StateFile      Code = "state-file"
	HistoryFile    Code = "history-file"
	StoreDown      Code = "store-down"
	IgnoredOptions Code = "ignored-options"
	MisspeltOption Code = "misspelt-option"
	EngineMissing  Code = "engine-missing"

	EngineGaveUp  Code = "engine-gave-up"
	StaticRouting Code = "static-routing"
	CreditLoop    Code = "credit-loop"
	Withdrawn     Code = "routes-withdrawn"
	RoutingFile   Code = "routing-file"
	DumpMismatch  Code = "dump-mismatch"

	AdaptiveRouting Code = "adaptive-routing"
	AdaptiveStuck   Code = "adaptive-stuck"
	Planes          Code = "planes"

	LinkReset      Code = "link-reset"
	LinksWaiting   Code = "links-waiting"
	AddressingKept Code = "addressing-kept"
	PartitionsKept Code = "partitions-kept"

	DefaultPartitions Code = "default-partitions"
	PartitionFile     Code = "partition-file"
	UnknownGUID       Code = "unknown-guid"
	PKeysLeftOut      Code = "pkeys-left-out"
	NoEnforcement     Code = "no-enforcement"
	QoSOff            Code = "qos-off"
	QoSFile           Code = "qos-file"
	GroupSL           Code = "group-sl"
	ReloadRefused     Code = "reload-refused"

	LockedPort      Code = "locked-port"
	KeyNotSet       Code = "key-not-set"
	SecretKnown     Code = "secret-known"
	BadKey          Code = "bad-key"
	UnhealthyLink   Code = "unhealthy-link"
	ThrottledLink   Code = "throttled-link"
	BabblingPort    Code = "babbling-port"
	PortNotDisabled Code = "port-not-disabled"
	PortErrors      Code = "port-errors"
	Managers        Code = "managers"
	StrayManager    Code = "stray-manager"

	StandbyBehind Code = "standby-behind"
	NoCopy        Code = "no-copy"
	PolicyDiffers Code = "policy-differs"
	StateUnsure   Code = "state-unsure"
	StateMerged   Code = "state-merged"
	KeyKept       Code = "key-kept"

	GroupConflict   Code = "group-conflict"
	MLIDsExhausted  Code = "mlids-exhausted"
	MulticastLoop   Code = "multicast-loop"
	StalePrefix     Code = "stale-prefix"
	AliasNotWritten Code = "alias-not-written"
	AliasRefused    Code = "alias-refused"
	AliasMember     Code = "alias-member"
	SALimit         Code = "sa-limit"
	WrongSAKey      Code = "wrong-sa-key"
	SAUntrusted     Code = "sa-untrusted"
	SpoofedGID      Code = "spoofed-gid"

	VPortRefused          Code = "vport-refused"
	VPortFailed           Code = "vport-failed"
	VPortsUnknown         Code = "vports-unknown"
	VPortKeysKept         Code = "vport-keys-kept"
	VirtualizationOff     Code = "virtualization-off"
	VirtualizationStopped Code = "virtualization-stopped"

	NoMaster       Code = "no-master"
	SeveralMasters Code = "several-masters"
	DuplicateLID   Code = "duplicate-lid"
	Unreachable    Code = "unreachable"

	MissingSwitch  Code = "missing-switch"
	MissingHost    Code = "missing-host"
	MissingCable   Code = "missing-cable"
	FewUplinks     Code = "few-uplinks"
	StrayCable     Code = "stray-cable"
	WrongRail      Code = "wrong-rail"
	VPortNotActive Code = "vport-not-active"
	PKeyDropped    Code = "pkey-dropped"
	CannotJoin     Code = "cannot-join"
	MixedFirmware  Code = "mixed-firmware"

	NameMap Code = "name-map"

	Miscabled Code = "miscabled"
	PlanFile  Code = "plan-file"

	CongestionNotSet Code = "congestion-not-set"

	Fatal          Code = "fatal"
	PortFailed     Code = "port-failed"
	NoPort         Code = "no-port"
	LogFile        Code = "log-file"
	ControlSocket  Code = "control-socket"
	HTTPDown       Code = "http-down"
	CaptureLoss    Code = "capture-loss"
	CountersUnread Code = "counters-unread"

	ACMFile   Code = "acm-file"
	ACMPort   Code = "acm-port"
	ACMKernel Code = "acm-kernel"
	ACMLimit  Code = "acm-limit"
)

// CodeKey is the name of a line's code in the log.
const CodeKey = "code"

// Attr ends each warning and error in the log.
func (c Code) Attr() slog.Attr { return slog.String(CodeKey, string(c)) }

// Blocks reports whether the fault leaves a reachable port out of service,
// so that the subnet is not up and the sweep is to be tried again.
func (c Code) Blocks() bool {
	switch c {
	case LinkDown, OtherMaster, Unreadable, SetFailed, LIDsExhausted, NotActive, UnsoundRoutes, Planes:
		return true
	default:
		return false
	}
}

// IsWarning is false for the codes that only tell how things are.
func (c Code) IsWarning() bool {
	switch c {
	case DefaultPartitions, AliasMember, Managers, LinkReset, LinksWaiting, StaticRouting:
		return false
	default:
		return true
	}
}

// Fault is one thing that is wrong. Its Key stays equal from sweep to sweep for as
// long as it lasts, so that it is logged once.
type Fault struct {
	Code Code
	Text string
	// Subject is set where the text may vary while the fault lasts.
	Subject string
	// At is set where only a look at that port can tell whether the fault lasts.
	At ib.NodePort
}

// Key tells faults apart.
type Key struct {
	code    Code
	subject string
}

// Key is the code and the subject, or without a subject, the text.
func (f Fault) Key() Key { return Key{f.Code, cmp.Or(f.Subject, f.Text)} }

// List collects the faults of one sweep.
type List []Fault

// Add appends a fault, with text in the manner of fmt.Sprintf.
func (l *List) Add(code Code, format string, args ...any) {
	*l = append(*l, Fault{Code: code, Text: fmt.Sprintf(format, args...)})
}

// AddAbout is Add for a fault with a subject.
func (l *List) AddAbout(subject string, code Code, format string, args ...any) {
	*l = append(*l, Fault{Code: code, Text: fmt.Sprintf(format, args...), Subject: subject})
}

// AddAt is Add for a fault at a port.
func (l *List) AddAt(at ib.NodePort, code Code, format string, args ...any) {
	*l = append(*l, Fault{Code: code, Text: fmt.Sprintf(format, args...), At: at})
}

// Blocks reports whether any of the faults does.
func (l List) Blocks() bool {
	for _, f := range l {
		if f.Code.Blocks() {
			return true
		}
	}
	return false
}

// Without is a copy of the list, less the faults with a code.
func (l List) Without(code Code) List {
	return slices.DeleteFunc(slices.Clone(l), func(f Fault) bool { return f.Code == code })
}
