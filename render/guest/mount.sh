# The part of /opt/muster/lib that tells a volume which is not mounted yet from one which is empty.
# shellcheck disable=SC2154 # lib.sh sets the variables

# mount_points reads the host's table, since a unit may have its own. An automount's placeholder holds no data.
mount_points() { awk '$3 != "autofs" { print $2 }' /proc/1/mounts; }

# declared_mounts prints the mount points that the machine is set up to have.
declared_mounts() {
	{
		awk '$1 !~ /^#/ && $2 ~ /^\// { print $2 }' /etc/fstab || true
		sed -n 's/^Where *= *//p' /etc/systemd/system/*.mount /run/systemd/system/*.mount || true
	} 2>/dev/null | while read -r point; do readlink -m "$point"; done
}

# above FOLDER keeps those of the mount points on its input that hold the folder, but for the root.
above() { awk -v folder="$(readlink -m "$1")/" '$0 != "" && index(folder, $0 "/") == 1'; }

mount_of() { mount_points | above "$1" | awk 'BEGIN { last = "/" } length > length(last) { last = $0 } END { print last }'; }

# volume_is_mounted fails, and sets missing to the reason, while data_dir may yet be covered by a mount.
# shellcheck disable=SC2034 # the guard reads missing
volume_is_mounted() {
	[ -e "$MUSTER_DATA_DIR/." ] || true # sets off an automount
	for point in $(declared_mounts | above "$MUSTER_DATA_DIR"); do
		missing="$point is not mounted; mount it, or take it out of /etc/fstab or remove its mount unit"
		mount_points | grep -Fqx "$point" || return 1
	done
	point=$(recall mount)
	if [ -n "$point" ]; then
		missing="$point is not mounted, and held this member's data; mount that volume, or an empty one if it is lost"
		[ "$point" = / ] || mount_points | grep -Fqx "$point" && return
	elif [ -n "${MUSTER_PERSISTENT_DATA:-}" ]; then
		missing="the spec has persistent_data, and $MUSTER_DATA_DIR is on no volume of its own; mount one within 5 minutes"
		# Nothing shows that a volume is to come, and a machine that has none must still start.
		[ "${waited:-0}" -lt 300 ] || save "$state/mount" /
		point=$(mount_of "$MUSTER_DATA_DIR")
		[ "$point" != / ] && [ "$point" != "$(mount_of "$state")" ] && return
	else
		return 0
	fi
	missing="$missing. To do without a volume: echo / >$state/mount"
	return 1
}

# note_mount remembers where the data is, since a script that mounts it leaves no other trace.
note_mount() {
	point=$(mount_of "$MUSTER_DATA_DIR")
	[ "$point" = "$(recall mount)" ] || save "$state/mount" "$point"
}
