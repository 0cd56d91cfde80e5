# etcd on vSphere, with user_data in guestinfo. To change the template: set it, apply, and then
#   muster roll etcd --terraform .
# A change of memory restarts a machine, so in place of apply run
#   muster roll etcd --reboot --terraform .

terraform {
  required_version = ">= 1.5"

  required_providers {
    vsphere = {
      source  = "vmware/vsphere"
      version = ">= 2.13"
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
    kind    = "etcd"
    size    = var.size
    install = var.etcd_release
  }
}

data "vsphere_datacenter" "this" {
  name = var.datacenter
}

data "vsphere_compute_cluster" "this" {
  name          = var.compute_cluster
  datacenter_id = data.vsphere_datacenter.this.id
}

data "vsphere_datastore" "this" {
  name          = var.datastore
  datacenter_id = data.vsphere_datacenter.this.id
}

data "vsphere_network" "this" {
  name          = var.network
  datacenter_id = data.vsphere_datacenter.this.id
}

data "vsphere_virtual_machine" "template" {
  name          = var.template
  datacenter_id = data.vsphere_datacenter.this.id
}

resource "vsphere_virtual_machine" "etcd" {
  count = var.size

  # Not the seat's name: seats go in order of arrival.
  name             = "${var.name}-vm-${count.index}"
  resource_pool_id = data.vsphere_compute_cluster.this.resource_pool_id
  datastore_id     = data.vsphere_datastore.this.id
  num_cpus         = 2
  memory           = var.memory
  guest_id         = data.vsphere_virtual_machine.template.guest_id
  firmware         = data.vsphere_virtual_machine.template.firmware
  scsi_type        = data.vsphere_virtual_machine.template.scsi_type

  network_interface {
    network_id = data.vsphere_network.this.id
  }

  disk {
    label            = "disk0"
    size             = data.vsphere_virtual_machine.template.disks[0].size
    thin_provisioned = data.vsphere_virtual_machine.template.disks[0].thin_provisioned
  }

  clone {
    template_uuid = data.vsphere_virtual_machine.template.id
  }

  # The metadata has no instance-id, so cloud-init takes the machine's UUID and a replacement gets another.
  extra_config = {
    "guestinfo.metadata"          = base64encode(jsonencode({ local-hostname = "${var.name}-vm-${count.index}" }))
    "guestinfo.metadata.encoding" = "base64"
    "guestinfo.userdata"          = base64encode(module.cluster.user_data)
    "guestinfo.userdata.encoding" = "base64"
  }

  # Only a new machine takes these, so no apply replaces or restarts every member at once.
  lifecycle {
    ignore_changes = [clone, extra_config, guest_id, firmware, scsi_type, disk]
  }
}

module "gate" {
  source     = "../../modules/gate"
  url        = var.muster_url
  ca         = var.muster_ca
  read_token = var.muster_read_token
  name       = module.cluster.declared
  enabled    = var.ask_muster
  instances  = vsphere_virtual_machine.etcd[*].default_ip_address
}

output "members" {
  description = "The members, once all of them are healthy."
  value       = module.gate.members
}
