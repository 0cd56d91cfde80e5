terraform {
  required_providers {
    muster = { source = "muster-boot/muster" }
  }
}

variable "cluster" {}
variable "cloud" {}
variable "image" {}
variable "network" {}
variable "user_data" {}

resource "terraform_data" "machine" {
  triggers_replace = [var.image, var.user_data]
  input            = { cloud = var.cloud, network = var.network }

  provisioner "local-exec" {
    command     = "printenv USER_DATA | curl -sSf --noproxy '*' --data-binary @- \"$URL\""
    environment = { URL = "${var.cloud}/start?id=${self.id}&image=${var.image}", USER_DATA = var.user_data }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "curl -sSf --noproxy '*' -X POST \"$URL\""
    environment = { URL = "${self.input.cloud}/stop?id=${self.id}" }
  }

  # MACHINE
}

resource "muster_member" "this" {
  cluster     = var.cluster
  instance_id = terraform_data.machine.id

  # GUARD
}

output "id" { value = terraform_data.machine.id }
