"""Stands in for the kubelet, which needs a container runtime.

It does what kubeadm waits for: it runs each static pod's command, as a unit; it trades the bootstrap token for
a certificate; and it registers its Node. While /hold exists it starts no pod, as if the images were slow to arrive.
"""
import base64
import glob
import http.server
import json
import os
import re
import subprocess
import threading
import time

import yaml

BOOTSTRAP, OWN = "/etc/kubernetes/bootstrap-kubelet.conf", "/etc/kubernetes/kubelet.conf"
KEY = "/var/lib/kubelet/client.key"


def read(path):
    with open(path) as file:
        return file.read()


def write(path, text):
    with open(path + ".new", "w") as file:
        file.write(text)
    os.rename(path + ".new", path)


def run(*command, given=""):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def run_pods():
    for path in glob.glob("/etc/kubernetes/manifests/*.yaml"):
        manifest = read(path)
        container = yaml.safe_load(manifest)["spec"]["containers"][0]
        unit = "pod-" + container["name"]
        started = "/run/" + unit
        if os.path.exists(started):
            if read(started) == manifest:
                continue
            run("systemctl", "stop", unit)
        run("systemd-run", "--collect", "--unit", unit, "-pRestart=always", "-pRestartSec=1", "-pTimeoutStopSec=3", *container["command"])
        write(started, manifest)


def get_certificate(node):
    request = run("openssl", "req", "-new", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", KEY,
                  "-subj", "/O=system:nodes/CN=system:node:" + node)
    name = run("kubectl", "--kubeconfig", BOOTSTRAP, "create", "--validate=false", "-f-", "-oname", given=json.dumps({
        "apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"generateName": "node-"},
        "spec": {"request": base64.b64encode(request.encode()).decode(), "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
                 "usages": ["digital signature", "client auth"]},
    })).strip()
    while not (certificate := run("kubectl", "--kubeconfig", BOOTSTRAP, "get", name, "-ojsonpath={.status.certificate}")):
        time.sleep(1)
    config = yaml.safe_load(read(BOOTSTRAP))
    config["users"][0]["user"] = {"client-certificate-data": certificate, "client-key": KEY}
    write(OWN, yaml.safe_dump(config))


def register():
    node = re.search(r'--hostname-override=([^ "]+)', read("/var/lib/kubelet/kubeadm-flags.env"))[1]
    if not os.path.exists(OWN):
        get_certificate(node)
    run("kubectl", "--kubeconfig", OWN, "apply", "--validate=false", "-f-", given=json.dumps({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": node, "labels": {"kubernetes.io/hostname": node}},
    }))


def register_once_the_api_answers():
    while True:
        try:
            if not os.path.exists("/hold"):
                return register()
        except subprocess.CalledProcessError as error:
            print(error)
        time.sleep(2)


class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


threading.Thread(target=http.server.HTTPServer(("127.0.0.1", 10248), Health).serve_forever, daemon=True).start()
threading.Thread(target=register_once_the_api_answers, daemon=True).start()
while True:
    if not os.path.exists("/hold"):
        run_pods()
    time.sleep(1)
