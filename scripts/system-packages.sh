#!/bin/sh
# Installs the Debian packages that the tests need. Where it cannot, it names them, and their tests are skipped.
# Arguments name more, each as PROGRAM:PACKAGE.
set -eu

missing=
for pair in buildah:buildah chromium:chromium curl:curl debootstrap:debootstrap ip:iproute2 nft:nftables openssl:openssl shellcheck:shellcheck "$@"; do
	command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
	echo "Some tests will be skipped. To run them, install:$missing"
	exit 0
fi
apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
