# The part of /opt/muster/lib that knows Consul. The answer of /start has one line for each of its entries.
# shellcheck disable=SC2154 # lib.sh sets the variables

has_data() {
	for log in "$MUSTER_DATA_DIR"/raft/raft.db "$MUSTER_DATA_DIR"/raft/wal/*.wal; do
		[ ! -e "$log" ] || return 0
	done
	return 1
}

# Consul prefers a keyring in its data folder, such as a client agent leaves, to the key in its settings.
has_leftovers() { [ -e "$MUSTER_DATA_DIR/serf/local.keyring" ]; }

# own_problem looks in the log, since Consul repeats this refusal for a minute before it exits.
own_problem() {
	journalctl "_SYSTEMD_INVOCATION_ID=$(property InvocationID)" --lines 5 --output cat | grep -q 'refusing to rejoin' || return 0
	echo "Consul refuses to start, as this server was off for longer than server_rejoin_age_max. If the cluster has quorum," \
		"replace the instance; if not, delete $MUSTER_DATA_DIR/server_metadata.json and keep the rest"
}

own_secrets() { grep -Eo '"(encrypt|master)": ?"[^"]*' /etc/muster/consul.json 2>/dev/null | sed 's/.*"//'; }

daemon_version() {
	consul version 2>/dev/null | sed -n '1s/^Consul v\{0,1\}\([0-9][0-9]*\.[0-9][0-9]*\.[0-9][0-9]*\).*/\1/p'
}

expected() { printf '%s\n' "$reply" | sed -n 's/^  "bootstrap_expect": \([0-9][0-9]*\),$/\1/p'; }

meta() { printf '%s\n' "$reply" | sed -n 's/^  "node_meta": .*[{,]"muster-'"$1"'":"\([A-Za-z0-9._-]*\)".*/\1/p'; }

is_whole() {
	[ "$(printf '%s\n' "$reply" | tail -n 1)" = "}" ] && [ -n "$(meta formation)" ] && { [ "$started" = 0 ] || [ -z "$(expected)" ]; }
}

# take_answer keeps bootstrap_expect in /run only, so that no later start can found a cluster with it.
# The data folder stays the one that this instance watches, even if the spec has changed since.
take_answer() {
	save /etc/muster/consul.json "$(printf '%s\n' "$reply" |
		sed -e '/^  "bootstrap_expect":/d' -e "s|^  \"data_dir\": .*|  \"data_dir\": \"$MUSTER_DATA_DIR\",|")"
	save "$state/formation" "$(meta formation)"
	save "$state/seat" "$(meta seat)"
	set_hostname "$(meta seat)"
	if [ -n "$(expected)" ]; then
		save /run/muster/consul.env "MUSTER_FOUNDING=-bootstrap-expect=$(expected)"
		say "starting as $(meta seat), state new"
	else
		say "starting as $(meta seat), state existing"
	fi
}

# close_grpc keeps Consul 1.14 and later from opening 8503, which asks for no client certificate. Older ones refuse the entry,
# and the program may be changed in place, so each start decides anew. Consul reads this file first, so any other overrides it.
close_grpc() {
	case $(daemon_version) in
	'' | 0.* | 1.?.* | 1.1[0-3].*) rm -f "$1" ;;
	*)
		# Only once, so that a full disk does not stop a later start.
		[ -e "$1" ] || save "$1" '{"ports": {"grpc_tls": -1}}'
		chmod 644 "$1"
		;;
	esac
}

before_start() {
	mkdir -p /etc/muster/consul.d
	close_grpc /etc/muster/consul.d/00-muster.json
	# Consul reads its settings itself, and they hold the gossip key.
	if id consul >/dev/null 2>&1; then chown --from=root consul /etc/muster/consul.json; fi
}

# Consul reads its certificate only when it starts or reloads.
after_renewal() {
	daemon --no-block reload 2>/dev/null || true # it may not be running
}

# set_aside renames inside data_dir, which may be a mount point. The raft log goes last.
set_aside() {
	[ -e "$MUSTER_DATA_DIR/raft" ] || [ -e "$MUSTER_DATA_DIR/serf" ] || return 0
	aside=$MUSTER_DATA_DIR/member.$(date -u +%Y%m%dT%H%M%SZ).$$
	mkdir -p "$aside"
	for name in serf node-id server_metadata.json raft; do
		[ ! -e "$MUSTER_DATA_DIR/$name" ] || mv "$MUSTER_DATA_DIR/$name" "$aside"
	done
	sync "$aside" "$MUSTER_DATA_DIR"
	say "the old data is kept in $aside"
}
