#!/bin/sh
# Ends the first boot: lifts the hold on the daemon's unit, now that it cannot be the distribution's, and starts it.
set -eu
# shellcheck source=lib.sh
. /opt/muster/lib

# must COMMAND... reports a failure, since nothing runs this script again.
must() {
	output=$("$@" 2>&1) && return
	complain "setup failed at $1: $(one_line "$output"); mend that, and run /opt/muster/setup"
	exit 1
}

unit=$MUSTER_DAEMON.service
if [ "$MUSTER_SERVICE" = builtin ] && ! id "$MUSTER_DAEMON" >/dev/null 2>&1; then
	must useradd --system --user-group --no-create-home --home-dir "$MUSTER_DATA_DIR" --shell /bin/false "$MUSTER_DAEMON"
fi

if [ -n "${MUSTER_CERTIFICATE:-}" ] && id "$MUSTER_DAEMON" >/dev/null 2>&1; then
	# Unless a template has given it to the user of its own unit.
	must chown --from=root "$MUSTER_DAEMON" "$MUSTER_CERTIFICATE"
fi

if [ -f "/etc/systemd/system/$unit" ]; then
	# Not enable: the image's links may point at the distribution's file.
	must systemctl --quiet reenable "$unit"
else
	must systemctl --quiet mask "$unit"
fi

# cloud-init syncs nothing, and would not write these files again after a power cut.
sync -f /etc/muster /opt/muster
save "$state/released" 1
rm -f "$obstacle"
# The guard may wait for a long time, and the rest of the boot must not.
[ ! -f "/etc/systemd/system/$unit" ] || systemctl start --no-block "$unit"
