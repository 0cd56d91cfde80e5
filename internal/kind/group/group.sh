# The part of /opt/muster/lib for a member of a group, which has no daemon and no data.
# shellcheck disable=SC2154 # lib.sh sets the variables

has_data() { false; }

daemon_version() { :; }

is_whole() { printf '%s\n' "$reply" | tail -n 1 | grep -Eqx 'MUSTER_STATE=(new|existing)'; }

take_answer() {
	set_hostname "$(field MUSTER_NAME)"
	save "$state/seat" "$(field MUSTER_NAME)"
	save "$state/index" "$(field MUSTER_INDEX)"
	# The formation may have ended while it waited to rejoin.
	[ -z "$(field MUSTER_CLUSTER_TOKEN)" ] || save "$state/formation" "$(field MUSTER_CLUSTER_TOKEN)"
	say "seated as $(field MUSTER_NAME)"
}

rejoin() {
	say "${reason#200 }"
	save "$state/disk" "$(random)"
	admitted=
	until [ -n "$admitted" ] || [ -e "$state/ended" ]; do ask_start; done
}
