#!/bin/sh
# Builds muster as it was at the commit $1, as the file $2. The upgrade tests start from that program.
set -eu

commit=$1 program=$2
[ ! -x "$program" ] || exit 0
if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
	echo "The upgrade tests will be skipped. To run them, use a clone that has the commit $commit: git fetch --unshallow"
	exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive --output "$work/source.tar" "$commit"
tar -x -f "$work/source.tar" -C "$work"
go build -C "$work" -buildvcs=false -o muster ./cmd/muster
mkdir -p "$(dirname "$program")"
install -m 755 "$work/muster" "$program"
