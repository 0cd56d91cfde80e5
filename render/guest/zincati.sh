#!/bin/sh
# Runs as root before Zincati, Fedora CoreOS's update agent, and has it take this member's lease before a reboot.
set -eu
# shellcheck source=lib.sh
. /opt/muster/lib

# The URL holds the boot token. Zincati reads its files in order of name, so a user's own strategy wins over this one.
settings=/run/zincati/config.d/20-muster.toml
mkdir -p "${settings%/*}"
save "$settings" "[updates]
strategy = \"fleet_lock\"
[updates.fleet_lock]
base_url = \"$MUSTER_BOOT_URL/\""
chown zincati "$settings"

# Zincati has no setting for a CA, and needs the public ones too. Only its unit reads this bundle.
[ -z "$MUSTER_CA" ] || {
	cat /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem "$MUSTER_CA" >/run/muster/zincati.pem
	echo SSL_CERT_FILE=/run/muster/zincati.pem >/run/muster/zincati.env
}
