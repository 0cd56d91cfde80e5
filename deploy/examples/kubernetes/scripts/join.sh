#!/bin/sh
# Adds this machine to a running control plane.
set -eu
config=/etc/kubernetes/kubeadm-join.yaml

kubeadm join phase preflight --config $config
kubeadm join phase control-plane-prepare all --config $config
# kubeadm has just written the etcd members that the founder knew, which may all be gone, and another machine's client certificate.
/opt/control-plane/follow-etcd
kubeadm join --config $config --skip-phases preflight,control-plane-prepare
