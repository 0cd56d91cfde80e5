#!/bin/sh
# Tells the service where this instance is, which formation it belongs to and what is wrong with it, and does as the reply says.
set -eu
# shellcheck source=lib.sh
. /opt/muster/lib

# expiry prints when the certificate ends, or 0 if there is none for this address. Without managed TLS it prints nothing.
expiry() {
	[ -n "${MUSTER_CERTIFICATE:-}" ] || return 0
	awk -v address="$address" 'NR == 1 && $2 == address { end = $3 } END { print end == "" ? 0 : end }' "$MUSTER_CERTIFICATE" 2>/dev/null || echo 0
}

# renew replaces certificate and key in one step.
renew() {
	save "$MUSTER_CERTIFICATE.new" "$(printf '%s\n' "$reply" | sed 1d)"
	if [ -e "$MUSTER_CERTIFICATE" ]; then
		chown --reference="$MUSTER_CERTIFICATE" "$MUSTER_CERTIFICATE.new"
		chmod --reference="$MUSTER_CERTIFICATE" "$MUSTER_CERTIFICATE.new"
	else
		chown "$MUSTER_DAEMON" "$MUSTER_CERTIFICATE.new" || true
	fi
	mv -f "$MUSTER_CERTIFICATE.new" "$MUSTER_CERTIFICATE"
	after_renewal
}

if [ ! -e "$state/ended" ]; then
	ensure_disk
	prefer_stable_addresses
	had_data=
	# shellcheck disable=SC2034 # rejoin reads it
	if has_own_data; then had_data=1; fi
	mark_started || true # a full disk is something to report
	# Left out, the address would default to the connection's source, which could look like a move.
	current_address || { echo "muster: no check-in: this instance has no address"; exit 0; }
	wrong=$(problem) || wrong=
	# That it grows is all that shows a learner to be receiving its snapshot.
	stored=${had_data:+$(du -skx "$MUSTER_DATA_DIR" 2>/dev/null | cut -f1)}
	ask checkin 0 "formation=$(recall formation)" "expires=$(expiry)" "seat=$(recall seat)" "index=$(recall index)" "identity=$(recall identity)" \
		${wrong:+"problem=$wrong"} ${stored:+"stored=$stored"}
	heed_end
	case $status:$reply in
	200:ok*"-----END PRIVATE KEY-----") renew ;;
	200:ok*) ;;
	200:removed:* | 200:moved:*) rejoin ;;
	*) echo "muster: check-in: $reason" ;;
	esac
fi
[ ! -e "$state/ended" ] || daemon stop
