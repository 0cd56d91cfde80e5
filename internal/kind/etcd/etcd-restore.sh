# The part of /opt/muster/lib with which the founder of a restored formation unpacks its snapshot.
# shellcheck disable=SC2154 # lib.sh sets the variables

# cannot_restore fails the guard, so the daemon does not start. The unit runs the guard again.
cannot_restore() {
	rm -rf "$work"
	complain "waiting to restore: $1"
	sleep 10
	exit 1
}

fetch_snapshot() { fetch "$1" "$(route_options snapshot && echo 'speed-time = "60"')"; }

# restore makes the data appear in one rename. The service has bumped the revision, which etcdctl 3.4 cannot.
restore() {
	work=$MUSTER_DATA_DIR/muster-restore
	tool=$(command -v etcdutl || command -v etcdctl) ||
		cannot_restore "neither etcdutl nor etcdctl is installed; put one in the image, or on this instance"
	rm -rf "$work"
	mkdir -p "$MUSTER_DATA_DIR"
	mkdir -m 700 "$work"
	say "fetching the snapshot"
	fetched=$(fetch_snapshot "$work/snapshot") || cannot_restore "the download failed: $(one_line "$fetched")"
	[ "$fetched" = 200 ] || cannot_restore "the service answers $fetched for the snapshot"
	[ "$(sha256sum <"$work/snapshot" | cut -c1-64)" = "$(field MUSTER_RESTORE)" ] || cannot_restore "the snapshot's SHA-256 is wrong"
	output=$(ETCDCTL_API=3 "$tool" snapshot restore "$work/snapshot" --data-dir "$work/data" --name "$(field ETCD_NAME)" \
		--initial-cluster "$(field ETCD_INITIAL_CLUSTER)" --initial-cluster-token "$(field ETCD_INITIAL_CLUSTER_TOKEN)" \
		--initial-advertise-peer-urls "$(field ETCD_INITIAL_ADVERTISE_PEER_URLS)" 2>&1) ||
		cannot_restore "${tool##*/} failed: $(one_line "$(printf '%s\n' "$output" | tail -n 1)")"
	[ -n "$(find "$work" -name '*.wal')" ] || cannot_restore "${tool##*/} wrote no raft log; install etcdutl"
	chown -R --reference="$MUSTER_DATA_DIR" "$work/data/member"
	sync -f "$work/data"
	set_aside
	mv "$work/data/member" "$MUSTER_DATA_DIR/member"
	sync "$MUSTER_DATA_DIR"
	rm -rf "$work"
	mark_started
	say "the snapshot is restored"
}
