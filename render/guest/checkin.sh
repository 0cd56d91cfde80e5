#!/bin/sh
# Tells the service where this instance is, which formation it belongs to and what is wrong with it, and does as the reply says.
set -eu
# shellcheck source=lib.sh
. /opt/muster/lib

# read_certificate sets expires, which is 0 if there is none for this address, and issued. Without managed TLS both are empty.
read_certificate() {
	expires='' issued=''
	[ -n "${MUSTER_CERTIFICATE:-}" ] || return 0
	{ read -r _ owner expires issued <"$MUSTER_CERTIFICATE"; } 2>/dev/null && [ "$owner" = "$address" ] || expires=0 issued=''
}

# renew writes the CA first, since the certificate's first line says that both are there. Certificate and key are one file.
renew() {
	if [ -n "$(field ca)" ]; then
		field ca | base64 -d >"${MUSTER_CERTIFICATE%/*}/ca.pem.new"
		replace "${MUSTER_CERTIFICATE%/*}/ca.pem"
	fi
	save "$MUSTER_CERTIFICATE.new" "$(printf '%s\n' "$reply" | sed -n '/^# /,$p')"
	[ -e "$MUSTER_CERTIFICATE" ] || chown "$MUSTER_DAEMON" "$MUSTER_CERTIFICATE.new" || true
	replace "$MUSTER_CERTIFICATE"
	after_renewal
}

# refresh notes the files' stamp last, so that after a crash the hooks run again. A hook that hung would stop the check-ins.
refresh() {
	ask files 0
	is_list || { echo "muster: check-in: $reason" && return; }
	write_list ''
	for hook in /etc/muster/changed.d/*; do
		[ ! -x "$hook" ] || timeout 20 "$hook" </dev/null || say "the hook $hook failed"
	done
	save "$state/files" "${reply##*#end }"
}

# obey ID KIND keeps the result, which every later check-in repeats. An order that has one is not carried out again.
obey() {
	case $(recall result) in "$1 "*) return ;; esac
	output=$(sh /opt/muster/order "$2" 2>&1) && outcome=ok || outcome=$?
	printf '%s\n' "$output"
	[ "$outcome" != 75 ] || return 0
	[ "$outcome" = ok ] || outcome=failed
	save "$state/result" "$1 $outcome $(printf '%s\n' "$output" | tail -n 1 | sed 's/^muster: //' | for_report)"
}

follow() {
	[ "$reply" != ok ] || [ -e "$state/held" ] || return 0
	case $reply in *"-----END PRIVATE KEY-----") renew ;; esac
	[ -n "$(field held)" ] || rm -f "$state/held"
	order=$(field order) soon=$(field soon)
	[ -z "$(field files)" ] || refresh
	[ -z "$order" ] || obey "${order% *}" "${order#* }"
	# The next run reads the scripts afresh, which an update may have replaced.
	[ -z "$soon" ] || { sleep 2 && exec sh /opt/muster/checkin; }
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
	read_certificate
	orders='' loaded=''
	[ ! -e /opt/muster/order ] || orders=stage,update,revert,restart,rebuild,salvage
	[ ! -e /run/muster/loaded ] || read -r _ _ _ loaded </run/muster/loaded || true
	ask checkin 0 "formation=$(recall formation)" "expires=$expires" "seat=$(recall seat)" "index=$(recall index)" "identity=$(recall identity)" \
		"files=$(recall files)" ${orders:+"orders=$orders" "result=$(recall result)"} ${issued:+"issued=$issued"} ${loaded:+"loaded=$loaded"} \
		${wrong:+"problem=$wrong"} ${stored:+"stored=$stored"}
	heed_end
	case $status:$reply in
	200:ok*) follow ;;
	200:removed:* | 200:moved:*) rejoin ;;
	*) echo "muster: check-in: $reason" ;;
	esac
fi
[ ! -e "$state/ended" ] || daemon stop
