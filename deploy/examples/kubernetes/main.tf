# Three clusters that build on each other: etcd, a control plane that stores its data there, and workers.

terraform {
  required_providers {
    muster = { source = "muster-boot/muster" }
  }
}

resource "muster_cluster" "etcd" {
  name        = "etcd"
  kind        = "etcd"
  size        = 3
  boot_token  = var.boot_tokens["etcd"]
  tls         = "managed"
  found_after = var.found_after
  clients     = ["control-plane"]
}

resource "muster_cluster" "control_plane" {
  name         = "control-plane"
  kind         = "group"
  size         = 3
  boot_token   = var.boot_tokens["control-plane"]
  found_after  = var.found_after
  dependencies = [muster_cluster.etcd.name]
  check        = { tcp = 6443 }
  max_joining  = 1
  publishes    = ["join_token", "ca_hash", "certificate_key"]
  clients      = ["workers"]

  vars = {
    endpoint           = var.endpoint
    kubernetes_version = var.kubernetes_version
    pod_subnet         = var.pod_subnet
    restart_gap        = var.restart_gap
  }
  templates = [
    { name = "scripts", content = "#cloud-config\n${yamlencode({ write_files = local.scripts })}", verbatim = true },
    { name = "control-plane", content = file("${path.module}/control-plane.yaml.tftpl") },
  ]
}

resource "muster_cluster" "workers" {
  name         = "workers"
  kind         = "group"
  size         = var.workers
  boot_token   = var.boot_tokens["workers"]
  found_after  = var.found_after
  dependencies = [muster_cluster.control_plane.name]

  vars      = { endpoint = var.endpoint }
  templates = [{ name = "worker", content = file("${path.module}/worker.yaml.tftpl") }]
}

locals {
  scripts = [for name in fileset("${path.module}/scripts", "*.sh") : {
    path        = "/opt/control-plane/${trimsuffix(name, ".sh")}"
    permissions = "0755"
    content     = file("${path.module}/scripts/${name}")
  }]
}

output "user_data" {
  description = "By cluster: what each of its machines boots with, the first and every replacement."
  sensitive   = true
  value = { for name in ["etcd", "control-plane", "workers"] :
    name => provider::muster::user_data(var.url, name, var.boot_tokens[name], { format = "stub-v2", ca = var.ca })
  }
}
