package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func leaseCommand() *cobra.Command {
	var (
		wanted  api.LeaseRequest
		reason  *choice
		release bool
		timeout time.Duration
	)
	command := clientCommand("lease NAME MEMBER", "Get permission to take a member down, or give it back", func(s *session, args []string) error {
		if release {
			if _, err := api.Read(s.ReleaseLease(s.ctx, args[0], args[1])); err != nil {
				return err
			}
			return printResult(s, map[string]string{"released": args[1]}, args[1]+" has no lease now\n")
		}
		wanted.Member, wanted.Reason = args[1], api.LeaseReason(reason.value)
		lease, err := s.takeLease(args[0], wanted, timeout)
		if err != nil {
			return err
		}
		ends := fmt.Sprintf("when it is back, run `muster lease %s %s --release`", args[0], lease.Member)
		if lease.Reason == api.LeaseReasonReplace {
			ends = "the lease ends when the seat's new instance is healthy"
		}
		return printResult(s, lease, fmt.Sprintf("%s may be taken down; %s\n", lease.Member, ends))
	})
	reason = choiceFlag(command, "reason", "", "what will be done to the member", "reboot", "replace")
	command.Flags().BoolVar(&release, "release", false, "end the member's lease")
	leaseFlags(command, &wanted, cmp.Or(os.Getenv("USER"), "operator"))
	timeoutFlag(command, &timeout, 5*time.Minute)
	return command
}

func leaseFlags(command *cobra.Command, wanted *api.LeaseRequest, holder string) {
	command.Flags().StringVar(&wanted.Holder, "holder", holder, "who holds the lease, as status shows it")
	command.Flags().BoolVar(&wanted.AllowQuorumLoss, "allow-quorum-loss", false, "let a cluster of fewer than three voters reboot")
}

func (s *session) takeLease(name string, wanted api.LeaseRequest, timeout time.Duration) (lease api.Lease, err error) {
	err = s.persist(timeout, func(hold int) (err error) {
		lease, err = api.Decode[api.Lease](s.TakeLease(s.ctx, name, &api.TakeLeaseParams{Wait: hold}, wanted))
		return err
	})
	return lease, err
}
