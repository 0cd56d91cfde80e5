#!/bin/sh
# Unpacks the program $2 as the file $3, from the first of Debian's packages $1 that exists.
# The package is not installed, so Ignition's touches no initramfs and Prometheus's starts no daemon.
set -eu

packages=$1 name=$2 program=$3
[ ! -x "$program" ] || exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# apt downloads as its own user.
chmod 777 "$work"
fetch() {
	for package in $packages; do
		if apt-cache show "$package" 2>/dev/null | grep -q '^Filename:'; then
			(cd "$work" && apt-get download -qq "$package")
			return
		fi
	done
	return 1
}
if ! command -v apt-get >/dev/null || ! { fetch || { apt-get update -qq && fetch; }; }; then
	echo "The tests that run $name will be skipped. To run them, put its program at $program."
	exit 0
fi
dpkg-deb -x "$work/$package"_*.deb "$work/files"
mkdir -p "$(dirname "$program")"
install -m 755 "$(find "$work/files" -type f -path "*/usr/*" -name "$name" -perm -100 | sed -n 1p)" "$program"
