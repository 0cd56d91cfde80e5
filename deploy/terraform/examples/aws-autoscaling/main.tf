# etcd in an autoscaling group. An instance goes into service only once it is a healthy member.
# To change the image: set ami, apply, and then
#   muster roll etcd --exec 'aws autoscaling terminate-instance-in-auto-scaling-group \
#     --instance-id "$MUSTER_INSTANCE_ID" --no-should-decrement-desired-capacity'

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

    vars = {
      script = filebase64("${path.module}/complete-launch.sh")
      group  = var.name
      hook   = local.hook
      region = local.region
    }
    templates = [{ name = "launch-hook", content = file("${path.module}/launch-hook.yaml.tftpl") }]
  }
}

locals {
  hook = "healthy-member"

  # arn:PARTITION:ec2:REGION:ACCOUNT:vpc/ID
  arn       = split(":", data.aws_vpc.this.arn)
  region    = local.arn[3]
  group_arn = "arn:${local.arn[1]}:autoscaling:${local.region}:${local.arn[4]}:autoScalingGroup:*:autoScalingGroupName/${var.name}"
}

resource "aws_launch_template" "etcd" {
  name_prefix            = "${var.name}-"
  image_id               = var.ami
  instance_type          = var.instance_type
  vpc_security_group_ids = [aws_security_group.etcd.id]
  user_data              = base64encode(module.cluster.user_data)

  iam_instance_profile {
    arn = aws_iam_instance_profile.etcd.arn
  }

  metadata_options {
    http_tokens = "required"
  }
}

# It has no instance_refresh, which would take no lease.
resource "aws_autoscaling_group" "etcd" {
  name                = var.name
  min_size            = var.size
  max_size            = var.size
  vpc_zone_identifier = var.subnet_ids

  # Rebalancing launches first, and a newcomer never gets a healthy member's seat.
  suspended_processes       = ["AZRebalance"]
  wait_for_capacity_timeout = "20m"

  launch_template {
    id      = aws_launch_template.etcd.id
    version = aws_launch_template.etcd.latest_version
  }

  # A separate aws_autoscaling_lifecycle_hook would come too late for the founders.
  initial_lifecycle_hook {
    name                 = local.hook
    lifecycle_transition = "autoscaling:EC2_INSTANCE_LAUNCHING"
    default_result       = "ABANDON"
    heartbeat_timeout    = 1200 # above the spec's replace_after and join_timeout together
  }

  tag {
    key                 = "Name"
    value               = var.name
    propagate_at_launch = true
  }

  depends_on = [aws_iam_role_policy.complete_launch]
}

module "gate" {
  source     = "../../modules/gate"
  url        = var.muster_url
  ca         = var.muster_ca
  read_token = var.muster_read_token
  name       = module.cluster.declared
  enabled    = var.ask_muster

  depends_on = [aws_autoscaling_group.etcd]
}

output "members" {
  description = "The members, once all of them are healthy."
  value       = module.gate.members
}
