#!/bin/sh
# Carries out the order that its argument names, for the check-in. Each may be run again from the start, after a crash at any point.
# Its last line is the result. With status 75 there is none yet, and the order is delivered again.
set -eu
# shellcheck source=lib.sh
. /opt/muster/lib
# shellcheck source=/dev/null
. /opt/muster/salvage

# Both mirror the root. They are not in /var, which may allow no programs to run.
staged=/opt/muster/staged
undo=/opt/muster/undo

fail() { printf '%s\n' "$1" && exit 1; }

later() { say "the order waits: $1" && exit 75; }

files_in() { (cd "$1" && find . -type f | cut -c2-); }

# copy FROM TO makes the file appear in one step, with its owner and its mode.
copy() {
	mkdir -p "${2%/*}"
	cp -p "$1" "$2.new"
	sync "$2.new"
	mv -f "$2.new" "$2"
}

put_in_place() {
	files_in "$1" | while read -r path; do copy "$1$path" "$path"; done
	sync
	systemctl daemon-reload
}

# stop_daemon has the daemon started again however this script ends.
stop_daemon() {
	trap 'daemon start --no-block' EXIT
	daemon stop
	# Or the check-in would report the earlier failures as the next start's.
	daemon reset-failed 2>/dev/null || true
	rm -f "$obstacle"
}

order_stage() {
	rm -rf "$staged" "$undo"
	mkdir -m 700 "$staged"
	ask order 0
	[ "$status" != 409 ] || fail "${reason#409 }"
	is_list || later "$reason"
	write_list "$staged"
	# The way to the service stays the one that is known to work.
	own='^MUSTER_(BOOT_URL|HOST|CA|KEEP_HOSTNAME)='
	save "$staged/etc/muster/boot.env" "$(grep -E "$own" /etc/muster/boot.env; grep -Ev "$own" "$staged/etc/muster/boot.env")"
	sh /opt/muster/install "$staged"
	PATH=$staged$programs:$PATH
	version=$(daemon_version)
	[ -n "$version" ] || [ ! -e "$staged$programs" ] || fail "the new $MUSTER_DAEMON does not run on this machine"
	echo "$version"
}

order_update() {
	if [ ! -d "$undo" ]; then
		rm -rf "$undo.new"
		mkdir -m 700 "$undo.new" "$undo.new/files"
		: >"$undo.new/added"
		files_in "$staged" | while read -r path; do
			if [ -e "$path" ]; then copy "$path" "$undo.new/files$path"; else printf '%s\n' "$path" >>"$undo.new/added"; fi
		done
		sync
		mv "$undo.new" "$undo"
	fi
	say "restarting with the new spec"
	stop_daemon
	put_in_place "$staged"
}

order_revert() {
	[ -d "$undo" ] || return 0
	say "restarting as it was before the update"
	stop_daemon
	while read -r path; do rm -f "$path"; done <"$undo/added"
	put_in_place "$undo/files"
}

order_restart() {
	say "restarting, to load the cluster's CA"
	stop_daemon
}

# shellcheck disable=SC2154 # volume_is_mounted sets it
order_rebuild() {
	volume_is_mounted || fail "$missing"
	stop_daemon
	set_aside
}

# run_until PID TEXT [SIGNAL] ends the process once ./log holds the text, and fails if it ends first. A long log takes minutes to apply.
run_until() {
	for _ in $(seq 600); do
		if grep -q "$2" log || ! kill -0 "$1" 2>/dev/null; then break; fi
		sleep 1
	done
	kill -s "${3:-TERM}" "$1" 2>/dev/null || true
	wait "$1" 2>/dev/null || true
	grep -q "$2" log
}

# order_salvage leaves the data as it is. The guard keeps the daemon stopped until a check-in lifts the hold.
order_salvage() {
	has_own_data || fail "it has no data in $MUSTER_DATA_DIR"
	may_salvage
	save "$state/held" 1
	stop_daemon
	say "copying the data for a recovery"
	work=$MUSTER_DATA_DIR/muster-salvage
	rm -rf "$work"
	mkdir -m 700 "$work"
	trap 'rm -rf "$work"; daemon start --no-block' EXIT
	cd "$work"
	make_snapshot
	cd /
	status=$(fetch "$work/reply" "$(route_options "salvage?id=$MUSTER_INSTANCE_ID&disk=$(recall disk)&address=$address" | grep -v ^data-)
upload-file = \"$work/snapshot\"
speed-time = \"600\"") || later "$(one_line "$status")"
	case $status in
	200) ;;
	422) say "the recovery does without this member's data: $(one_line "$(cat "$work/reply")")" ;;
	000 | 503) later "the service answers $status" ;;
	*) fail "the service answers $status: $(one_line "$(cat "$work/reply")")" ;;
	esac
}

current_address || later "this instance has no address"
"order_$1"
