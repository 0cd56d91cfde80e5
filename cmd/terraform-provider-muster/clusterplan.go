package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/muster-boot/muster/internal/api"
)

// ModifyPlan lets the service judge the spec, and say whether it differs: only the service knows the defaults, and that 120s is 2m.
func (r clusterResource) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	config, state := valuesOf(ctx, request.Config.Raw), valuesOf(ctx, request.State.Raw)
	if state != nil && (config == nil || !config["name"].RawEquals(state["name"])) {
		if failed(&response.Diagnostics, "The cluster is protected", checkUnprotected(state)) || config == nil {
			return
		}
		response.RequiresReplace, state = path.Paths{path.Root("name")}, nil
	}
	r.notePlanned(config, state == nil)

	planned := config.with("revision", cty.UnknownVal(cty.Number))
	if config["boot_token"].IsNull() {
		planned["boot_token"] = cty.UnknownVal(cty.String)
		if state != nil {
			planned["boot_token"] = state["boot_token"]
		}
	}
	// The second half of a replacement has no state either, and finds the cluster that the first half is to delete.
	replacing, _ := request.Private.GetKey(ctx, seenKey)
	if state == nil {
		r.checkNew(ctx, config, replacing != nil, &response.Diagnostics)
	} else if r.isUnchanged(ctx, config, &response.Diagnostics) {
		planned = state
	}
	protection := config["deletion_protection"]
	if protection.IsNull() {
		protection = cty.True
	}
	response.Plan.Raw = planned.with("deletion_protection", protection).raw(ctx)
}

func checkUnprotected(state clusterValues) error {
	if !state.protected() {
		return nil
	}
	return fmt.Errorf("this would delete cluster %s, with its CA and its boot token. If you mean it, apply `deletion_protection = false` first", state.name())
}

func (r clusterResource) notePlanned(config clusterValues, isNew bool) {
	if config["name"].IsKnown() {
		r.plan.note(config.name(), func(planned *plannedCluster) {
			planned.isNew = isNew
			_ = gocty.FromCtyValue(config["size"], &planned.size) // an unknown size stays 0
		})
	}
}

// checkNew lets a service be away, since this apply may be about to make it. Terraform plans once more before it creates.
func (r clusterResource) checkNew(ctx context.Context, config clusterValues, replacing bool, diagnostics *diag.Diagnostics) {
	if r.Client == nil || config.checkable() == nil {
		return
	}
	err := r.preview(ctx, config, diagnostics)
	if err == nil && !replacing {
		err = r.checkNotTaken(ctx, config)
	}
	if unreachable(err) {
		diagnostics.AddWarning("The spec of cluster "+config.name()+" was not checked", fmt.Sprintf("%v\n\nThe apply waits up to %s for it.", err, r.timeout))
		return
	}
	refused(diagnostics, err)
}

// checkNotTaken keeps a new resource from overwriting a cluster that is someone else's. The same spec changes nothing, and may be declared again.
func (r clusterResource) checkNotTaken(ctx context.Context, config clusterValues) error {
	_, err := api.Read(r.GetCluster(ctx, config.name(), summary))
	if api.HasCode(err, codeNoCluster) {
		return nil
	}
	if err != nil {
		return err
	}
	result, err := r.apply(ctx, config.name(), config.checkable(), true)
	if err == nil && *result.Changed {
		return fmt.Errorf("cluster %s is already declared, with another spec. To manage it here, import it by its name", config.name())
	}
	return err
}

func (r clusterResource) isUnchanged(ctx context.Context, config clusterValues, diagnostics *diag.Diagnostics) bool {
	if r.Client == nil || config.checkable() == nil {
		return false
	}
	if config.spec() == nil || r.needsNewCluster(config) {
		refused(diagnostics, r.await(ctx, func() error { return r.preview(ctx, config, diagnostics) }))
		return false
	}
	var result api.Cluster
	refused(diagnostics, r.await(ctx, func() (err error) {
		result, err = r.apply(ctx, config.name(), config.spec(), true)
		return err
	}))
	if result.Changed != nil && *result.Changed {
		warn(diagnostics, config, result.Warnings)
	}
	return result.Changed != nil && !*result.Changed
}

// preview checks a spec that is known to be a change.
func (r clusterResource) preview(ctx context.Context, config clusterValues, diagnostics *diag.Diagnostics) error {
	if r.needsNewCluster(config) {
		// A dry run would miss that cluster. This checks all else.
		rendered, err := api.Decode[api.Rendered](r.RenderSpecWithBody(ctx, nil, "application/json", bytes.NewReader(config.checkable())))
		warn(diagnostics, config, rendered.Warnings)
		return err
	}
	result, err := r.apply(ctx, config.name(), config.checkable(), true)
	warn(diagnostics, config, result.Warnings)
	return err
}

// checkable is spec, which does without a boot token that this apply has yet to make.
func (v clusterValues) checkable() []byte {
	if !v["boot_token"].IsKnown() {
		v = v.with("boot_token", cty.NullVal(cty.String))
	}
	return v.spec()
}

// needsNewCluster reports whether one of the dependencies is declared by this same run.
func (r clusterResource) needsNewCluster(config clusterValues) bool {
	var names []string
	_ = gocty.FromCtyValue(config["dependencies"], &names) // the service refuses a null among them
	return slices.ContainsFunc(names, func(name string) bool { return r.plan.of(name).isNew })
}

func warn(diagnostics *diag.Diagnostics, config clusterValues, warnings []string) {
	for _, warning := range warnings {
		diagnostics.AddWarning("muster warns about cluster "+config.name(), warning)
	}
}

// refused reports the service's own message, at the attribute that it names.
func refused(diagnostics *diag.Diagnostics, err error) bool {
	problem, answered := errors.AsType[*api.Problem](err)
	if !answered || (problem.Code != "invalid_spec" && problem.Code != "immutable_field") {
		return failed(diagnostics, "The cluster cannot be declared", err)
	}
	const summary = "muster refuses the spec"
	detail := strings.TrimSuffix(problem.Detail, " (line 1)") // all of the JSON that was sent
	top := problem.Field[:strings.IndexAny(problem.Field+".", ".[")]
	for name := range fields {
		if specName(name) == top {
			diagnostics.AddAttributeError(path.Root(name), summary, strings.Replace(detail, top, name, 1))
			return true
		}
	}
	diagnostics.AddError(summary, detail)
	return true
}
