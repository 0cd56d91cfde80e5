#!/bin/sh
# Runs as root before every start of the daemon, and returns once it may start.
# `guard mark [SECONDS]` only notes that the data folder holds data, and waits that long for a daemon to write some.
# `guard fallback` comes from muster's drop-in, and is the guard of a unit that has not run one itself.
set -eu
# shellcheck source=lib.sh
. /opt/muster/lib

own_unit() { sed -n 's|.*/\([^/]*\.service\).*|\1|p' /proc/self/cgroup | tail -n 1; }

# holds_up_boot reports whether multi-user.target, and so cloud-init's scripts, would get ahead by a restart of this unit.
holds_up_boot() {
	! systemctl --quiet is-active multi-user.target && systemctl show --property Restart "$(own_unit)" | grep -Eq '=(always|on-failure)$'
}

# is_given_up asks whether the cluster has gone on without this member. With others like it, it could serve the old data.
# The service is not in the data path, so any other answer, or none, lets the daemon start.
is_given_up() {
	current_address || return 1
	answer_within=3
	ask facts 0
	answer_within=
	case $status:$reply in 410:past:*) heed_end ;; *) return 1 ;; esac
}

patience=${2:-0}
while [ "$patience" -gt 0 ] && ! has_data; do
	sleep 1
	patience=$((patience - 1))
done
mark_started
[ "${1:-}" != mark ] || exit 0

own_settings=
if [ "${1:-}" = fallback ]; then
	[ "$(cat /run/muster/guarded 2>/dev/null)" != "${INVOCATION_ID:-none}" ] || exit 0
	# Such a unit has its own program and user too, as under `service: guard`.
	systemctl show --property ExecStart,EnvironmentFiles "$(own_unit)" | grep -q "/etc/muster/$MUSTER_DAEMON\.[ej]" ||
		own_settings=1 MUSTER_SERVICE=guard
fi

# An answer is good for one start.
rm -f "/run/muster/$MUSTER_DAEMON.env"
ensure_disk
prefer_stable_addresses

# A user's unit may have any name, and the check-in must be able to stop it.
if [ "$MUSTER_SERVICE" = guard ] && [ -n "${INVOCATION_ID:-}" ]; then
	unit=$(own_unit)
	[ "$unit" = "$(recall unit)" ] || save "$state/unit" "$unit"
fi

# Installing here, and not from cloud-init, outlasts a reboot in the middle.
[ -z "${MUSTER_INSTALL_URL:-}" ] || [ -e "$state/ended" ] || sh /opt/muster/install

admitted='' missing='' waited=0
while [ -z "$admitted" ]; do
	if [ -e "$state/ended" ]; then
		say "$(recall ended)"
		daemon stop --no-block
		exit 1
	elif [ -e "$state/held" ]; then
		say "waiting to start: muster is recovering the cluster"
		: >"$obstacle"
		sleep 1
	elif ! volume_is_mounted; then
		# To ask now would report the data as lost, and have the member removed.
		say "waiting to start: $missing"
		sleep 1
		waited=$((waited + 1))
		# A volume that is a few seconds late is no fault.
		[ "$waited" -lt 10 ] || complain "waiting to start: $missing"
		if [ "$waited" = 10 ] && holds_up_boot; then
			say "letting the boot go on, in case a later step mounts the volume"
			exit 1
		fi
	elif [ -e "$state/cloned" ]; then
		say "this disk was cloned from a member's, so it joins as a newcomer"
		set_aside
		rm "$state/cloned"
		sync "$state"
	elif has_foreign_data; then
		# The daemon would bring up the cluster that the data came from. It may be somebody's only copy, so it stays.
		complain "waiting to start: $MUSTER_DATA_DIR holds data that this instance did not write; move its contents away, and make the image without them"
		sleep 3
	elif has_data; then
		mark_started
		is_given_up || break
	elif [ -n "$own_settings" ] && [ ! -e "$state/started" ] && [ "$(recall admitted)" = "$(recall disk)" ]; then
		# Its data may be in another folder, and to ask again would have a sound member removed.
		say "starting unchecked: this unit has never kept data in $MUSTER_DATA_DIR; set data_dir in the spec to its folder"
		break
	elif [ "$MUSTER_SERVICE" = builtin ] && ! command -v "$MUSTER_DAEMON" >/dev/null; then
		# Once admitted, it would hold up every other newcomer.
		complain "waiting to start: $MUSTER_DAEMON is not installed; put it in the image, or set install in the spec"
		sleep 3
	else
		# What outlives a lost raft log belongs to the old member.
		[ ! -e "$state/started" ] || set_aside
		ask_start
	fi
done
rm -f "$obstacle"

if [ "$MUSTER_SERVICE" = builtin ]; then
	mkdir -p "$MUSTER_DATA_DIR"
	chmod 700 "$MUSTER_DATA_DIR"
	# A kept volume may come from an image that numbered its users otherwise.
	chown -RH "$MUSTER_DAEMON:" "$MUSTER_DATA_DIR"
fi
[ -z "$own_settings" ] || save "$state/admitted" "$(recall disk)"
before_start
# The daemon reads its CA only now.
[ ! -e "${MUSTER_CERTIFICATE:-}" ] || sed -n 1p "$MUSTER_CERTIFICATE" >/run/muster/loaded
printf '%s\n' "${INVOCATION_ID:-}" >/run/muster/guarded
