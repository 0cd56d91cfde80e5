# The part of /opt/muster/order that makes a snapshot of a stopped member's data.
# shellcheck disable=SC2154 # lib.sh sets the variables

may_salvage() {
	command -v etcdutl >/dev/null || command -v etcdctl >/dev/null || fail "neither etcdutl nor etcdctl is installed, and the recovery needs one; Debian has them in etcd-client"
}

# make_snapshot writes ./snapshot. After a power cut the last writes are only in the WAL, so etcd runs once on a copy to apply them.
# It listens only on sockets in this folder. If it does not start, as with a damaged WAL, the database is sent as it was.
make_snapshot() {
	cp -R "$MUSTER_DATA_DIR/member" .
	ETCD_QUOTA_BACKEND_BYTES=$((1 << 40)) etcd --data-dir . --force-new-cluster \
		--listen-client-urls unix://localhost:1 --advertise-client-urls unix://localhost:1 --listen-peer-urls unix://localhost:2 >log 2>&1 &
	if run_until $! 'ready to serve client requests'; then
		mv member/snap/db snapshot
	else
		say "etcd does not start on a copy of its data, so the database is sent without what only the WAL holds"
		cp "$MUSTER_DATA_DIR/member/snap/db" snapshot
	fi
}
