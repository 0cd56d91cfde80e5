# What the scripts share. On an instance, the kind's own file follows this one in /opt/muster/lib. It defines
# has_data, daemon_version, is_whole, take_answer and rejoin.

# shellcheck source=/dev/null
. /etc/muster/boot.env
state=/var/lib/muster
# This file says what keeps the daemon from starting. It is empty while the guard only waits its turn.
obstacle=/run/muster/obstacle
said=
mkdir -p "$state" /run/muster

# Where install puts the daemon. On Flatcar, all of /usr is read-only.
programs=/usr/local/bin
[ -w "$programs" ] || [ -w "${programs%/*}" ] || programs=/opt/bin
[ -z "${MUSTER_INSTALL_URL:-}" ] || PATH=$programs:$PATH

# say TEXT also writes to the console, which is often all that an operator can see. It does not repeat itself.
say() {
	[ "$1" != "$said" ] || return 0
	said=$1
	printf 'muster: %s\n' "$1"
	{ printf 'muster: %s\n' "$1" >>/dev/console; } 2>/dev/null || true
}

# complain TEXT says something that needs an operator, and leaves it for the check-in to report.
complain() {
	say "$1"
	printf '%s\n' "$1" >"$obstacle"
}

# problem.sh replaces this for a kind with a daemon.
problem() { :; }

# save FILE TEXT leaves the file whole or as it was, also after a power cut.
save() {
	(umask 077 && printf '%s\n' "$2" >"$1.$$") && sync "$1.$$" && mv -f "$1.$$" "$1" && sync "${1%/*}"
}

# replace FILE puts FILE.new in its place in one step. An owner and a mode that the file was given stay.
replace() {
	if [ -e "$1" ]; then
		chown --reference="$1" "$1.new"
		chmod --reference="$1" "$1.new"
	fi
	sync "$1.new"
	mv -f "$1.new" "$1"
}

recall() {
	line=
	[ ! -e "$state/$1" ] || read -r line <"$state/$1" || true
	printf '%s\n' "$line"
}

random() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }

# ensure_disk is for a boot with no loader. A link cannot replace a file, so of two scripts that race one wins.
ensure_disk() {
	[ ! -e "$state/disk" ] || return 0
	save "$state/disk-$$" "$(random)"
	ln "$state/disk-$$" "$state/disk" 2>/dev/null || true
	rm "$state/disk-$$"
	sync "$state"
}

# has_own_data is false for a raft log that lies under a mount point, that is foreign, or that the guard has yet to set aside on a clone.
has_own_data() {
	[ ! -e "$state/cloned" ] || [ "$MUSTER_SERVICE" = none ] || return 1
	has_data && volume_is_mounted && ! has_foreign_data
}

mark_started() {
	has_own_data || return 0
	note_mount
	[ -e "$state/started" ] || save "$state/started" 1
}

# prefer_stable_addresses has a member with an IPv6 address call out from that one, and not from a temporary one.
# The service and etcd's peers both hold a caller's source against the address that it claims.
prefer_stable_addresses() {
	case $(recall address) in *:*) ;; *) return 0 ;; esac
	for setting in /proc/sys/net/ipv6/conf/*/use_tempaddr; do
		[ ! -w "$setting" ] || [ "$(cat "$setting")" -lt 2 ] || echo 1 >"$setting"
	done
}

# current_address keeps to the seat's address while the instance holds it: a new route or interface is not a move.
current_address() {
	address=$(recall address)
	if [ -n "$address" ] && [ -n "$(ip -o addr show to "$address")" ]; then return; fi
	if [ -n "$MUSTER_NETWORKS" ]; then
		address=$(for network in $MUSTER_NETWORKS; do ip -o addr show up scope global to "$network"; done |
			awk '!/ temporary / && !found++ { sub("/.*", "", $4); print $4 }')
	else
		address=$(getent ahosts "$MUSTER_HOST" | while read -r target _; do ip -o route get "$target" 2>/dev/null || true; done |
			sed -n 's/.* src \([^ ]*\).*/\1/p' | sed -n 1p)
	fi
	[ -n "$address" ]
}

set_hostname() {
	if [ -n "$MUSTER_KEEP_HOSTNAME" ] || [ "$1" = "$(uname -n)" ]; then return; fi
	printf '%s\n' "$1" >/etc/hostname
	hostname "$1" || hostnamectl set-hostname "$1" || true
}

daemon_unit() { recall unit | grep . || echo "$MUSTER_DAEMON.service"; }

# daemon VERB... acts on the daemon's unit, where muster manages one.
daemon() {
	[ "$MUSTER_SERVICE" != none ] || return 0
	systemctl "$@" "$(daemon_unit)"
}

# fetch FILE OPTIONS prints the HTTP status, or fails with the reason. Options go by stdin to keep secrets out of ps.
fetch() {
	umask 077
	printf 'output = "%s"\n%s\n' "$1" "$2" | if command -v curl >/dev/null; then
		curl -q -sSg --connect-timeout 10 -w '%{http_code}' -K -
	else
		python3 /opt/muster/fetch.py
	fi 2>&1
}

one_line() { printf '%s\n' "$1" | sed -n 1p | tr -cd ' -~' | cut -c1-300; }

# route_options prints the options by which fetch reaches one of the boot routes.
route_options() {
	printf 'url = "%s"\n' "$MUSTER_BOOT_URL/$1"
	if [ -s /etc/muster/proxy ]; then
		printf '%s = "%s"\n' proxy "$(tr -d ' \r\n' </etc/muster/proxy)" noproxy ''
	else
		echo 'noproxy = "*"'
	fi
	# Without a capath of its own, curl would also trust the system's authorities.
	[ -z "$MUSTER_CA" ] || printf '%s = "%s"\n' cacert "$MUSTER_CA" capath /etc/muster
	printf 'data-urlencode = "%s"\n' "id=$MUSTER_INSTANCE_ID" "disk=$(recall disk)" "address=$address"
}

# ask ROUTE WAIT FIELD=VALUE... sets status (000 with no answer), reply, and reason, which is fit to print.
ask() {
	started=0
	[ ! -e "$state/started" ] || started=1
	options=$(
		route_options "$1"
		printf 'max-time = "%s"\n' $(($2 + ${answer_within:-10}))
		printf 'data-urlencode = "%s"\n' "hostname=$MUSTER_HOSTNAME" "zone=$MUSTER_ZONE" "version=$(daemon_version)" "started=$started" "wait=$2"
		shift 2
		printf 'data-urlencode = "%s"\n' "config=$(recall config)" "$@"
	)
	if status=$(fetch "/run/muster/$1.$$" "$options"); then
		reply=$(cat "/run/muster/$1.$$" 2>/dev/null) || reply=
		reason="$status $reply"
	else
		reason=$status status=000 reply=
	fi
	rm -f "/run/muster/$1.$$"
	# A proxy's error page may repeat the URL.
	case $reason in *"${MUSTER_BOOT_URL##*/}"*) reason=$status ;; esac
	reason=$(one_line "$reason")
	case $status:$reason in
	000:*"not yet valid"* | 000:*"has expired"*) reason="$reason; the clock says $(date '+%F %R')" ;;
	esac
}

# field NAME prints one value of the reply. The reply is never run as shell.
field() { printf '%s\n' "$reply" | sed -n "s/^$1=//p" | tr -d "'"; }

# is_list reports whether the reply is a whole list of files: a line of MODE OWNER :BASE64 PATH for each, and then #end.
is_list() { [ "$status" = 200 ] && printf '%s\n' "$reply" | tail -n 1 | grep -q '^#end '; }

# write_list ROOT writes the reply's files below that folder.
write_list() {
	printf '%s\n' "$reply" | sed '$d' | while read -r mode owner content path; do
		mkdir -p "$1${path%/*}"
		(umask 077 && printf %s "${content#:}" | base64 -d >"$1$path.new")
		[ "$owner" = - ] || chown "$owner" "$1$path.new"
		chmod "$mode" "$1$path.new"
		replace "$1$path"
	done
}

# heed_end ends this instance's part in the cluster, for good, if the reply says so. A bare 410 may be anyone's.
heed_end() {
	case $status:$reply in
	410:retired:* | 410:superseded:* | 410:past:*)
		save "$state/ended" "${reason#410 }"
		say "${reason#410 }"
		;;
	esac
}

# ask_start asks once. If admitted, it takes the answer and sets admitted; if not, it says why and pauses.
ask_start() {
	if current_address; then
		ask start 10 "identity=$(recall identity)"
	else
		status=000 reply='' reason="this instance has no address inside ${MUSTER_NETWORKS:-the network of $MUSTER_HOST}"
	fi
	heed_end
	[ ! -e "$state/ended" ] || return 0
	case $status:$reply in
	200:*)
		if is_whole; then
			save "$state/address" "$address"
			save "$state/answered" 1
			take_answer
			# shellcheck disable=SC2034 # the callers read it
			admitted=1
			return
		fi
		reason="the answer is cut short or unfit"
		;;
	# After any other refusal, such as a proxy's, a member with two addresses must not take the other one.
	403:address:*) rm -f "$state/address" ;;
	esac
	case $status in
	000 | 5??) say "waiting to start: $reason" && : >"$obstacle" ;;
	*) complain "waiting to start: $reason" ;;
	esac
	if [ "$status" = 503 ]; then sleep 1; else sleep 3; fi
}
