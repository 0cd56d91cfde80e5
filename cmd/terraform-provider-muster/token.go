package main

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/setplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/muster-boot/muster/internal/api"
)

// tokenResource is muster_token.
type tokenResource struct{ *service }

type tokenModel struct {
	Name     string       `tfsdk:"name"`
	Role     string       `tfsdk:"role"`
	Clusters []string     `tfsdk:"clusters"`
	Token    types.String `tfsdk:"token"`
	Created  types.String `tfsdk:"created"`
}

func (tokenResource) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = "muster_token"
}

func (tokenResource) Schema(_ context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	replaces := []planmodifier.String{stringplanmodifier.RequiresReplace()}
	response.Schema = schema.Schema{
		Description: "An [API token](security.md#tokens). Any change makes a new one. It cannot be imported, as the service keeps no secret.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{Required: true, PlanModifiers: replaces, Description: "Events show it."},
			"role": schema.StringAttribute{Required: true, PlanModifiers: replaces, Description: "`read-only` or `admin`."},
			"clusters": schema.SetAttribute{
				ElementType: types.StringType, Optional: true, PlanModifiers: []planmodifier.Set{setplanmodifier.RequiresReplace()},
				Description: "The only clusters that it reaches. With none, it reaches all.",
			},
			"token":   schema.StringAttribute{Computed: true, Sensitive: true, Description: "The secret. The state holds it."},
			"created": schema.StringAttribute{Computed: true, Description: "When it was made."},
		},
	}
}

func createdAt(token api.Token) types.String {
	return types.StringValue(token.Created.Format(time.RFC3339Nano))
}

func (r tokenResource) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	var model tokenModel
	if response.Diagnostics.Append(request.Plan.Get(ctx, &model)...); response.Diagnostics.HasError() {
		return
	}
	var token api.Token
	err := r.awaitNew(ctx, func() (err error) {
		token, err = api.Decode[api.Token](r.CreateToken(ctx, api.TokenRequest{Name: model.Name, Role: api.TokenRole(model.Role), Clusters: model.Clusters}))
		return err
	})
	if !failed(&response.Diagnostics, "The token cannot be made", err) {
		model.Token, model.Created = types.StringValue(token.Token), createdAt(token)
		response.Diagnostics.Append(response.State.Set(ctx, model)...)
	}
}

// Read takes a token of the same name that was made at another time for another token, whose secret the state does not have.
func (r tokenResource) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	var model tokenModel
	if response.Diagnostics.Append(request.State.Get(ctx, &model)...); response.Diagnostics.HasError() || r.Client == nil {
		return
	}
	var list api.TokenList
	err := r.await(ctx, func() (err error) {
		list, err = api.Decode[api.TokenList](r.ListTokens(ctx))
		return err
	})
	isSame := func(token api.Token) bool { return token.Name == model.Name && createdAt(token).Equal(model.Created) }
	if !failed(&response.Diagnostics, "The token cannot be read", err) && !slices.ContainsFunc(list.Tokens, isSame) {
		response.State.RemoveResource(ctx)
	}
}

func (tokenResource) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {
	// Each attribute replaces the resource.
}

func (r tokenResource) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	var model tokenModel
	if response.Diagnostics.Append(request.State.Get(ctx, &model)...); response.Diagnostics.HasError() {
		return
	}
	err := r.await(ctx, func() error {
		_, err := api.Read(r.RevokeToken(ctx, model.Name))
		return err
	})
	if !api.HasCode(err, "token_not_found") {
		failed(&response.Diagnostics, "The token cannot be revoked", err)
	}
}
