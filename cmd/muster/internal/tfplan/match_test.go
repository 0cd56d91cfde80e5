package tfplan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster-boot/muster/cmd/muster/internal/tfplan"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// layouts are the ways in which providers give a machine the address 10.0.0.1. A line is a mark, a type and its attributes.
// The mark is M for the member's machine, + for another resource that takes the member down, and - for a bystander.
var layouts = map[string]string{
	"aws": `M aws_instance {"id": "i-a", "secondary_private_ips": ["10.0.0.1"]}
		- aws_eip {"id": "eip-a", "instance": "i-a", "private_ip": "10.0.0.1", "public_ip": "192.0.2.1"}
		- aws_volume_attachment {"id": "vai-a", "instance_id": "i-a"}`,
	"aws, known by id": `M aws_instance {"id": "i-1", "private_ip": "10.0.0.1", "primary_network_interface_id": "eni-a"}
		+ aws_network_interface {"id": "eni-a", "private_ip": "10.0.0.1"}
		- aws_instance {"id": "i-other-vpc", "private_ip": "10.0.0.1"}
		- aws_network_interface {"id": "eni-b", "private_ip": "10.0.0.1", "attachment": [{"instance": "i-other-vpc"}]}`,
	"aws, attached by a third resource": `M aws_instance {"id": "i-a", "private_ip": "10.9.0.1"}
		+ aws_network_interface {"id": "eni-a", "private_ips": ["10.0.0.1"]}
		+ aws_network_interface_attachment {"id": "att-a", "instance_id": "i-a", "network_interface_id": "eni-a"}
		- aws_eip_association {"id": "assoc-a", "instance_id": "i-a", "network_interface_id": "eni-a", "private_ip_address": "10.0.0.1"}
		- aws_network_interface_sg_attachment {"id": "sg-a", "network_interface_id": "eni-a"}
		- aws_network_interface {"id": "eni-b", "private_ip": "10.8.0.1", "attachment": [{"instance": "i-a"}]}`,
	"aws, elastic": `M aws_instance {"id": "i-a"}
		+ aws_eip {"id": "eip-a", "public_ip": "10.0.0.1"}
		+ aws_eip_association {"id": "assoc-a", "allocation_id": "eip-a", "instance_id": "i-a"}`,
	"google": `M google_compute_instance {"id": "projects/p/instances/a", "network_interface": [{"alias_ip_range": [{"ip_cidr_range": "10.0.0.1/32"}]}]}
		+ google_compute_address {"id": "projects/p/addresses/a", "address": "10.0.0.1"}
		- google_compute_network_endpoint {"instance": "a", "ip_address": "10.0.0.1"}`,
	"azurerm": `M azurerm_virtual_machine {"id": "/vm/A", "network_interface_ids": ["/NIC/a"]}
		+ azurerm_network_interface {"id": "/nic/a", "ip_configuration": [{"private_ip_address": "10.0.0.1"}]}
		- azurerm_lb_backend_address_pool_address {"ip_address": "10.0.0.1"}`,
	"azurerm, public": `M azurerm_linux_virtual_machine {"id": "/vm/a", "network_interface_ids": ["/nic/a"]}
		+ azurerm_network_interface {"id": "/nic/a", "ip_configuration": [{"public_ip_address_id": "/ip/a"}]}
		+ azurerm_public_ip {"id": "/ip/a", "ip_address": "10.0.0.1"}`,
	"hcloud": `M hcloud_server {"id": "61000000"}
		+ hcloud_server_network {"id": "61000000-9", "server_id": 61000000, "network_id": 9, "alias_ips": ["10.0.0.1"]}
		- hcloud_server {"id": "9"}
		- digitalocean_droplet {"id": "61000000"}
		- hcloud_rdns {"server_id": 61000000, "ip_address": "10.0.0.1"}`,
	"hcloud, primary": `M hcloud_server {"id": "5"}
		+ hcloud_primary_ip {"id": "6", "assignee_id": 5, "ip_address": "10.0.0.1"}`,
	"digitalocean": `M digitalocean_droplet {"id": "5"}
		+ digitalocean_reserved_ip {"id": "10.0.0.1", "ip_address": "10.0.0.1"}
		+ digitalocean_reserved_ip_assignment {"id": "5-x", "droplet_id": 5, "ip_address": "10.0.0.1"}`,
	"openstack": `M openstack_compute_instance_v2 {"id": "a", "network": [{"port": "p"}]}
		+ openstack_networking_port_v2 {"id": "p", "all_fixed_ips": ["10.0.0.1"]}
		- openstack_networking_floatingip_v2 {"id": "f", "port_id": "p", "fixed_ip": "10.0.0.1"}
		- openstack_networking_port_v2 {"id": "q", "device_id": "b", "allowed_address_pairs": [{"ip_address": "10.0.0.1"}]}
		- openstack_compute_instance_v2 {"id": "b"}`,
	"openstack, attached": `M openstack_compute_instance_v2 {"id": "a"}
		+ openstack_networking_port_v2 {"id": "p", "fixed_ip": [{"ip_address": "10.0.0.1"}]}
		+ openstack_compute_interface_attach_v2 {"id": "a/p", "instance_id": "a", "port_id": "p"}`,
	"vsphere": `M vsphere_virtual_machine {"clone": [{"customize": [{"network_interface": [{"ipv4_address": "10.0.0.1"}]}]}]}
		- vsphere_virtual_machine {"clone": [{"customize": [{"ipv4_gateway": "10.0.0.1"}]}]}`,
	"proxmox, telmate": `M proxmox_vm_qemu {"ipconfig0": "gw=10.0.0.254,ip=10.0.0.1/24"}
		- proxmox_vm_qemu {"ipconfig0": "ip=10.0.0.7/24,gw=10.0.0.1"}`,
	"proxmox, bpg": `M proxmox_virtual_environment_vm {"ipv4_addresses": [["127.0.0.1"], ["10.0.0.1"]]}
		- proxmox_virtual_environment_vm {"initialization": [{"ip_config": [{"ipv4": [{"gateway": "10.0.0.1"}]}]}]}`,
	"proxmox, container": `M proxmox_lxc {"network": [{"ip": "10.0.0.1/24"}]}
		- null_resource {"triggers": {"ip": "10.0.0.1"}}`,
	"libvirt": `M libvirt_domain {"network_interface": [{"addresses": ["10.0.0.1"]}]}
		- libvirt_network {"dns": [{"hosts": [{"ip": "10.0.0.1"}]}]}`,
	"linode": `M linode_instance {"id": "5"}
		+ linode_instance_config {"id": "6", "linode_id": 5, "interface": [{"ipam_address": "10.0.0.1/24"}]}`,
	"scaleway": `M scaleway_instance_server {"id": "fr-par-1/a"}
		+ scaleway_instance_private_nic {"id": "fr-par-1/a/n", "server_id": "a", "ipam_ip_ids": ["fr-par/b"]}
		+ scaleway_ipam_ip {"id": "fr-par/b", "address": "10.0.0.1/22"}`,
	"oci": `M oci_core_instance {"id": "ocid.a"}
		+ oci_core_vnic_attachment {"id": "ocid.b", "instance_id": "ocid.a", "vnic_id": "ocid.v"}
		+ oci_core_private_ip {"id": "ocid.c", "vnic_id": "ocid.v", "ip_address": "10.0.0.1"}`,
	"an attachment of an unknown type": `M acme_server {"id": "a"}
		+ acme_uplink {"server_id": "a", "ip": "10.0.0.1"}`,
	"a machine of an unknown type": `M acme_box {"ip": "10.0.0.1"}
		+ acme_nic {"ip": "10.0.0.1"}
		- dns_a_record_set {"addresses": ["10.0.0.1"]}`,
	"an id that another resource has by chance": `M acme_server {"name": "i-1"}
		+ acme_server {"ip": "10.0.0.1"}`,
	"no machine": `+ aws_network_interface {"id": "eni-a", "private_ip": "10.0.0.1"}`,
	"only bystanders": `- dns_a_record_set {"addresses": ["10.0.0.1"]}
		- hcloud_firewall {"rule": [{"source_ips": ["10.0.0.1/32"]}]}
		- hcloud_load_balancer_target {"ip": "10.0.0.1"}
		- openstack_lb_member_v2 {"address": "10.0.0.1"}
		- oci_load_balancer_backend {"ip_address": "10.0.0.1"}
		- azurerm_network_security_rule {"source_address_prefix": "10.0.0.1"}
		- aws_lb_target_group_attachment {"target_id": "10.0.0.1"}
		- netbox_ip_address {"ip_address": "10.0.0.1/24"}`,
}

// planOf leaves every resource of a layout alone but one, which gets the change. A resource is named for its line.
func planOf(t *testing.T, layout string, changed int, change string) tfplan.Resources {
	t.Helper()
	var changes []string
	for i, line := range strings.Split(layout, "\n") {
		fields, action := strings.SplitN(strings.TrimSpace(line), " ", 3), `"actions": ["no-op"]`
		if i == changed {
			action = change
		}
		changes = append(changes, fmt.Sprintf(`{"address": "%s.r%d", "mode": "managed", "type": %[1]q, "change": {%[3]s, "before": %s}}`, fields[1], i, action, fields[2]))
	}
	plan, err := tfplan.Parse([]byte(`{"format_version": "1.2", "resource_changes": [` + strings.Join(changes, ",") + `]}`))
	testenv.Must(t, err)
	return plan
}

// refuses checks a plan against a cluster that cannot spare the member at 10.0.0.1.
func refuses(plan tfplan.Resources) bool {
	verdicts := plan.Check([]api.Cluster{cluster("vv")}, nil, tfplan.DefaultParallelism)
	return len(verdicts) > 0 && !verdicts[0].Safe
}

func TestProviders(t *testing.T) {
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			for i, line := range strings.Split(layout, "\n") {
				line = strings.TrimSpace(line)
				if got := refuses(planOf(t, layout, i, `"actions": ["delete"]`)); got != (line[0] != '-') {
					t.Errorf("refused=%t for destroying %s", got, line)
				}
			}
			found, err := planOf(t, layout, -1, "").Index().Find(cluster("vv").Members[1])
			if hasMachine := layout[0] == 'M'; hasMachine != (err == nil) || hasMachine && !strings.HasSuffix(found.Address, ".r0") {
				t.Errorf("a roll would replace %v (%v)", found, err)
			}
		})
	}
}

func TestUpdateOfAnAttachment(t *testing.T) {
	const layout = `M aws_instance {"id": "i-a", "primary_network_interface_id": "eni-a"}
		+ aws_network_interface {"id": "eni-a", "private_ip": "10.0.0.1"}`
	for after, harms := range map[string]bool{
		`"private_ip": "10.0.0.9"`:                              true,
		`"private_ip": "10.0.0.1", "security_groups": ["sg-a"]`: false,
	} {
		plan := planOf(t, layout, 1, `"actions": ["update"], "after": {"id": "eni-a", `+after+`}`)
		if got := refuses(plan); got != harms {
			t.Errorf("%s: refused=%t", after, got)
		}
		prod := cluster("vv")
		if err := plan.CheckStep(tfplan.Step{Address: "aws_instance.other", Instances: prod.Members[:1]}, []api.Cluster{prod}, nil); (err != nil) != harms {
			t.Errorf("%s: the step of another member got %v", after, err)
		}
	}
}

func TestAnAttachmentWithNoMachineIsReported(t *testing.T) {
	verdicts := planOf(t, layouts["no machine"], -1, "").Check([]api.Cluster{cluster("vv")}, nil, tfplan.DefaultParallelism)
	if got := fmt.Sprint(verdicts); !strings.Contains(got, "no machine was found for prod-1") {
		t.Error(got)
	}
}
