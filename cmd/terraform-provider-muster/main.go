// Command terraform-provider-muster is the provider muster-boot/muster, for Terraform and OpenTofu.
//
// Most of it maps the API to resources. What makes a plain `terraform apply` safe is muster_member:
// member.go is the resource, turn.go decides when its machine may go, and unguarded.go refuses a plan that would get past it.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
)

func main() {
	if err := providerserver.Serve(context.Background(), newProvider, providerserver.ServeOpts{Address: "registry.terraform.io/muster-boot/muster"}); err != nil {
		log.Fatal(err)
	}
}
