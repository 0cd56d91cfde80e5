# The part of /opt/muster/lib for any kind with a daemon. The kind's own file follows, and defines set_aside.
# shellcheck disable=SC2154 # lib.sh sets the variables

# A kind may replace these three. has_leftovers looks for files other than a raft log that would mislead a new member.
before_start() { :; }
after_renewal() { :; }
has_leftovers() { false; }

# has_foreign_data is true of data that was there before this instance was ever told to start, as from its image.
has_foreign_data() {
	# With no guard, nothing notes the answer.
	[ "$MUSTER_SERVICE" != none ] && [ ! -e "$state/answered" ] || return 1
	# A kept volume is meant to come with data.
	[ -z "${MUSTER_PERSISTENT_DATA:-}" ] || [ "$(mount_of "$MUSTER_DATA_DIR")" = / ] || return 1
	has_data || has_leftovers
}

# rejoin renames the data last: until then, a check-in after a crash is told the same again.
rejoin() {
	# Without data the guard is asking already, and the reply may be older than its admission. One that a recovery holds is not asking.
	[ -n "$had_data" ] || [ -e "$state/held" ] || return 0
	say "${reason#200 }"
	# With no guard, an empty folder could replay `new`.
	[ "$MUSTER_SERVICE" != none ] || return 0
	daemon stop
	save "$state/disk" "$(random)"
	rm -f "$state/started"
	sync "$state"
	set_aside
	rm -f "$state/formation" "$state/held"
	daemon start --no-block
}
