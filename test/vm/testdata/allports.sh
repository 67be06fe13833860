#!/bin/sh
# weft run --all-ports. The adapters a1 and a2 are on one subnet, and b1 is on another.

state_is() { weft ports | grep -q -E "^$1 .* $2"; }
sm_of() { sminfo -C "vhca$1" | grep -q "sm guid $(printf '%#x' "$2").*MASTER"; }
a1=$(guid 0) a2=$(guid 1) b1=$(guid 2)

fabric pull b1
start_manager weft run --all-ports
eventually 'a second port on the subnet stands by' state_is "$a2" standby
expect 'ports with a manager, while one has no cable' 2 "$(weft ports | grep -c ^0x)"
eventually 'a command finds the master' weft partitions add 0x5 a3

fabric replug b1
eventually 'a port that gets a cable brings its subnet up' state_is "$b1" 'master +the subnet is up'
has_two_subnets() { sm_of 1 "$a1" && sm_of 2 "$b1" && is_active 0 && is_active 1 && is_active 2; }
eventually 'the kernel and sminfo see two subnets' has_two_subnets
refused 'a command that names no subnet' 'choose one with -g' weft nodes
weft partitions add -g "$b1" 0x6 b2 >/dev/null

fabric unplug vhca2
eventually 'the loss of an adapter is shown' state_is "$b1" 'failed .*has gone'
weft status -g "$a1" | grep -q port-failed || fail 'the other subnet is not up, or has no alarm'
fabric plug b1
eventually 'an adapter that returns is managed again' state_is "$b1" 'master +the subnet is up'
expect 'its own partitions' 0x0006 "$(weft partitions -g "$b1" | grep -o '^0x000.')"

fabric unplug vhca2
eventually 'the adapter has gone again' state_is "$b1" failed
weft reload >/dev/null
eventually 'a reload forgets it, so that one subnet is left' weft nodes

fabric pull a1
is_new_master() { weft status | grep -q '^a2:1 .*master (this one)'; }
eventually "commands follow the standby that takes over" is_new_master
fabric replug a1
eventually 'both ports are in service again' weft ports
stop_manager
