package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/muster-boot/muster/internal/api"
)

// memberResource is muster_member, the guard of one machine. It refers to the machine, so Terraform destroys it first,
// and destroys the machine only if that succeeds. Its Delete returns once the cluster can spare the machine.
//
// The lease that Delete takes is ended by the service, when the seat's new instance is healthy. It cannot be left to Create:
// Terraform starts no Create until the Delete of every other member has returned.
type memberResource struct {
	*service
	plan  *plan
	turns *turns
}

// guard is the state of a muster_member.
type guard struct {
	Cluster    string `tfsdk:"cluster"`
	InstanceID string `tfsdk:"instance_id"`
}

func (g guard) is(id, address string) bool { return g.InstanceID == id || g.InstanceID == address }

// member never goes by a seat's name or index, as the API would: a machine may be named like another's seat.
func (g guard) member(cluster api.Cluster) *api.ClusterMember {
	if at := slices.IndexFunc(cluster.Members, func(m api.ClusterMember) bool { return g.is(m.InstanceID, m.Address) }); at >= 0 {
		return &cluster.Members[at]
	}
	return nil
}

func (g guard) isWaiting(cluster api.Cluster) bool {
	return slices.ContainsFunc(cluster.Waiting, func(w api.Waiter) bool { return g.is(w.InstanceID, w.Address) })
}

func (g guard) isNewcomer(cluster api.Cluster) bool {
	return slices.ContainsFunc(cluster.Newcomers, func(n api.Newcomer) bool { return g.is(n.InstanceID, n.Address) })
}

// fate is what the plan has in store for a guard. Delete is told nothing else, so it travels in the private state.
type fate struct {
	// Removed is set if no guard takes its place.
	Removed bool `json:"removed"`
	// Size is the cluster's planned size, if known. Where the guard refers to the muster_cluster, that is applied only after the guard is gone.
	Size int `json:"size"`
}

const fateKey = "fate"

func (memberResource) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = "muster_member"
}

func (memberResource) Schema(_ context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	replaces := []planmodifier.String{stringplanmodifier.RequiresReplace()}
	response.Schema = schema.Schema{
		Description: "Keeps one machine from being destroyed until its cluster can spare it. Put the two in a module of their own. Imported as `CLUSTER/INSTANCE_ID`.",
		Attributes: map[string]schema.Attribute{
			"cluster": schema.StringAttribute{Required: true, PlanModifiers: replaces, Description: "The cluster's name."},
			"instance_id": schema.StringAttribute{
				Required: true, PlanModifiers: replaces,
				Description: "The machine's instance id or its address, as `muster status` shows them. It must come from the machine's resource.",
			},
		},
	}
}

func (r memberResource) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	// A replacement is planned twice, the second time with no state but with the private state of the first.
	earlier, _ := request.Private.GetKey(ctx, fateKey)
	planned := fate{Removed: request.Plan.Raw.IsNull()}
	if !request.State.Raw.IsNull() {
		var g guard
		response.Diagnostics.Append(request.State.Get(ctx, &g)...)
		planned.Size = r.plan.of(g.Cluster).size
		response.Diagnostics.Append(response.Private.SetKey(ctx, fateKey, must(json.Marshal(planned)))...)
		return
	}
	var next struct {
		Cluster    types.String `tfsdk:"cluster"`
		InstanceID types.String `tfsdk:"instance_id"`
	}
	response.Diagnostics.Append(request.Plan.Get(ctx, &next)...)
	if earlier == nil && next.InstanceID.IsUnknown() && !next.Cluster.IsUnknown() {
		failed(&response.Diagnostics, "This plan may replace members that have no muster_member", r.checkNewMachine(ctx, next.Cluster.ValueString()))
	}
}

// Create waits for the machine to be a healthy member, or a standby.
// If it fails it leaves no state. A tainted guard would be replaced without its machine, and take a lease that no newcomer ends.
func (r memberResource) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	var g guard
	if response.Diagnostics.Append(request.Plan.Get(ctx, &g)...); response.Diagnostics.HasError() {
		return
	}
	var firstCheckin *time.Time
	err := r.awaitNew(ctx, func() error {
		cluster, err := r.ready(ctx, g.Cluster, api.NeedQuorum, g.InstanceID)
		if m := g.member(cluster); m != nil {
			if firstCheckin == nil {
				firstCheckin = &m.LastCheckin
			}
			err = r.releaseIfStayed(ctx, cluster, m, m.Adopted || m.LastCheckin.After(*firstCheckin))
		} else if api.HasCode(err, "not_yet") && r.isStandby(ctx, g) {
			err = nil
		}
		if err != nil {
			return err
		}
		return r.annotate(ctx, g.Cluster, guardPrefix+g.InstanceID, "guarded")
	})
	if !failed(&response.Diagnostics, "Instance "+g.InstanceID+" has not joined cluster "+g.Cluster, r.explain(ctx, g, err)) {
		r.noteProgress()
		response.State.Raw = request.Plan.Raw
	}
}

func (r memberResource) isStandby(ctx context.Context, g guard) bool {
	cluster, err := r.cluster(ctx, g.Cluster)
	return err == nil && g.isWaiting(cluster) && cluster.Phase == api.PhaseHealthy && len(cluster.Leases) == 0 && cluster.Counts.Members >= cluster.Sizes().MaxSize
}

// releaseIfStayed ends the lease on a machine that was not replaced after all, as when an apply was stopped and its change taken back.
// Under a fixed address a machine that is gone could be taken for its successor, so it must have shown that it lives.
func (r memberResource) releaseIfStayed(ctx context.Context, cluster api.Cluster, m *api.ClusterMember, lives bool) error {
	lease := leaseOn(cluster, m)
	switch {
	case lease == nil || lease.Holder != holder:
		return nil
	case !lives:
		return api.Later("%s still has the lease of an earlier apply, which ends once it checks in or is replaced", m.Name)
	}
	_, err := api.Read(r.ReleaseLease(ctx, cluster.Name, m.Address))
	return err
}

// Read keeps a guard whose machine is no member, or whose cluster is unknown: without it, nothing would hold the machine back.
func (r memberResource) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	var g guard
	if response.Diagnostics.Append(request.State.Get(ctx, &g)...); response.Diagnostics.HasError() || r.Client == nil {
		return
	}
	err := r.await(ctx, func() error {
		annotations, err := r.annotations(ctx, g.Cluster)
		if err == nil && annotations[guardPrefix+g.InstanceID] == "" {
			err = r.annotate(ctx, g.Cluster, guardPrefix+g.InstanceID, "guarded") // it was imported, or the store was lost
		}
		return err
	})
	if !api.HasCode(err, codeNoCluster) {
		failed(&response.Diagnostics, "The member cannot be read", err)
	}
}

func (memberResource) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {
	// Each attribute replaces the resource.
}

func (r memberResource) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	var (
		g       guard
		planned fate
	)
	if response.Diagnostics.Append(request.State.Get(ctx, &g)...); response.Diagnostics.HasError() {
		return
	}
	text, _ := request.Private.GetKey(ctx, fateKey)
	_ = json.Unmarshal(text, &planned) // with none it is taken to be replaced, which asks the most
	failed(&response.Diagnostics, "Instance "+g.InstanceID+" of cluster "+g.Cluster+" is not destroyed", r.explain(ctx, g, r.turns.wait(ctx, g, planned)))
}

func (r memberResource) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	var g guard
	g.Cluster, g.InstanceID, _ = strings.Cut(request.ID, "/")
	err := r.await(ctx, func() error {
		if g.Cluster == "" || g.InstanceID == "" {
			return errors.New("the id must be CLUSTER/INSTANCE_ID")
		}
		cluster, err := r.cluster(ctx, g.Cluster)
		if err == nil && g.member(cluster) == nil && !g.isWaiting(cluster) {
			return fmt.Errorf("cluster %s has no member or standby with the instance id or address %q; see `muster status %[1]s`", g.Cluster, g.InstanceID)
		}
		return err
	})
	if !failed(&response.Diagnostics, "The member cannot be imported", err) {
		response.Diagnostics.Append(response.State.Set(ctx, g)...)
	}
}
