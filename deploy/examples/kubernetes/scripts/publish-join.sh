#!/bin/sh
# Renews what a machine needs to join, and publishes it. Each member does so every half hour, so any one of them is enough.
set -eu
config=/etc/kubernetes/kubeadm-init.yaml
# Kubernetes drops the token and the uploaded certificates after two hours. muster stops handing them out half an hour sooner.
life=5400

# The key never changes, so a machine that is joining can read what any member has uploaded since.
kubeadm init phase upload-certs --config $config --upload-certs --skip-certificate-key-print
key=$(sed -n 's/^certificateKey: "\(.*\)"$/\1/p' $config)
# It prints: kubeadm join ENDPOINT --token TOKEN --discovery-token-ca-cert-hash HASH
command=$(kubeadm token create --config $config --print-join-command)
word_after() { printf '%s\n' "$command" | sed -n "s/.* $1 \([^ ]*\).*/\1/p"; }

word_after --discovery-token-ca-cert-hash | /opt/muster/publish ca_hash
printf '%s\n' "$key" | /opt/muster/publish certificate_key $life
word_after --token | /opt/muster/publish join_token $life
