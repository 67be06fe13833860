#!/bin/sh
# weft acm with its three kinds of client, beside stock ibacm, and as a daemon.
# shellcheck disable=SC2154 # tenant.sh sets them

start_manager weft run -P /tmp/partitions.conf
add_interfaces
ip neighbour flush all
start_cache

ask_every_way() {
	for request in '-f i -d 10.0.16.3' '-f i -s 10.0.16.2 -d 10.0.16.3' '-f n -s one -d two' \
		"-f l -s $(lid 1) -d $(lid 2)" "-f g -s $own_gid -d $peer_gid" "$@"; do
		# shellcheck disable=SC2086 # one word for each flag
		verifies $request >&2 || fail "ib_acme $request" >&2
		cat /tmp/path
	done
}
set -- '-f i -d fd00::3' '-f i -s fd00::2 -d fd00::3'
ask_every_way "$@" >/tmp/weft.paths
passed 'a limited member resolves addresses, a name, a LID and a GID'
count
expect 'errors, misses and addresses asked for on the link' '0 0 2' "$errors $no_data $address_queries"
ib_acme -v -f n -s two -d one | grep -q 'SA verification: success' || fail 'the full member does not resolve the limited one'
refused 'an address that nobody has' 'No data available' ib_acme -f i -d 10.0.16.77
# It gives no reason.
expect 'the status of ibacm beside weft acm' 255 "$(timeout 20 ibacm -P -O /tmp/options || echo $?)"

is_listening() { rdma resource show cm_id | grep -q LISTEN || on 2 rdma resource show cm_id | grep -q LISTEN; }
connect() {
	on 2 timeout 20 udaddy >/tmp/server 2>&1 &
	server=$!
	eventually 'udaddy listens' is_listening >/dev/null
	timeout 20 udaddy -s 10.0.16.3 >/tmp/client 2>&1 || fail "udaddy's client: $(cat /tmp/client)"
	wait "$server" || fail "udaddy's server: $(cat /tmp/server)"
	grep -q 'data transfers complete' /tmp/client || fail "udaddy's client: $(cat /tmp/client)"
}

# The kernel asks by GID, so only librdmacm can have looked an address up.
before=$address_hits
connect
count
[ "$address_hits" -gt "$before" ] || fail "librdmacm did not ask: $(cat /tmp/counters)"
expect 'errors after udaddy has connected through librdmacm' 0 "$errors"

# librdmacm's second request has no P_Key, and now the default partition has a path too.
sed -i 's/ALL=limited/ALL=full/' /tmp/partitions.conf
and_settle kill -HUP "$manager"
has_endpoint() { ib_acme -e | grep -q "$1"; }
eventually 'the host is a full member of the default partition' has_endpoint '0xffff,2,'
eventually 'a ping after that' ping -c 1 -W 1 10.0.16.3
connect
expect 'paths asked for in the default partition' 0 "$(ib_acme -P 2 | sed -n 2p | cut -d , -f 3)"
sed -i 's/ALL=full/ALL=limited/' /tmp/partitions.conf
and_settle kill -HUP "$manager"
eventually 'a ping as a limited member again' ping -c 1 -W 1 10.0.16.3

stop_cache
start_cache 'acme_plus_kernel_only yes'
connect
connect
connect
count
expect "the RDMA CM's errors, misses, addresses, resolves and SA queries" '0 0 0 3 1' "$errors $no_data $address_hits $resolved $sa_queries"

# IPoIB forgets its paths when the interface goes down.
ping_afresh() {
	ip link set ib1.82b4 down
	ip link set ib1.82b4 up
	eventually 'a ping by a new path' ping -c 1 -W 1 10.0.16.3
}
for _ in 1 2 3; do ping_afresh; done
count
expect "with IPoIB's, the errors, misses, resolves and SA queries" '0 0 6 2' "$errors $no_data $resolved $sa_queries"

# The SA knows no such port. The kernel waits 2 s for a listener that is silent.
ip neighbour add 10.0.16.9 dev ib1.82b4 lladdr 00:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:77:77
fails_at_once() {
	start=$(hundredths)
	timeout 20 udaddy -s 10.0.16.9 2>&1 | grep ROUTE_ERROR && [ $(($(hundredths) - start)) -lt 200 ]
}
eventually 'a declined query does not stall' fails_at_once
count
expect 'errors, and whether it counts as a miss' '0 1' "$errors $((no_data > 0))"
kill -STOP "$cache"
refused 'an unanswered one does' ROUTE_ERROR fails_at_once
kill -CONT "$cache"
stop_cache

# It can answer nothing, so it must not listen.
echo 'nobody:x:65534:65534::/tmp:/bin/sh' >>/etc/passwd
mkdir -m 777 /tmp/nobody
su nobody -c 'exec /usr/local/bin/weft acm --socket /tmp/nobody/socket' 2>/tmp/cache.log &
cache=$!
eventually 'a user is told what it lacks' grep -q CAP_NET_ADMIN /tmp/cache.log
eventually 'and does not stall the kernel' fails_at_once
stop_cache

ip address add fd00::2/64 dev ib1.82b4 nodad
start_ibacm
ask_every_way "$@" >/tmp/ibacm.paths
diff /tmp/ibacm.paths /tmp/weft.paths || fail "ib_acme's output differs"
passed "ib_acme prints the same $(wc -l </tmp/weft.paths) lines with stock ibacm"
refused 'weft acm beside ibacm' 'ibacm or another weft acm is running' weft acm
refused 'the same with -D' 'ibacm or another weft acm is running' weft acm -D
stop_ibacm

is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }
echo 'server_mode loop' >/tmp/options
weft acm -D -O /tmp/options
# shellcheck disable=SC2034 # count reads it
service=127.0.0.1
resolves -S 127.0.0.1 -f i -d 10.0.16.3 || fail 'it does not serve TCP once -D has returned'
expect 'what listens on TCP' 127.0.0.1:6125 "$(netstat -ltn | awk '$6 == "LISTEN" { print $4 }')"
grep -q 'msg=listening' /var/log/ibacm.log || fail 'there is no log'
count
before=$address_hits
connect
count
[ "$address_hits" -gt "$before" ] || fail "librdmacm did not ask by TCP: $(cat /tmp/counters)"
cache=$(cat /run/ibacm.pid)
kill "$cache"
eventually 'the daemon ends' is_gone "$cache"
expect 'port files that are left' '' "$(find /run -name '*.port')"

unset service
rm -f /run/ibacm-unix.sock
activate weft acm --systemd >/tmp/activation 2>/tmp/cache.log &
activator=$!
eventually 'the sockets are held' grep -q listening /tmp/activation
resolves -f i -d 10.0.16.3 || fail 'the client that started it got no answer'
eventually 'it says that it is ready' grep -q READY=1 /tmp/activation
count
before=$resolved
ping_afresh
count
expect "errors, and the kernel's queries on the socket that was passed" "0 $((before + 1))" "$errors $resolved"
kill "$(cat /run/ibacm.pid)"
wait "$activator" || fail "it ended badly: $(cat /tmp/cache.log)"
[ -S /run/ibacm-unix.sock ] || fail "it has removed systemd's socket"
expect_quiet_log
