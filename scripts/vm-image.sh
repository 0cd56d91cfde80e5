#!/bin/sh
# Builds a disk, a kernel and an initrd of the Debian release $2 in the folder $1, for the tests that boot virtual machines.
# Its cloud-init, systemd, network set-up and etcd are Debian's own. Needs root and debootstrap.
set -eu

image=$1 release=$2
packages=cloud-init,python3-cffi-backend,systemd,systemd-sysv,dbus,udev,kmod,netplan.io,iproute2,procps,curl,ca-certificates,openssh-server,etcd-server

[ "$(cat "$image/.packages" 2>/dev/null)" != "$packages" ] || exit 0
echo "Building the image of Debian $release in $image (a few minutes, once)"
rm -rf --one-file-system "$image"
mkdir -p "$image"

# Its own namespaces, so that an interrupted run leaves no mount behind and no package starts a daemon on the host.
if ! unshare --mount --pid --fork debootstrap --variant=minbase --include="$packages,initramfs-tools,linux-image-cloud-amd64" \
	"$release" "$image/root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$image.log" 2>&1; then
	tail -n 20 "$image.log" >&2
	exit 1
fi

# What Debian's cloud images do before they are published: no two machines may share these.
rm -f "$image"/root/etc/ssh/ssh_host_* "$image"/root/var/cache/apt/archives/*.deb "$image/root/var/lib/dbus/machine-id"
: >"$image/root/etc/machine-id"
chroot "$image/root" systemctl --quiet enable systemd-networkd.service 2>>"$image.log"

cp "$image"/root/boot/vmlinuz-* "$image/kernel"
cp "$image"/root/boot/initrd.img-* "$image/initrd"
mke2fs -q -t ext4 -d "$image/root" "$image/disk" 3G
rm -rf --one-file-system "$image/root"
echo "$packages" >"$image/.packages"
