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
	else
		fetch /dev/null "url = \"$relay/systemctl\"
noproxy = \"*\"
data-urlencode = \"words=$*\"" >/dev/null
	fi
}

# The scripts run the daemon only to learn its version.
daemon_program() {
	name=$1
	shift
	if [ -x "$root/usr/local/bin/$name" ]; then "$root/usr/local/bin/$name" "$@"; else printf '%s\n' "$version_text"; fi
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
