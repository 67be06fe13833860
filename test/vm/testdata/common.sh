#!/bin/sh
# This comes before each of the other scripts, and finish after it.
set -eu

fail() {
	echo "FAILED: $*"
	tail -n 30 /tmp/log /tmp/cache.log 2>/dev/null || true
	dmesg | tail -n 20
	exit 1
}

passed() { echo "ok at $(cut -d . -f 1 /proc/uptime) s: $*"; }

# expect WHAT WANTED GOT
expect() {
	[ "$2" = "$3" ] || fail "$1 is '$3', and should be '$2'"
	passed "$1"
}

# eventually WHAT COMMAND... repeats a command until it succeeds.
eventually() {
	awaited=$1
	shift
	deadline=$(($(date +%s) + 60))
	until "$@" >/tmp/attempt 2>&1; do
		[ "$(date +%s)" -lt "$deadline" ] || fail "$awaited: $(tail -n 10 /tmp/attempt)"
		sleep 0.2
	done
	passed "$awaited"
}

# refused WHAT PATTERN COMMAND... wants a command to fail, and to say that.
refused() {
	what=$1
	pattern=$2
	shift 2
	! "$@" >/tmp/attempt 2>&1 || fail "$what: it succeeded"
	grep -q -e "$pattern" /tmp/attempt || fail "$what: $(cat /tmp/attempt)"
	passed "$what"
}

port_file() { cat "/sys/class/infiniband/vhca$1/ports/1/$2"; }
guid() { echo "0x$(port_file "$1" gids/0 | cut -c 21- | tr -d :)"; }
lid() { echo $(($(port_file "$1" lid))); }
is_active() { port_file "$1" state | grep -q ACTIVE; }
times_up() { grep -c 'SUBNET UP' /tmp/log || true; }
is_up_again() { [ "$(times_up)" -gt "$1" ]; }

# start_manager COMMAND... waits until the subnet is up, and leaves the process in $manager.
start_manager() {
	: >/tmp/log
	"$@" -f /tmp/log >/tmp/manager.out 2>&1 &
	manager=$!
	eventually "$1 brings the subnet up" is_up_again 0
}

stop_manager() {
	kill "$manager"
	wait "$manager" || fail "the manager ended with status $?: $(cat /tmp/manager.out)"
}

# and_settle COMMAND... waits until the manager has dealt with what the command did.
and_settle() {
	before=$(times_up)
	"$@"
	eventually "the subnet is up after $*" is_up_again "$before"
}

on() {
	namespace=host$1
	shift
	ip netns exec "$namespace" "$@"
}

# add_host N gives vhcaN a network namespace, so that its packets have to cross the fabric, and the address 10.0.0.N+1.
add_host() {
	ip netns add "host$1"
	ip link set "ib$1" netns "host$1"
	on "$1" ip address add "10.0.0.$(($1 + 1))/24" dev "ib$1"
	on "$1" ip link set "ib$1" up
}

pings() { on "$1" ping -c 1 -W 1 "$2"; }

expect_quiet_log() {
	! grep -E 'level=(WARN|ERROR)' /tmp/log || fail 'the manager has warnings'
}

# kernel_warnings prints the lines at the level of a warning or above, but for the one that says that the emulator was kept waiting.
kernel_warnings() { dmesg -r | sed '1,/the script starts/d; /hrtimer: interrupt took/d' | grep '^<[0-4]>' || true; }

finish() {
	kernel_warnings >/tmp/warnings
	[ ! -s /tmp/warnings ] || fail "the kernel warned: $(cat /tmp/warnings)"
	passed 'the kernel log is clean'
}
