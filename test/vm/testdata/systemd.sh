#!/bin/sh
# The package's units as they are shipped, under Debian's systemd, beside the units of OpenSM and ibacm.

trap '[ $? -eq 0 ] || journalctl -o short-monotonic --no-pager | grep -E "level=|systemd.1.|weft/" | tail -n 150' EXIT
export SYSTEMD_PAGER=
first=$(guid 0)
second=$(guid 2)
instance=weft@$second

property() { systemctl show --value -p "$2" "$1"; }
state() { property "$1" ActiveState; }
has() { property "$1" "$2" | grep -q -e "$3"; }
logged() { journalctl -q -u "$1" | grep -q -e "$2"; }
# says PATTERN ARGUMENT... runs one of weft's commands.
says() {
	pattern=$1
	shift
	weft "$@" | grep -e "$pattern"
}
devices() { for fd in "/proc/$(property "$1" MainPID)"/fd/*; do readlink "$fd" || true; done | sed -n 's|^/dev/infiniband/||p' | sort -u | xargs; }

# expect_sandbox UNIT CAPABILITIES
expect_sandbox() {
	process=/proc/$(property "$1" MainPID)
	expect "$1's capabilities, ban on new privileges and filter" "$2 1 2" "$(awk '/^(CapEff|NoNewPrivs|Seccomp):/ { print $2 }' "$process/status" | xargs)"
	refused "$1 cannot write to /etc" 'Read-only' touch "$process/root/etc/written"
}

eventually 'the system is up' has multi-user.target ActiveState '^active'
expect 'the first process' systemd "$(cat /proc/1/comm)"
dpkg -i /job/weft.deb
expect 'what the package has started or enabled' 'inactive disabled' "$(state weft) $(property weft UnitFileState)"
expect 'the weft that runs' /usr/bin/weft "$(command -v weft)"

# OpenSM has had the fabric, and has locked it.
mkdir -p /etc/opensm /etc/sysconfig
printf 'm_key 0x5ec2e1\nm_key_protection_level 2\nlog_file /var/log/opensm.log\n' >/etc/opensm/opensm.conf
opensm -g "$first" --once -f /tmp/log >/dev/null
sed -i 's/5ec2e1/5ec2e2/' /etc/opensm/opensm.conf

# Without the device's name in its list, the sandbox keeps weft off the port. So it is in force.
mkdir /etc/systemd/system/weft.service.d
printf '[Service]\nDeviceAllow=\nRestart=no\n' >/etc/systemd/system/weft.service.d/control.conf
systemctl daemon-reload
refused 'a unit that may open no device' 'failed' systemctl start weft
eventually 'it says why' logged weft 'no permission to open /dev/infiniband/umad0'
rm -r /etc/systemd/system/weft.service.d
systemctl daemon-reload

rmmod ib_umad
echo "WEFT_OPTIONS=\"--guid $first --priority 9\"" >/etc/sysconfig/weft
systemctl enable --now weft
expect 'weft is ready' active "$(state weft)"
expect 'its devices, whose module it had loaded' 'issm0 umad0' "$(devices weft)"
expect_sandbox weft 0000000000000402
eventually 'its status line' has weft StatusText 'the subnet is up'
eventually 'it has the flags of /etc/sysconfig/weft' says ' 9 *master (this one)' status

echo 'WEFT_OPTIONS="--priority 3"' >"/etc/default/weft-$second"
systemctl start "opensm@$second"
holds_port() { devices "opensm@$second" | grep issm2; }
eventually "OpenSM's instance has the port" holds_port
echo 'daemon TRUE' >>/etc/opensm/opensm.conf
systemctl enable --now "$instance"
expect "the instance is ready, and OpenSM's has stopped" 'active inactive' "$(state "$instance") $(state "opensm@$second")"
expect 'its devices' 'issm2 umad2' "$(devices "$instance")"
expect_sandbox "$instance" 0000000000000402
eventually 'it stands by, with the flags of /etc/default' says ' 3 *standby (this one)' status -g "$second"

ip address add 10.0.0.2/24 dev ib1
ip link set ib1 up
systemctl start ibacm.socket
expect "ibacm's socket" active "$(state ibacm.socket)"
systemctl enable --now weft-acm.socket
expect "the cache's socket, its service and ibacm's socket" 'active inactive inactive' "$(state weft-acm.socket) $(state weft-acm) $(state ibacm.socket)"
resolves() { ib_acme -f l -s "$(lid 1)" -d "$(lid 2)" | grep "dlid: $(lid 2)\$"; }
resolves || fail 'the client that started the cache got no answer'
eventually 'the cache has started from its socket' has weft-acm ActiveState '^active'
expect 'its devices' 'umad0 umad1 umad2' "$(devices weft-acm)"
expect_sandbox weft-acm 0000000000001402

# The kernel asks on the netlink socket, for IPoIB.
add_host 2
systemctl stop weft-acm
eventually 'a ping' ping -c 1 -W 1 10.0.0.3
eventually "the kernel's query has started the cache" has weft-acm ActiveState '^active'
ready=$(date +%s)

units="weft $instance weft-acm"
each() { for unit in $units; do property "$unit" "$1"; done | xargs; }
processes=$(each MainPID)
echo 'Default=0x7fff, ipoib: ALL=full; reloaded=0x10: ALL=full;' >/etc/opensm/partitions.conf
printf 'one vhca1 1 default\ntwo vhca2 1 default\n' >/etc/rdma/ibacm_addr.cfg
# shellcheck disable=SC2086 # one word for each unit
systemctl reload $units
eventually 'weft has reloaded' says reloaded partitions -g "$first"
eventually 'the instance has reloaded' logged "$instance" 'msg=.*reloaded'
knows_names() { ib_acme -f n -s one -d two | grep "dlid: $(lid 2)\$"; }
eventually 'the cache has reloaded' knows_names

mv /var/log/opensm.log /var/log/opensm.log.1
systemctl start logrotate
has_log() { readlink "/proc/$(property weft MainPID)"/fd/* | grep -x /var/log/opensm.log; }
eventually 'the log is reopened after logrotate' has_log

weft partitions add 5 "$second" --name tenant -g "$first"
weft drain S0 -g "$first"
sort /var/lib/weft/guid2lid >/tmp/guid2lid
rm -r /var/cache/opensm
eventually 'commands find weft after the deletion' says master status -g "$first"
eventually 'and the instance' says standby status -g "$second"
eventually "OpenSM's keys are back" grep -q 5ec2e2 /var/cache/opensm/guid2mkey
eventually "and the instance's" grep -q 5ec2e2 "/var/cache/opensm/port-$second/guid2mkey"
eventually "and the socket's name there" weft status --socket "/var/cache/opensm/port-$second/weft-$second.sock"

# WatchdogSec is 60.
while [ "$(date +%s)" -lt $((ready + 65)) ]; do sleep 1; done
expect 'the processes, after longer than the watchdog waits' "$processes" "$(each MainPID)"
# shellcheck disable=SC2086 # one word for each process
kill -STOP $processes
# Only the stored keys let them in again.
rm -r /var/cache/opensm
sed -i 's/5ec2e2/5ec2e3/' /etc/opensm/opensm.conf
sleep 45
for unit in $units; do
	eventually "the watchdog ends $unit" logged "$unit" "Failed with result 'watchdog'"
	eventually 'it is started again' has "$unit" ActiveState '^active'
done
eventually 'weft is master again' says 'master, and the subnet is up' status -g "$first"
eventually 'with its partition' says tenant partitions -g "$first"
eventually 'and its drain' says S0 drain -g "$first"
sort /var/cache/opensm/guid2lid | cmp /tmp/guid2lid - || fail 'the LIDs have changed'
eventually 'it has changed the key' smpquery -C vhca1 -y 0x5ec2e3 nodeinfo "$(lid 2)"
eventually 'the cache answers' resolves

systemctl stop weft
expect 'how weft ended' success "$(property weft Result)"
eventually 'the instance takes over' says 'master, and the subnet is up' status

processes=$(each MainPID)
dpkg -i /job/weft.deb
expect 'the processes after an upgrade' "$processes" "$(each MainPID)"
dpkg -r weft
expect 'the units after a removal' 'inactive inactive inactive' "$(each ActiveState)"
expect 'links that enable them' '' "$(find /etc/systemd -name 'weft*')"
grep -q tenant /var/lib/weft/intent.json || fail 'the removal has taken the state'
