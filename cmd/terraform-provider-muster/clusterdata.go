package main

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/spec"
)

// clusterData is the data source muster_cluster.
type clusterData struct{ *service }

type clusterDataModel struct {
	Name      string        `tfsdk:"name"`
	Need      types.String  `tfsdk:"need"`
	Instances []string      `tfsdk:"instances"`
	Members   []memberModel `tfsdk:"members"`
	Endpoints []string      `tfsdk:"endpoints"`
}

type memberModel struct {
	Name       string `tfsdk:"name"`
	Index      int    `tfsdk:"index"`
	InstanceID string `tfsdk:"instance_id"`
	Address    string `tfsdk:"address"`
	Healthy    bool   `tfsdk:"healthy"`
}

func (clusterData) Metadata(_ context.Context, _ datasource.MetadataRequest, response *datasource.MetadataResponse) {
	response.TypeName = "muster_cluster"
}

func (clusterData) Schema(_ context.Context, _ datasource.SchemaRequest, response *datasource.SchemaResponse) {
	response.Schema = schema.Schema{
		Description: "Waits for a cluster, and lists its members. A read-only token will do. " +
			"If this configuration makes the machines, give it `depends_on` them, or it waits at plan time.",
		Attributes: map[string]schema.Attribute{
			"name":      schema.StringAttribute{Required: true, Description: "The cluster's name."},
			"need":      schema.StringAttribute{Optional: true, Description: "[`healthy`](health.md), which is the default, or `quorum`."},
			"instances": schema.ListAttribute{ElementType: types.StringType, Optional: true, Description: "Ids or addresses that must be healthy members too."},
			"endpoints": schema.ListAttribute{ElementType: types.StringType, Computed: true, Description: "The voters' client URLs, in order of index. A group has none."},
			"members": schema.ListNestedAttribute{Computed: true, Description: "In order of index.", NestedObject: schema.NestedAttributeObject{
				Attributes: map[string]schema.Attribute{
					"name":        schema.StringAttribute{Computed: true, Description: "The seat's."},
					"index":       schema.Int64Attribute{Computed: true, Description: "The seat's."},
					"instance_id": schema.StringAttribute{Computed: true, Description: "The machine's."},
					"address":     schema.StringAttribute{Computed: true, Description: "The machine's."},
					"healthy":     schema.BoolAttribute{Computed: true, Description: "Whether it serves."},
				},
			}},
		},
	}
}

func (d clusterData) Read(ctx context.Context, request datasource.ReadRequest, response *datasource.ReadResponse) {
	var model clusterDataModel
	if response.Diagnostics.Append(request.Config.Get(ctx, &model)...); response.Diagnostics.HasError() {
		return
	}
	var (
		cluster api.Cluster
		shown   spec.Spec
	)
	need := api.Need(cmp.Or(model.Need.ValueString(), string(api.NeedHealthy)))
	err := d.await(ctx, func() (err error) {
		if cluster, err = d.ready(ctx, model.Name, need, strings.Join(model.Instances, ",")); err != nil {
			return err
		}
		return json.Unmarshal(cluster.Spec, &shown)
	})
	if failed(&response.Diagnostics, "Cluster "+model.Name+" is not ready", err) {
		return
	}
	model.Members, model.Endpoints = []memberModel{}, []string{}
	for _, m := range cluster.Members {
		model.Members = append(model.Members, memberModel{m.Name, m.Index, m.InstanceID, m.Address, m.Serving()})
		if address, err := netip.ParseAddr(m.Address); err == nil && m.Role == api.RoleVoter {
			model.Endpoints = append(model.Endpoints, shown.ClientURL(address))
		}
	}
	response.Diagnostics.Append(response.State.Set(ctx, model)...)
}
