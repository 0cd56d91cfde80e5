package tfplan

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// A plan carries no schema, so this file tells from the names of types and attributes what providers mean by them.

// class is what a type of resource is to a member whose address it holds.
type class int

const (
	unknown    class = iota // may be a machine, as terraform_data can
	machine                 // runs the member
	nic                     // a network interface, or what plugs one into a machine
	reservedIP              // an address that is a resource of its own, or what assigns one
	bystander               // only names the address, as a DNS record does
)

var (
	bystanderType = regexp.MustCompile(`(^|_)(r?dns|record|route53|route|firewall|security|acl|rule|[aens]?lb|(load|node)?balancer|backend|target|endpoint|` +
		`discovery|monitor|(health)?check)(_|$)|^(netbox|phpipam|infoblox|ansible|consul|kubernetes)_`)
	// Such as aws_instance, vsphere_virtual_machine, openstack_compute_instance_v2 and proxmox_vm_qemu.
	machineType = regexp.MustCompile(`_(instance|instance_from_template|instance_request|machine|server|droplet|vm|vm_qemu|metal_device)(_v[0-9]+)?$|` +
		`^(libvirt_domain|proxmox_lxc|proxmox_virtual_environment_container)$`)
	// Such as azurerm_network_interface, openstack_networking_port_v2, hcloud_server_network and oci_core_vnic_attachment.
	nicType = regexp.MustCompile(`_(interface|v?nic|port|server_network|instance_config)(_attach|_attachment)?(_v[0-9]+)?$`)
	// Such as google_compute_address, aws_eip_association and digitalocean_reserved_ip_assignment.
	reservedIPType = regexp.MustCompile(`_(e?ip|ipv6|floatingip|address)(_associate|_association|_assignment|_attachment)?(_v[0-9]+)?$`)

	addressKey = regexp.MustCompile(`(^|_)(ips?|ipv?[46]|ipconfig[0-9]+|address|addresses)(_|$)`)
	// Such as ipv4_gateway and allowed_address_pairs, which hold the addresses of other machines.
	foreignKey = regexp.MustCompile(`(^|_)(gateway6?|dns|nameservers?|routes?|allowed|source|destination|remote|peer)(_|$)`)
	// Where a public address is forwarded to. The private address works without it.
	forwardKey = regexp.MustCompile(`^(private|fixed)_ip`)

	// Numeric ids repeat across types, so the attribute must say what it refers to: network_id 9 is not server 9.
	machineKey    = regexp.MustCompile(`(^|_)(instance|server|machine|vm|droplet|linode|device|assignee)_id$|^instance$`)
	attachmentKey = regexp.MustCompile(`(^|_)(interface|v?nic|port|ip|address|allocation)_ids?$|^(port|network_interface)$`)

	scalewayZone = regexp.MustCompile(`^[a-z]{2}-[a-z]{3}(-[0-9])?/`)
	proxmoxIP    = regexp.MustCompile(`(?:^|,)ip6?=([^,]+)`)
)

func classOf(kind string) class {
	switch {
	case bystanderType.MatchString(kind): // first, since alicloud_slb_backend_server is no machine
		return bystander
	case machineType.MatchString(kind):
		return machine
	case nicType.MatchString(kind):
		return nic
	case reservedIPType.MatchString(kind):
		return reservedIP
	}
	return unknown
}

// isAttachment reports whether the resource gives a machine an address.
func (r *Resource) isAttachment() bool { return r.class == nic || r.class == reservedIP }

// isBare knows the types that have no attributes of their own but one map, which stands for them.
func (r *Resource) isBare() bool { return r.kind == "terraform_data" || r.kind == "null_resource" }

func (r *Resource) provider() string {
	name, _, _ := strings.Cut(r.kind, "_")
	return name
}

// ownsAddressAt reports whether an address at the path is the resource's own.
func (r *Resource) ownsAddressAt(path string) bool {
	if r.class == bystander || (r.class == reservedIP && forwardKey.MatchString(path)) {
		return false
	}
	names := r.attributes(path)
	return slices.ContainsFunc(names, addressKey.MatchString) && !slices.ContainsFunc(names, foreignKey.MatchString)
}

// isIDAt reports whether other resources refer to this one by the value at the path.
func (r *Resource) isIDAt(path string) bool {
	// An OCI VNIC has no resource but its attachment.
	return path == "id" || (path == "vnic_id" && r.kind == "oci_core_vnic_attachment")
}

// refersAt reports whether the attribute at the path is one that would hold the target's id.
func (r *Resource) refersAt(path string, target *Resource) bool {
	if r.provider() != target.provider() {
		return false
	}
	if target.class == machine {
		return slices.ContainsFunc(r.attributes(path), machineKey.MatchString)
	}
	return target.isAttachment() && slices.ContainsFunc(r.attributes(path), attachmentKey.MatchString)
}

// words returns what a value names. That is one thing, but for Proxmox's "ip=10.0.0.5/24,gw=10.0.0.1,ip6=fd00::5/64".
func words(path, value string) (found []string) {
	if !strings.HasPrefix(path, "ipconfig") {
		return []string{canonical(value)}
	}
	for _, match := range proxmoxIP.FindAllStringSubmatch(value, -1) {
		found = append(found, canonical(match[1]))
	}
	return found
}

// canonical hides what is spelled in several ways: the case of an id, the zone before Scaleway's, and the form of an address.
func canonical(word string) string {
	if address, err := netip.ParseAddr(word); err == nil {
		return address.Unmap().String()
	}
	// 10.0.0.5/24 and 10.0.0.5/32 are hosts, but 10.0.0.0/24 is a network.
	if prefix, err := netip.ParsePrefix(word); err == nil && (prefix.IsSingleIP() || prefix != prefix.Masked()) {
		return prefix.Addr().String()
	}
	return strings.ToLower(word[len(scalewayZone.FindString(word)):])
}
