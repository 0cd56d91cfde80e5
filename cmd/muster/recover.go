package main

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func recoverCommand() *cobra.Command {
	var (
		params api.RecoverClusterParams
		wanted api.RecoverRequest
		f      following
	)
	command := clientCommand("recover NAME", "After quorum is lost for good, bring a cluster back from its survivors' data", func(s *session, args []string) error {
		name := args[0]
		if wanted.Confirm != name && !params.DryRun {
			return usageError{fmt.Errorf("a recovery must be confirmed by the cluster's name: --confirm %s; --dry-run shows what it would do", name)}
		}
		fmt.Fprintln(s.err, "Finding out which members still check in, which takes up to 45 s.")
		plan, err := askUntilAnswered[api.Recovery](s, f.timeout, func() (*http.Response, error) { return s.RecoverCluster(s.ctx, name, &params, wanted) })
		if err != nil {
			return err
		}
		if params.DryRun || plan.Operation == nil {
			return printResult(s, plan, recoveryText(plan)+fmt.Sprintf("Nothing was changed. To go ahead: muster recover %s --confirm %[1]s\n", name))
		}
		fmt.Fprint(s.err, recoveryText(plan))
		return s.follow(name, f, *plan.Operation)
	})
	command.Long = command.Short + ".\n\nEach survivor stops and sends a copy of its data. The cluster starts again from the newest, on the survivors' machines.\n" +
		"The other members are given up, and are turned away if they come back."
	command.Flags().BoolVar(&params.DryRun, "dry-run", false, "only show the survivors, who is given up, and what may be lost")
	command.Flags().StringVar(&wanted.Confirm, "confirm", "", "the cluster's name again")
	return f.flags(command)
}

// recoveryText is empty for a recovery that was under way already.
func recoveryText(plan api.Recovery) string {
	var survivors []string
	for _, one := range plan.Survivors {
		if survivors = append(survivors, one.Name); one.Applied > 0 {
			survivors[len(survivors)-1] += fmt.Sprintf(" (log entry %d)", one.Applied)
		}
	}
	if survivors == nil {
		return ""
	}
	return fmt.Sprintf("Survivors:   %s\nNewest data: %s\nGiven up:    %s\nMay be lost: %s\n", strings.Join(survivors, ", "),
		cmp.Or(plan.Newest, "not known until their copies are compared"), cmp.Or(strings.Join(plan.GivenUp, ", "), "nobody"), plan.Loss)
}

func rebuildCommand() *cobra.Command {
	var f following
	return f.flags(clientCommand("rebuild NAME MEMBER", "Set a member's damaged data aside, and join it again on the same machine", func(s *session, args []string) error {
		return s.operate(args[0], f, func() (*http.Response, error) { return s.RebuildMember(s.ctx, args[0], args[1]) })
	}))
}
