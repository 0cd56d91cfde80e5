# The part of /opt/muster/lib that knows etcd.
# shellcheck disable=SC2154 # lib.sh sets the variables

# Only a raft log is data: a failed join leaves member/snap/db behind.
has_data() {
	for log in "$MUSTER_DATA_DIR"/member/wal/*.wal; do
		[ ! -e "$log" ] || return 0
	done
	return 1
}

has_leftovers() { [ -e "$MUSTER_DATA_DIR/member/snap/db" ]; }

daemon_version() {
	etcd --version 2>/dev/null | sed -n 's/^etcd Version: //p' | grep -Ex 'v?[0-9]+\.[0-9]+(\.[0-9]+)?([-+][A-Za-z0-9_.+-]*)?' || true
}

is_whole() {
	case $started:$(printf '%s\n' "$reply" | sed -n '$s/^ETCD_INITIAL_CLUSTER_STATE=//p') in
	0:new | ?:existing) ;;
	*) return 1 ;;
	esac
}

# take_answer keeps the peer list and the state in /run only, so that no later start can found a cluster with them.
# The data folder stays the one that this instance watches, even if the spec has changed since.
take_answer() {
	answer=$(printf '%s\n' "$reply" | sed "/^MUSTER_RESTORE=/d; s|^ETCD_DATA_DIR=.*|ETCD_DATA_DIR=$MUSTER_DATA_DIR|")
	save /etc/muster/etcd.env "$(printf '%s\n' "$answer" | sed '/^ETCD_INITIAL_CLUSTER/d')
ETCD_INITIAL_CLUSTER_STATE=existing"
	save "$state/formation" "$(field ETCD_INITIAL_CLUSTER_TOKEN)"
	save "$state/seat" "$(field ETCD_NAME)"
	set_hostname "$(field ETCD_NAME)"
	[ -z "$(field MUSTER_RESTORE)" ] || restore
	save /run/muster/etcd.env "$answer"
	say "starting as $(field ETCD_NAME), state $(field ETCD_INITIAL_CLUSTER_STATE)"
}

# set_aside renames inside data_dir, which may be a mount point.
set_aside() {
	[ -e "$MUSTER_DATA_DIR/member" ] || return 0
	aside=$MUSTER_DATA_DIR/member.$(date -u +%Y%m%dT%H%M%SZ).$$
	mv "$MUSTER_DATA_DIR/member" "$aside"
	sync "$MUSTER_DATA_DIR"
	say "the old data is kept in $aside"
}
