variable "url" {
  description = "The service's URL as instances reach it."
  type        = string

  validation {
    condition     = can(regex("^https?://([A-Za-z0-9][A-Za-z0-9._-]*|\\[[0-9A-Fa-f:.]+\\])(:[0-9]+)?(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/*$", var.url))
    error_message = "The url must be http:// or https://, a host, and optionally a port and a path of letters, digits and . _ ~ -."
  }
}

variable "name" {
  description = "The cluster's name."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$", var.name))
    error_message = "The name must be 1 to 50 lower-case letters, digits and inner hyphens."
  }
}

variable "boot_token" {
  description = "The cluster's boot token. Keep it with your secrets: a new one changes user_data."
  type        = string
  sensitive   = true

  validation {
    condition     = can(regex("^[A-Za-z0-9._~-]{16,128}$", var.boot_token))
    error_message = "The boot_token must be 16 to 128 letters, digits and . _ ~ -."
  }
}

variable "ca" {
  description = "In PEM, the only authorities to trust for the service. Empty means the system's."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = var.ca == "" || can(regex("-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\\s]+-----END CERTIFICATE-----", var.ca))
    error_message = "The ca must hold a certificate in PEM. For a file, use file(PATH)."
  }
}

variable "format" {
  description = "The form of the user_data: stub, stub-v2, include or ignition."
  type        = string
  default     = "stub"
  nullable    = false

  validation {
    condition     = contains(["stub", "stub-v2", "include", "ignition"], var.format)
    error_message = "The format must be stub, stub-v2, include or ignition."
  }
}
