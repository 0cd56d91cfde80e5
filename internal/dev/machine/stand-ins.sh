# What /opt/muster/lib finds in place of the programs that would read or change the real machine.
# They are functions because a process for each would make a test with dozens of machines several times as slow.
# shellcheck disable=SC2034,SC2154 # the variables come before this text, and the scripts read these
MUSTER_BOOT_URL=$relay/boot/cluster/relayed-boot-token
MUSTER_DATA_DIR=$data_dir

ip() {
	for last; do :; done
	case $2:$last in
	route:*) echo "$last dev eth0 src $own_address uid 0" ;;
	addr:"$own_address" | addr:*/*) echo "2: eth0 inet $own_address/24 scope global" ;;
	esac
}

systemctl() {
	if [ "$1 ${2:-}" = "show --value" ]; then
		{ read -r value <"$root/run/systemd/$4" && echo "$value"; } 2>/dev/null || true
	elif [ "$1" != daemon-reload ]; then
		fetch /dev/null "url = \"$relay/systemctl\"
noproxy = \"*\"
data-urlencode = \"words=$*\"" >/dev/null
	fi
}

# A program that install has brought is first on the PATH. With more than one argument it is run in the background, on a copy of the data.
daemon_program() {
	program=$image_program
	for folder in "$root/usr/local/bin" "${PATH%%:*}"; do
		case $folder in "$root"/*) [ ! -x "$folder/$1" ] || program=$folder/$1 ;; esac
	done
	shift
	[ $# = 1 ] || exec "$program" "$@"
	if [ "$program" = "$image_program" ]; then printf '%s\n' "$version_text"; else "$program" "$@"; fi
}
etcd() { daemon_program etcd "$@"; }
consul() { daemon_program consul "$@"; }
etcdutl() { "$etcdutl" "$@"; }

journalctl() { tail -n 200 "$log_file" 2>/dev/null; }
getent() { echo "$2 STREAM"; }
sleep() { command sleep 0.4; }
id() { false; }
chown() { :; }
hostname() { :; }
sync() { :; }
