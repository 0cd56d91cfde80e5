variable "url" {
  description = "muster's URL as the machines reach it."
  type        = string
}

variable "ca" {
  description = "In PEM, the CA of muster's certificate, unless the image trusts it already."
  type        = string
  default     = ""
}

variable "boot_tokens" {
  description = "A different long random text for each cluster. Whoever has a cluster's token can ask for a seat in it."
  type        = object({ etcd = string, control-plane = string, workers = string })
  sensitive   = true
}

variable "endpoint" {
  description = "HOST:PORT of a TCP load balancer in front of port 6443 of the control plane."
  type        = string
}

variable "kubernetes_version" {
  description = "That of the image's kubeadm. Given none, kubeadm would ask the internet."
  type        = string
  default     = "v1.34.3"
}

variable "pod_subnet" {
  description = "The pods' addresses, as your network plugin expects them."
  type        = string
  default     = "10.244.0.0/16"
}

variable "workers" {
  description = "How many workers are wanted."
  type        = number
  default     = 2
}

variable "restart_gap" {
  description = "Seconds between one API server's restart and the next one's, when etcd's members change."
  type        = number
  default     = 45
}

variable "found_after" {
  description = "How long muster listens for a running cluster before it founds one. Null is muster's default."
  type        = string
  default     = null
}
