#!/bin/sh
# Becomes a guest's systemd: power-on.sh ROOT CONSOLE ADDRESS/PREFIX
# It starts as the first process of new namespaces, and waits for a line that says that eth0 is plugged in.
set -eu
root=$1 console=$2 address=$3

read -r _
ip link set lo up
ip addr add "$address" dev eth0 nodad
ip link set eth0 up

cd "$root"
# The kernel's settings are the host's, so a guest may only read them.
mount -t proc proc proc
mount -o bind,ro proc/sys proc/sys
[ ! -e proc/sysrq-trigger ] || mount -o bind,ro proc/sysrq-trigger proc/sysrq-trigger
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
	touch "dev/$device"
	mount --bind "/dev/$device" "dev/$device"
done
touch dev/console
mount --bind "$console" dev/console
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

pivot_root . mnt
cd /
hash -r
umount --lazy /mnt
exec setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-mknod,-syslog,-audit_control,-audit_read,-wake_alarm \
	env -i container=muster-test SYSTEMD_COLORS=0 /lib/systemd/systemd </dev/null >/dev/console 2>&1
