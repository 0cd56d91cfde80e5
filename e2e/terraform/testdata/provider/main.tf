# A cluster under the provider. Its machines are terraform_data resources, started and stopped by the test's cloud.

terraform {
  required_providers {
    muster = { source = "muster-boot/muster" }
  }
}

variable "url" {}
variable "cloud" {}
variable "boot_token" { sensitive = true }
variable "size" { default = 3 }
variable "machines" { default = 3 }
variable "image" { default = "3.7" }
variable "network" { default = "a" }
variable "protected" { default = null }

resource "muster_cluster" "prod" {
  name                = "prod"
  kind                = "etcd"
  size                = var.size
  max_size            = var.size
  boot_token          = var.boot_token
  tls                 = "none"
  ports               = { client = 23790, peer = 23800 }
  found_after         = "0s"
  deletion_protection = var.protected
}

# It stands for a subnet or a security group.
resource "terraform_data" "network" {
  input = var.network
}

module "node" {
  source    = "./node"
  count     = var.machines
  cluster   = "prod"
  cloud     = var.cloud
  image     = var.image
  network   = terraform_data.network.id
  user_data = provider::muster::user_data(var.url, "prod", var.boot_token)
}

data "muster_cluster" "prod" {
  name       = "prod"
  need       = "quorum"
  depends_on = [module.node, muster_cluster.prod]
}

output "instances" { value = [for node in module.node : node.id] }
output "members" { value = data.muster_cluster.prod.members[*].instance_id }
output "endpoints" { value = data.muster_cluster.prod.endpoints }
