#!/bin/sh
# Builds a release in the folder $1: for each further argument, such as linux/amd64, an archive of muster and one of the Terraform provider,
# a .deb for each that is Linux, and their checksums. VERSION overrides what git says.
set -eu
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=${VERSION:-$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo "v0.0.0-g$(git describe --always --dirty --exclude '*')")}
number=${version#v}
# To dpkg, 1.0.0~rc1 comes before 1.0.0, and 1.0.0+3.gabc, which is three commits on, after it.
debian=$(echo "$number" | sed -E 's/-([0-9]+)-g/+\1.g/; s/-dirty/+dirty/; s/-/~/g')

# package ARCH PROGRAM
package() {
	root=$work/deb-$1
	install -D "$2" "$root/usr/bin/muster"
	install -D -m 644 deploy/systemd/muster.service "$root/lib/systemd/system/muster.service"
	install -D -m 600 deploy/systemd/muster.env "$root/etc/default/muster"
	install -D -m 644 deploy/prometheus/alerts.yaml "$root/usr/share/muster/alerts.yaml"
	install -D -m 644 deploy/debian/conffiles "$root/DEBIAN/conffiles"
	install deploy/debian/postinst deploy/debian/prerm deploy/debian/postrm "$root/DEBIAN"
	sed "s/@VERSION@/$debian/; s/@ARCH@/$1/; s/@SIZE@/$(du -sk "$root" | cut -f 1)/" deploy/debian/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/made/muster_${number}_$1.deb" >/dev/null
}

case $(tar --version) in
*GNU*) owner="--owner=0 --group=0" ;;
*) owner="--uid 0 --gid 0" ;;
esac

mkdir "$work/made"
for target; do
	os=${target%/*} arch=${target#*/}
	name=muster_${number}_${os}_$arch
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false \
		-ldflags "-s -w -X github.com/muster-boot/muster/internal/version.stamped=$version" -o "$work/$name/muster" ./cmd/muster
	cp README.md deploy/prometheus/alerts.yaml "$work/$name"
	if [ "$os" = linux ]; then
		cp deploy/systemd/muster.service deploy/systemd/muster.env "$work/$name"
		if command -v dpkg-deb >/dev/null; then
			package "$arch" "$work/$name/muster"
		else
			echo "No .deb is built for $arch, as dpkg-deb is missing." >&2
		fi
	fi
	# shellcheck disable=SC2086 # several words
	tar $owner -C "$work" -czf "$work/made/$name.tar.gz" "$name"
	GOOS=$os GOARCH=$arch scripts/provider.sh "$work/plugins-$os-$arch" >/dev/null
	# shellcheck disable=SC2086 # several words
	tar $owner -C "$work/plugins-$os-$arch" -czf "$work/made/terraform-provider-$name.tar.gz" registry.terraform.io registry.opentofu.org
done

cd "$work/made"
if command -v sha256sum >/dev/null; then sha256sum -- *muster_*; else shasum -a 256 -- *muster_*; fi >SHA256SUMS
cat SHA256SUMS
mv -- * "$out"
