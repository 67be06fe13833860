#!/bin/sh
# Stock osmtest on vhca1, against $MANAGER on vhca0, in each of the comma-separated $FLOWS.

# shellcheck disable=SC2086 # a command with its arguments
start_manager $MANAGER

echo "$FLOWS" | tr , '\n' | while read -r flow; do
	rm -f /tmp/osmtest.log
	# shellcheck disable=SC2086 # a flow with its mode
	osmtest -g "$(guid 1)" -l /tmp/osmtest.log -f $flow >/tmp/osmtest.out 2>&1 </dev/null ||
		fail "osmtest -f $flow: $(tail -n 20 /tmp/osmtest.log)"
	grep -q 'TEST .* PASS' /tmp/osmtest.out || fail "osmtest -f $flow: $(cat /tmp/osmtest.out)"
	passed "osmtest -f $flow"
done
