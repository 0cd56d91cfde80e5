#!/bin/sh
# Installs the daemon's programs from the spec's release archive, once. It tries until it succeeds.
# `install ROOT` stages those of the update that lies in that folder, and tries only once.
set -eu
# shellcheck source=lib.sh
. /opt/muster/lib

into=${1:-}
if [ -n "$into" ]; then
	MUSTER_INSTALL_URL=
	# shellcheck source=/dev/null
	. "$into/etc/muster/boot.env"
	complain() { echo "$1" | sed 's/^waiting to/cannot/' && exit 1; }
fi
[ -n "$MUSTER_INSTALL_URL" ] && [ "$(recall installed)" != "$MUSTER_INSTALL_SHA256" ] || exit 0
programs=$into$programs
work=$state/install
rm -rf "$work"
mkdir -p "$work/files" "$programs" "$into$state"

pause=1
while :; do
	if ! status=$(fetch "$work/archive" "url = \"$MUSTER_INSTALL_URL\"
location
speed-time = 60"); then
		reason=$(one_line "$status")
	elif [ "$status" != 200 ]; then
		reason="install.url answers $status"
	else
		sum=$(sha256sum <"$work/archive" | cut -c1-64)
		[ "$sum" != "$MUSTER_INSTALL_SHA256" ] || break
		reason="the archive's SHA-256 is $sum, which is not install.sha256"
	fi
	complain "waiting to install $MUSTER_DAEMON: $reason"
	sleep "$pause"
	[ "$pause" -ge 32 ] || pause=$((pause * 2))
done

unfit() {
	complain "cannot install $MUSTER_DAEMON: $1"
	# The unit starts again at once, and would fetch the same archive.
	sleep 300
	exit 1
}

if [ "$(od -An -N2 -tx1 "$work/archive" | tr -d ' ')" != 504b ]; then
	tar -xof "$work/archive" -C "$work/files" || unfit "tar cannot unpack the archive"
elif command -v unzip >/dev/null; then
	unzip -q "$work/archive" -d "$work/files" || unfit "unzip cannot unpack the archive"
else
	python3 -m zipfile -e "$work/archive" "$work/files" || unfit "there is no unzip, and Python cannot unpack the archive"
fi
for program in $MUSTER_PROGRAMS; do
	found=$(find "$work/files" -type f -name "$program" | sed -n 1p)
	if [ -n "$found" ]; then
		install -m 755 "$found" "$programs/$program"
		sync "$programs/$program" "$programs"
	elif [ "$program" = "$MUSTER_DAEMON" ]; then
		unfit "the archive holds no file named $program"
	fi
done
rm -rf "$work"
save "$into$state/installed" "$MUSTER_INSTALL_SHA256"
