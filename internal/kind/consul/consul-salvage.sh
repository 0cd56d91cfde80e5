# The part of /opt/muster/order that makes a snapshot of a stopped server's data.
# shellcheck disable=SC2154 # lib.sh sets the variables

may_salvage() { :; }

# make_snapshot writes ./snapshot. Given a peers.json, Consul applies its whole log and saves the result, which it does here on a copy.
# The one peer in that file is not this server, so it never leads. It knows no other address, and listens only on loopback.
make_snapshot() {
	cp -R "$MUSTER_DATA_DIR/raft" .
	port=$((20000 + $$ % 5000 * 2))
	echo '[{"id": "00000000-0000-0000-0000-000000000001", "address": "127.0.0.1:1"}]' >raft/peers.json
	touch raft/peers.info
	set -- -hcl "ports { server = $port, serf_lan = $((port + 1)), serf_wan = -1, http = -1, dns = -1 }" -hcl 'disable_update_check = true'
	[ -e raft/raft.db ] || set -- "$@" -hcl 'raft_logstore { backend = "wal" }'
	close_grpc "$PWD/grpc.json"
	[ ! -e grpc.json ] || set -- "$@" -config-file grpc.json
	consul agent -server -node salvage -bind 127.0.0.1 -data-dir . "$@" >log 2>&1 &
	# The snapshot is on disk by then, and Consul may swallow a SIGTERM that comes while it starts.
	run_until $! 'deleted peers.json' KILL || say "Consul does not start on a copy of its data, so its last snapshot is sent without the log"
	# Their names are term-index-time. With none, the service finds the file damaged.
	newest=$(find raft/snapshots -name state.bin 2>/dev/null | cut -d/ -f3 | sort -t- -n -k1,1 -k2,2 -k3,3 | tail -n 1)
	: >snapshot
	# Consul refuses an archive with padding after its end, which tar adds unless its records are of one block.
	[ -z "$newest" ] || (cd "raft/snapshots/$newest" && sha256sum meta.json state.bin >SHA256SUMS && tar -cz -b 1 meta.json state.bin SHA256SUMS) >snapshot
}
