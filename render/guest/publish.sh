#!/bin/sh
# `publish NAME [SECONDS]` gives standard input to the service, as a value of the spec's `publishes`. It tries until the service answers.
# With SECONDS, newcomers wait for another after that long.
set -eu
# shellcheck source=lib.sh
. /opt/muster/lib

case ${1:-}:${2:-0} in :* | *[!A-Za-z0-9_]*:* | *:*[!0-9]*) echo "usage: /opt/muster/publish NAME [SECONDS] <FILE" >&2 && exit 2 ;; esac
value=/run/muster/publish.$$
trap 'rm -f "$value" "$value.whole"' EXIT
umask 077
cat >"$value.whole"
# A command's one line of output is meant without its end. Anything longer is kept byte for byte.
lines=$(sed -n '$=' "$value.whole")
if [ "$lines" = 1 ]; then tr -d '\n'; else cat; fi <"$value.whole" >"$value"

while :; do
	status=000 reason="this instance has no address"
	if current_address; then ask publish 0 "name=$1" "seconds=${2:-0}" "value@$value"; fi
	case $status in
	200) exit 0 ;;
	000 | 5??) say "waiting to publish $1: $reason" && sleep 3 ;;
	*) say "cannot publish $1: $reason" && exit 1 ;;
	esac
done
