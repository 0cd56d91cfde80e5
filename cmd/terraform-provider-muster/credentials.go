package main

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/muster-boot/muster/internal/api"
)

// credentials is the ephemeral resource muster_credentials.
type credentials struct {
	*service
	plan *plan
}

type credentialsModel struct {
	Cluster     string       `tfsdk:"cluster"`
	User        types.String `tfsdk:"user"`
	Lifetime    types.String `tfsdk:"lifetime"`
	CA          types.String `tfsdk:"ca"`
	Certificate types.String `tfsdk:"certificate"`
	Key         types.String `tfsdk:"key"`
	Expires     types.String `tfsdk:"expires"`
	Endpoints   types.List   `tfsdk:"endpoints"`
}

func (credentials) Metadata(_ context.Context, _ ephemeral.MetadataRequest, response *ephemeral.MetadataResponse) {
	response.TypeName = "muster_credentials"
}

func (credentials) Schema(_ context.Context, _ ephemeral.SchemaRequest, response *ephemeral.SchemaResponse) {
	response.Schema = schema.Schema{
		Description: "A client certificate for a cluster with `tls = \"managed\"`. Each plan and each apply gets a new one, and neither a plan file nor the state holds it. " +
			"If this configuration declares the cluster, take `cluster` from that resource.",
		Attributes: map[string]schema.Attribute{
			"cluster":     schema.StringAttribute{Required: true, Description: "The cluster's name."},
			"user":        schema.StringAttribute{Optional: true, Description: "The common name, which etcd takes for the user. By default `root`."},
			"lifetime":    schema.StringAttribute{Optional: true, Description: "By default `1h`. A certificate cannot be revoked."},
			"ca":          schema.StringAttribute{Computed: true, Description: "The cluster's CA, in PEM."},
			"certificate": schema.StringAttribute{Computed: true, Description: "In PEM."},
			"key":         schema.StringAttribute{Computed: true, Sensitive: true, Description: "In PEM."},
			"expires":     schema.StringAttribute{Computed: true, Description: "When the certificate ends."},
			"endpoints":   schema.ListAttribute{ElementType: types.StringType, Computed: true, Description: "The members' client URLs, the healthy ones first."},
		},
	}
}

func (c credentials) Open(ctx context.Context, request ephemeral.OpenRequest, response *ephemeral.OpenResponse) {
	var model credentialsModel
	if response.Diagnostics.Append(request.Config.Get(ctx, &model)...); response.Diagnostics.HasError() {
		return
	}
	if c.Client == nil || c.plan.of(model.Cluster).isNew {
		// Unlike a data source, this is opened at plan time even if what it depends on has yet to be made.
		unknown := types.StringUnknown()
		model.CA, model.Certificate, model.Key, model.Expires, model.Endpoints = unknown, unknown, unknown, unknown, types.ListUnknown(types.StringType)
		response.Diagnostics.Append(response.Result.Set(ctx, model)...)
		return
	}
	var bundle api.Credentials
	params := api.IssueCredentialsParams{User: model.User.ValueString(), Lifetime: cmp.Or(model.Lifetime.ValueString(), "1h")}
	err := c.await(ctx, func() (err error) {
		bundle, err = api.Decode[api.Credentials](c.IssueCredentials(ctx, model.Cluster, &params))
		return err
	})
	if failed(&response.Diagnostics, "No certificate was issued", err) {
		return
	}
	model.CA, model.Certificate, model.Key = types.StringValue(bundle.Ca), types.StringValue(bundle.Certificate), types.StringValue(bundle.Key)
	endpoints, diagnostics := types.ListValueFrom(ctx, types.StringType, bundle.Endpoints)
	model.Expires, model.Endpoints = types.StringValue(bundle.Expires.Format(time.RFC3339)), endpoints
	response.Diagnostics.Append(append(diagnostics, response.Result.Set(ctx, model)...)...)
}
