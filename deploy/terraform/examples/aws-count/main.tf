# etcd on EC2 instances with count. To change the image: set ami, apply, and then
#   muster roll etcd --terraform .

terraform {
  required_version = ">= 1.5"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.0"
    }
  }
}

module "cluster" {
  source     = "../../modules/cluster"
  url        = var.muster_url
  ca         = var.muster_ca
  read_token = var.muster_read_token
  name       = var.name
  boot_token = var.boot_token
  format     = "stub-v2"

  check_spec        = var.ask_muster
  delete_on_destroy = true

  spec = {
    kind     = "etcd"
    size     = var.size
    networks = [data.aws_vpc.this.cidr_block]
    install  = var.etcd_release
  }
}

resource "aws_instance" "etcd" {
  count = var.size

  ami                    = var.ami
  instance_type          = var.instance_type
  subnet_id              = element(var.subnet_ids, count.index)
  vpc_security_group_ids = [aws_security_group.etcd.id]
  user_data              = module.cluster.user_data

  # Not the seat's name: seats go in order of arrival.
  tags = { Name = "${var.name}-instance-${count.index}" }

  metadata_options {
    http_tokens = "required"
  }

  root_block_device {
    volume_type = "gp3"
    encrypted   = true
  }

  # Only a new instance takes these, so no apply replaces every member at once.
  lifecycle {
    ignore_changes = [ami, user_data, subnet_id]
  }
}

module "gate" {
  source     = "../../modules/gate"
  url        = var.muster_url
  ca         = var.muster_ca
  read_token = var.muster_read_token
  name       = module.cluster.declared
  enabled    = var.ask_muster
  instances  = aws_instance.etcd[*].id
}

output "members" {
  description = "The members, once all of them are healthy."
  value       = module.gate.members
}
