package roll

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/muster-boot/muster/cmd/muster/internal/tfplan"
	"github.com/muster-boot/muster/internal/api"
)

// Terraform is a step that plans a change of one member's resource, checks that plan and applies it.
type Terraform struct {
	// Dir is an initialised root module.
	Dir string
	// Program is Terraform's or OpenTofu's. Empty means whichever is on PATH.
	Program   string
	Arguments Arguments
	Harmless  tfplan.Harmless
	Service   Service
	Output    io.Writer

	cli   *tfexec.Terraform
	plans string
}

// Open finds the program, and makes a private folder for plans, which hold secrets. Close removes it.
func (t *Terraform) Open(ctx context.Context) error {
	program, err := findProgram(t.Program)
	if err != nil {
		return err
	}
	if t.cli, err = tfexec.NewTerraform(t.Dir, program); err != nil {
		return err
	}
	version, _, err := t.cli.Version(ctx, false)
	if err != nil {
		return err
	}
	if takesVariablesAtApply(program, version.Segments()) {
		t.Arguments.apply = slices.Concat(t.Arguments.apply, t.Arguments.variables)
	}
	if t.plans, err = os.MkdirTemp("", "muster-roll-"); err != nil {
		return err
	}
	if workspace := os.Getenv("TF_WORKSPACE"); workspace != "" {
		if err := t.enter(ctx, workspace); err != nil {
			return errors.Join(fmt.Errorf("TF_WORKSPACE is %s: %w", workspace, err), t.Close())
		}
	}
	_ = t.cli.SetWaitDelay(stopGrace) // Windows has no gentle stop to wait for
	return nil
}

// enter makes every later command run in a workspace. terraform-exec drops TF_WORKSPACE, so a script sets it again.
// Selecting the workspace instead would change the folder for everyone else who works in it.
func (t *Terraform) enter(ctx context.Context, workspace string) error {
	if selected, err := t.cli.WorkspaceShow(ctx); err == nil && selected == workspace {
		return nil
	}
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	script := fmt.Sprintf("#!/bin/sh\nexport TF_WORKSPACE=%s\nexec %s \"$@\"\n", quote(workspace), quote(t.cli.ExecPath()))
	path, err := filepath.Abs(filepath.Join(t.plans, "terraform"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(script), 0o700); err != nil {
		return err
	}
	if t.cli, err = tfexec.NewTerraform(t.Dir, path); err != nil {
		return err
	}
	if _, err = t.cli.WorkspaceShow(ctx); errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w; set TMPDIR to a folder from which programs may run", err)
	}
	return err
}

// Close removes the plans.
func (t *Terraform) Close() error { return os.RemoveAll(t.plans) }

// findProgram returns an absolute path, since the program runs in another folder.
func findProgram(given string) (string, error) {
	names := []string{"terraform", "tofu"}
	if given != "" {
		names = []string{given}
	}
	var missing error
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err == nil {
			return filepath.Abs(path)
		}
		missing = errors.Join(missing, err)
	}
	return "", fmt.Errorf("name Terraform or OpenTofu with --terraform-bin: %w", missing)
}

func (t *Terraform) state(ctx context.Context) (tfplan.Resources, error) {
	state, err := t.cli.Show(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the state in %s: %w", t.Dir, err)
	}
	resources, err := tfplan.FromState(state)
	if err != nil {
		return nil, fmt.Errorf("reading the state in %s: %w", t.Dir, err)
	}
	return resources, nil
}

// Survey implements Step. It notes each member's resource, which could not be found any more once its instance is gone.
func (t *Terraform) Survey(ctx context.Context, seats []*Seat) error {
	state, err := t.state(ctx)
	if err != nil {
		return err
	}
	index, taken := state.Index(), map[string]string{}
	for _, seat := range seats {
		resource, err := index.Find(seat.Old)
		if err != nil {
			return fmt.Errorf("in the state of %s, %w; for instances that Terraform does not manage one by one, use --exec", t.Dir, err)
		}
		if other := taken[resource.Address]; other != "" {
			return fmt.Errorf("%s stands for both %s and %s, so Terraform cannot take them one at a time; use --exec", resource.Address, other, seat.Old.Name)
		}
		seat.Resource, seat.ResourceID, taken[resource.Address] = resource.Address, resource.ID(), seat.Old.Name
	}
	return nil
}

// Prepare implements Step.
func (t *Terraform) Prepare(ctx context.Context, turn Turn) (func() error, error) {
	if turn.Resource == "" {
		// The roll was begun with another kind of step.
		if err := t.Survey(ctx, []*Seat{turn.Seat}); err != nil {
			return nil, err
		}
	}
	aim, err := t.aim(ctx, turn)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(t.plans, "plan")
	changes, err := t.cli.Plan(ctx, slices.Concat(t.Arguments.plan, aim, []tfexec.PlanOption{tfexec.Out(file)})...)
	if err != nil {
		return nil, fmt.Errorf("planning: %w", err)
	}
	shown, err := t.cli.ShowPlanFile(ctx, file, tfexec.JSONNumber(true))
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	plan, err := tfplan.FromPlan(shown)
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	if err := t.check(plan, turn); err != nil {
		return nil, err
	}
	target := plan.At(turn.Resource)
	switch {
	case turn.Reason == api.LeaseReasonReplace && !turn.Replaced && !turn.Interrupted && target == nil:
		return nil, fmt.Errorf("the plan does not know %s any more; if it was moved, use --restart", turn.Resource)
	case !changes, turn.Reason == api.LeaseReasonReboot && target.Harm(t.Harmless) == "":
		return nil, nil
	}
	for _, line := range plan.Changes() {
		fmt.Fprintln(t.Output, "  "+line)
	}
	if len(aim) > 0 {
		turn.ResourceID = target.ID()
	}
	return func() error {
		// Only this output is shown. That of `show -json` holds sensitive values in clear.
		t.cli.SetStdout(t.Output)
		defer t.cli.SetStdout(nil)
		return t.cli.Apply(ctx, append(slices.Clone(t.Arguments.apply), tfexec.DirOrPlan(file))...)
	}, nil
}

// aim returns nothing where the instance has been replaced already, so that the plan only finishes what follows from that.
func (t *Terraform) aim(ctx context.Context, turn Turn) ([]tfexec.PlanOption, error) {
	switch {
	case turn.Reason == api.LeaseReasonReboot:
		return []tfexec.PlanOption{tfexec.Target(turn.Resource)}, nil
	case turn.Replaced:
		return nil, nil
	case turn.Interrupted:
		if state, err := t.state(ctx); err != nil || state.At(turn.Resource).ID() != turn.ResourceID {
			return nil, err
		}
	}
	// With -target, what depends on the instance would be left pointing at the old one.
	return []tfexec.PlanOption{tfexec.Replace(turn.Resource)}, nil
}

func (t *Terraform) check(plan tfplan.Resources, turn Turn) error {
	if turn.Replaced && plan.At(turn.Resource).Harm(t.Harmless) != "" {
		return fmt.Errorf("its new instance has arrived, yet the plan would take %s down again; if it is only tainted, run `terraform untaint '%[1]s'`", turn.Resource)
	}
	var clusters []api.Cluster
	err := t.Service.Persist(func(int) (err error) {
		clusters, err = t.Service.Clusters()
		return err
	})
	if err != nil {
		return err
	}
	step := tfplan.Step{Address: turn.Resource, Instances: []api.ClusterMember{turn.Old, turn.Target}, InPlace: turn.Reason == api.LeaseReasonReboot}
	return plan.CheckStep(step, clusters, t.Harmless)
}
