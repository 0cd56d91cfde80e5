# The part of /opt/muster/lib that finds out why the daemon does not run, for the check-in to report.
# shellcheck disable=SC2154 # lib.sh sets the variables

# A kind may replace these two. The first prints a fault that its unit's state does not show, the second its secrets.
own_problem() { :; }
own_secrets() { :; }

property() { daemon show --value --property "$1"; }

# last_error prints the gravest of the daemon's last lines, less the time, which would make each report a new one.
last_error() {
	printf '%s\n' "$log" | awk -v unit="$unit" '
		index($0, unit) || /^muster: / { next }
		/"level":"(fatal|panic)"|^panic: | [CF] \| / { grave = $0 }
		tolower($0) ~ /error|invalid|cannot|fail|denied|no such|no space/ { bad = $0 }
		END { print grave ? grave : bad }' |
		sed -E 's/^\{"level".*"msg"://; s/,"stacktrace".*//; s/^[[:space:]]*[0-9][-0-9TZ:.+/ ]{18,}//'
}

# unit_problem takes a unit that systemd has restarted as failing, until it has run for 10 s.
unit_problem() {
	phase=$(property SubState)
	case $phase:$(property NRestarts) in
	failed:* | auto-restart*) phase=down ;;
	*:0) return ;;
	start-pre:*) [ ! -e "$obstacle" ] || return 0 ;;
	start*:* | stop-post:*) ;;
	running:*) [ -n "$(find /run/muster/guarded -newermt '10 seconds ago')" ] || return 0 ;;
	*) return ;;
	esac
	unit=$(daemon_unit)
	log=$(journalctl --boot --unit "$unit" --lines 200 --output cat)
	how=$(printf '%s\n' "$log" | sed -En "s/^$unit: (Main process exited, |(Failed (at|to) ))/\2/p" | tail -n 1)
	# A restart with no exit of the daemon was the guard's own doing.
	[ "$phase" = down ] || [ -n "$how" ] || return 0
	printf '%s failed%s: %s\n' "$unit" "${how:+ ($how)}" "$(last_error | grep . || echo "see journalctl -u $unit")"
}

find_problem() {
	if [ -s "$obstacle" ]; then
		cat "$obstacle"
	elif [ ! -e "$state/released" ] && systemctl show --value --property SystemState | grep -Eqx 'running|degraded'; then
		echo "the first boot ended before muster's setup did; see /var/log/cloud-init-output.log, and run /opt/muster/setup"
	else
		own_problem | grep . || unit_problem
	fi
}

# hide_secrets filters text that other programs wrote. The secrets go by the environment, to keep them out of ps.
hide_secrets() {
	SECRETS="${MUSTER_BOOT_URL##*/} $(recall disk) $(own_secrets)" awk '{
		for (n = split(ENVIRON["SECRETS"], secret); n > 0; n--)
			while (at = index($0, secret[n])) $0 = substr($0, 1, at - 1) "***" substr($0, at + length(secret[n]))
		print
	}' | sed -E 's#://([^/ ]*@)?([^/?", ]*)[^", ]*#://\2#g; s/((token|secret|password|key)"?(=|": *)"?)[^", ]+/\1***/Ig'
}

# for_report makes a line fit to send. It has no double quote or backslash, which curl's options would take for their own.
for_report() { hide_secrets | tr '"\134' "' " | tr -cd ' -~' | cut -c1-400; }

# problem prints one line, or nothing.
problem() {
	[ "$MUSTER_SERVICE" != none ] || return 0
	find_problem 2>/dev/null | sed -n 1p | for_report
}
