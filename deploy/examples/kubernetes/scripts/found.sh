#!/bin/sh
# Starts Kubernetes on the first machine of the control plane.
set -eu
config=/etc/kubernetes/kubeadm-init.yaml

if ! grep -q '^certificateKey:' $config; then
	key=$(kubeadm certs certificate-key)
	echo "certificateKey: \"$key\"" >>$config
fi

# The preflight checks call etcd, for which they need its certificates.
/opt/control-plane/follow-etcd
kubeadm init phase preflight --config $config
# The manifest gets its last change before the kubelet starts, so that the API server does not restart under kubeadm.
kubeadm init phase control-plane all --config $config
/opt/control-plane/follow-etcd
kubeadm init --config $config --skip-phases preflight,control-plane --skip-token-print --skip-certificate-key-print
