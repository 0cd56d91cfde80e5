#!/bin/sh
# The real kubeadm, less its preflight phase, which needs a container runtime and pulls images.
case $* in
*"phase preflight"*) exit 0 ;;
*--skip-phases*) ;;
"join --config "*) set -- "$@" --skip-phases preflight ;;
esac
exec /opt/kubernetes/bin/kubeadm "$@"
