package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/cmd/muster/internal/roll"
	"github.com/muster-boot/muster/internal/api"
)

const rollHelp = `For each member, the leader last: take a lease, run the step, and wait until the seat is healthy.
It stops at the first failure. Run it again to resume.

--exec runs COMMAND with sh. Its environment has MUSTER_CLUSTER, MUSTER_NAME, MUSTER_INDEX, MUSTER_INSTANCE_ID,
MUSTER_ADDRESS, MUSTER_HOSTNAME, MUSTER_ZONE and MUSTER_REASON.

--terraform plans with -replace, or under --reboot with -target, refuses a plan that takes down anything else,
and applies it. Options such as -var-file go after --.`

func rollCommand() *cobra.Command {
	var (
		r         roll.Roll
		shell     = roll.Exec{Input: os.Stdin, Output: os.Stderr}
		terraform roll.Terraform
		reboot    bool
		timeout   time.Duration
	)
	use := "roll NAME (--exec COMMAND | --terraform DIR [-- OPTION...])"
	command := clientCommand(use, "Replace or reboot every member, one at a time", func(s *session, args []string) error {
		name := args[0]
		r.Service, r.Step, r.Progress, r.Lease.Reason = rolled{s, name, timeout}, shell, s.err, api.LeaseReasonReplace
		if reboot {
			r.Lease.Reason = api.LeaseReasonReboot
		}
		service := sha256.Sum256([]byte(s.Server))
		r.Journal = cmp.Or(r.Journal, filepath.Join(stateDir(), "rolls", fmt.Sprintf("%s-%x", url.PathEscape(name), service[:4])))
		if terraform.Dir != "" {
			r.Step, terraform.Service, terraform.Output = &terraform, r.Service, s.err
			if err := terraform.Open(s.ctx); err != nil {
				return err
			}
			defer terraform.Close()
		}
		members, err := r.Run(s.ctx)
		if err != nil {
			return err
		}
		if members == nil {
			return printResult(s, map[string][]string{"rolled": {}}, fmt.Sprintf("no member of %s is outdated\n", name))
		}
		return printResult(s, map[string][]string{"rolled": members}, fmt.Sprintf("%s is rolled: all %d seats are done\n", name, len(members)))
	})
	command.Long = rollHelp
	command.Args = func(command *cobra.Command, args []string) (err error) {
		var options []string
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			args, options = args[:dash], args[dash:]
		}
		switch {
		case (strings.TrimSpace(shell.Command) == "") == (terraform.Dir == ""):
			return errors.New("give either --exec COMMAND or --terraform DIR")
		case terraform.Dir == "" && len(options) > 0:
			return errors.New("options after -- are Terraform's, and need --terraform")
		case reboot && r.OnlyOutdated:
			return errors.New("a reboot leaves a member as outdated as it is; --outdated is for a roll that replaces")
		case !reboot && (r.StepWaits || r.Lease.AllowQuorumLoss):
			return errors.New("--step-waits and --allow-quorum-loss need --reboot")
		}
		terraform.Arguments, err = roll.ParseArguments(options)
		return errors.Join(arguments(command, args), err)
	}
	flags := command.Flags()
	flags.StringVar(&shell.Command, "exec", "", "the step is this shell command")
	flags.StringVar(&terraform.Dir, "terraform", "", "the step is a plan and an apply in this folder")
	flags.StringVar(&terraform.Program, "terraform-bin", "", "the program to run; by default terraform, or else tofu")
	flags.BoolVar(&r.OnlyOutdated, "outdated", false, "only the members that differ from the spec")
	flags.BoolVar(&reboot, "reboot", false, "expect the same instance back")
	flags.BoolVar(&r.StepWaits, "step-waits", false, "the step returns only after the restart, so the member need not be seen down")
	flags.BoolVar(&r.Restart, "restart", false, "forget an unfinished roll, and begin anew")
	flags.StringVar(&r.Journal, "journal", "", "the file that holds the roll's progress; by default one in "+filepath.Join(stateDir(), "rolls"))
	flags.DurationVar(&timeout, "timeout", 15*time.Minute, "how long to wait for each lease, and for each seat after its step")
	harmlessFlag(command, &terraform.Harmless)
	leaseFlags(command, &r.Lease, cmp.Or(os.Getenv("USER"), "operator"))
	return command
}

// rolled is the API as a roll of one cluster sees it.
type rolled struct {
	s       *session
	name    string
	timeout time.Duration
}

func (r rolled) Cluster() (api.Cluster, error) { return r.s.cluster(r.name) }

func (r rolled) Clusters() ([]api.Cluster, error) {
	list, err := api.Decode[api.ClusterList](r.s.ListClusters(r.s.ctx, nil))
	return list.Clusters, err
}

func (r rolled) Events(after int64) ([]api.Event, error) {
	list, err := api.Decode[api.EventList](r.s.ListEvents(r.s.ctx, r.name, &api.ListEventsParams{After: after}))
	return list.Events, err
}

func (r rolled) Ready(instance string, hold int) (api.Cluster, error) {
	return api.Decode[api.Cluster](r.s.GetReady(r.s.ctx, r.name, &api.GetReadyParams{Need: api.NeedQuorum, Instances: instance, Wait: hold}))
}

func (r rolled) TakeLease(wanted api.LeaseRequest, hold int) error {
	_, err := api.Read(r.s.TakeLease(r.s.ctx, r.name, &api.TakeLeaseParams{Wait: hold}, wanted))
	return err
}

func (r rolled) ReleaseLease(member string) error {
	_, err := api.Read(r.s.ReleaseLease(r.s.ctx, r.name, member))
	return err
}

func (r rolled) Persist(try func(hold int) error) error { return r.s.persist(r.timeout, try) }
