package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/api"
)

// clusterResource is muster_cluster. Its state holds the spec as it was typed, and its private state, under seenKey,
// the same as the service last showed it. A field that the service now shows otherwise was changed outside.
type clusterResource struct {
	*service
	plan  *plan
	turns *turns
}

const seenKey = "seen"

// shownSpec is a spec as the service shows it: with its defaults, and without its secrets.
type shownSpec map[string]json.RawMessage

var summary = &api.GetClusterParams{Limit: new(0)}

func (clusterResource) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = "muster_cluster"
}

func (r clusterResource) apply(ctx context.Context, name string, spec []byte, dryRun bool) (api.Cluster, error) {
	return api.Decode[api.Cluster](r.ApplyClusterWithBody(ctx, name, &api.ApplyClusterParams{DryRun: dryRun, Limit: new(0)}, "application/json", bytes.NewReader(spec)))
}

func (r clusterResource) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	config := valuesOf(ctx, request.Config.Raw)
	// The plan could not check this if the service was away.
	if refused(&response.Diagnostics, r.awaitNew(ctx, func() error { return r.checkNotTaken(ctx, config) })) {
		return
	}
	if seen := r.declare(ctx, config, valuesOf(ctx, request.Plan.Raw), &response.State, &response.Diagnostics); seen != nil {
		response.Diagnostics.Append(response.Private.SetKey(ctx, seenKey, seen)...)
	}
}

func (r clusterResource) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	if seen := r.declare(ctx, valuesOf(ctx, request.Config.Raw), valuesOf(ctx, request.Plan.Raw), &response.State, &response.Diagnostics); seen != nil {
		response.Diagnostics.Append(response.Private.SetKey(ctx, seenKey, seen)...)
	}
}

// declare applies the configured spec and sets the state. It returns the spec as the service shows it, or nil.
func (r clusterResource) declare(ctx context.Context, config, planned clusterValues, state *tfsdk.State, diagnostics *diag.Diagnostics) []byte {
	protection := protectionOff
	if planned.protected() {
		protection = ""
	}
	var (
		cluster api.Cluster
		shown   struct {
			BootToken string `json:"boot_token"`
		}
	)
	err := r.await(ctx, func() (err error) {
		if cluster, err = r.apply(ctx, config.name(), config.spec(), false); err != nil {
			return err
		}
		return r.annotate(ctx, config.name(), protectionKey, protection)
	})
	if refused(diagnostics, err) || refused(diagnostics, json.Unmarshal(cluster.Spec, &shown)) {
		return nil
	}
	r.noteProgress()
	r.notePlanned(config, false)
	for name, value := range (clusterValues{"revision": cty.NumberIntVal(int64(cluster.Revision)), "boot_token": cty.StringVal(shown.BootToken)}) {
		if !planned[name].IsKnown() {
			planned[name] = value
		}
	}
	state.Raw = planned.raw(ctx)
	return cluster.Spec
}

func (r clusterResource) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	if r.Client == nil {
		return
	}
	var (
		state       = valuesOf(ctx, request.State.Raw)
		cluster     api.Cluster
		annotations api.Annotations
	)
	err := r.await(ctx, func() (err error) {
		if cluster, err = api.Decode[api.Cluster](r.GetCluster(ctx, state.name(), summary)); err == nil {
			annotations, err = r.annotations(ctx, state.name())
		}
		return err
	})
	if api.HasCode(err, codeNoCluster) {
		response.State.RemoveResource(ctx)
		return
	}
	if err == nil {
		seen, _ := request.Private.GetKey(ctx, seenKey)
		state, err = state.refreshed(seen, cluster)
	}
	if !failed(&response.Diagnostics, "The cluster cannot be read", err) {
		response.State.Raw = state.with("deletion_protection", cty.BoolVal(annotations[protectionKey] != protectionOff)).raw(ctx)
		response.Diagnostics.Append(response.Private.SetKey(ctx, seenKey, cluster.Spec)...)
	}
}

// refreshed takes over each field that has changed since the service showed the spec seen, which is nil for an import.
// A secret that has changed does not show here. The plan's dry run finds it.
func (v clusterValues) refreshed(seen []byte, cluster api.Cluster) (_ clusterValues, err error) {
	var then, now shownSpec
	_ = json.Unmarshal(seen, &then) // with none, every field has changed
	if err := json.Unmarshal(cluster.Spec, &now); err != nil {
		return nil, err
	}
	next := maps.Clone(v)
	for name, f := range fields {
		if key := specName(name); !bytes.Equal(then[key], now[key]) {
			if next[name], err = f.read(now[key]); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return next.with("revision", cty.NumberIntVal(int64(cluster.Revision))), nil
}

// Delete does not wait for the members to be gone. Their machines do not depend on the cluster, and may be waiting for this.
func (r clusterResource) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	state := valuesOf(ctx, request.State.Raw)
	// A plan does not show the provider that -replace was given.
	if failed(&response.Diagnostics, "The cluster is protected", checkUnprotected(state)) {
		return
	}
	err := r.await(ctx, func() error { return r.turns.deleteCluster(ctx, state.name()) })
	failed(&response.Diagnostics, "The cluster cannot be deleted", err)
}

func (clusterResource) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	resource.ImportStatePassthroughID(ctx, path.Root("name"), request, response)
}
