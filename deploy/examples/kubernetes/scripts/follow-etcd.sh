#!/bin/sh
# Gives the API server the etcd members and certificates that muster last wrote. The kubelet restarts it if its manifest changes.
set -eu
umask 077
from=/etc/muster/dependencies/etcd
to=/etc/kubernetes/pki/etcd
manifest=/etc/kubernetes/manifests/kube-apiserver.yaml
# The kubelet ignores a file whose name begins with a dot.
next=/etc/kubernetes/manifests/.kube-apiserver.yaml

exec 9>/run/follow-etcd.lock
flock 9

# These are copies because `kubeadm join` overwrites the files that its configuration names.
mkdir -p $to
for file in ca.pem client.pem; do
	cp $from/$file $to/$file.new
	sync $to/$file.new
	mv $to/$file.new $to/$file
done
[ -e $manifest ] || exit 0

# The API server reads its client certificate for each connection, but the CA only once. The annotation restarts it for a new CA.
endpoints=$(cat $from/endpoints)
ca=$(sha256sum <$to/ca.pem | cut -c1-16)
sed -e "s|--etcd-servers=.*|--etcd-servers=$endpoints|" \
	-e '/^    etcd-ca: /d' \
	-e "s|^  annotations:\$|&\n    etcd-ca: sha256-$ca|" $manifest >$next
sync $next
if cmp -s $next $manifest; then rm $next; else mv $next $manifest; fi
