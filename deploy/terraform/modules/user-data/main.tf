# Computes a cluster's user_data, byte for byte as the service does. It needs no provider and no network.

terraform {
  required_version = ">= 1.5"
}

locals {
  url      = replace(var.url, "//+$/", "")
  boot_url = "${local.url}/boot/${var.name}/${var.boot_token}"

  # The certificates alone, so that no comment or key beside them reaches an instance.
  ca = join("\n", regexall("-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\\s]+-----END CERTIFICATE-----", var.ca))

  values = { url = local.url, cluster = var.name, boot_token = var.boot_token, ca = local.ca }

  formats = {
    stub     = templatefile("${path.module}/stub.py.tftpl", local.values)
    stub-v2  = templatefile("${path.module}/stub-v2.py.tftpl", local.values)
    ignition = templatefile("${path.module}/stub.ign.tftpl", local.values)
    include  = "#include-once\n${local.boot_url}/loader\n"
  }
}

output "user_data" {
  description = "The user_data of every instance of the cluster."
  value       = local.formats[var.format]
  sensitive   = true
}

output "boot_url" {
  description = "The base of the cluster's boot routes, FleetLock's among them."
  value       = local.boot_url
  sensitive   = true
}
