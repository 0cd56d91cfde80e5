package main

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func updateCommand() *cobra.Command {
	var (
		params api.UpdateMembersParams
		f      following
	)
	command := clientCommand("update NAME", "Bring the running members to the present spec, one at a time", func(s *session, args []string) error {
		plan, err := api.Decode[api.UpdatePlan](s.UpdateMembers(s.ctx, args[0], &api.UpdateMembersParams{DryRun: true}))
		if err != nil {
			return err
		}
		if params.DryRun {
			return printResult(s, plan, updatePlanText(plan, true))
		}
		fmt.Fprint(s.err, updatePlanText(plan, false))
		return s.operate(args[0], f, func() (*http.Response, error) { return s.UpdateMembers(s.ctx, args[0], &params) })
	})
	command.Long = command.Short + ", the leader last.\n\nA member that does not come back healthy is put back as it was, and the update stops."
	command.Flags().BoolVar(&params.DryRun, "dry-run", false, "only show how each member differs")
	quorumLossFlag(command, &params.AllowQuorumLoss)
	return f.flags(command)
}

// updatePlanText shows a diff once, under the first member that has it.
func updatePlanText(plan api.UpdatePlan, withDiffs bool) string {
	var text strings.Builder
	shown := map[string]string{}
	for _, m := range plan.Members {
		what := cmp.Or(strings.Join(m.Changes, ", "), "not known")
		if m.Obstacle == "" {
			fmt.Fprintf(&text, "%s is updated in place: %s\n", m.Name, what)
		} else {
			fmt.Fprintf(&text, "%s can only be replaced (%s): %s\n", m.Name, what, m.Obstacle)
		}
		switch {
		case !withDiffs || m.Diff == "":
		case shown[m.Diff] != "":
			fmt.Fprintf(&text, "  as for %s\n", shown[m.Diff])
		default:
			shown[m.Diff] = m.Name
			text.WriteString(m.Diff)
		}
	}
	for _, note := range plan.Notes {
		fmt.Fprintf(&text, "note: %s\n", note)
	}
	if withDiffs && text.Len() == 0 {
		return fmt.Sprintf("No member differs from revision %d of the spec.\n", plan.Revision)
	}
	return text.String()
}

func defragmentCommand() *cobra.Command {
	var (
		params api.DefragmentParams
		f      following
	)
	command := clientCommand("defragment NAME", "Give etcd's free space back, one member at a time, and clear NOSPACE", func(s *session, args []string) error {
		return s.operate(args[0], f, func() (*http.Response, error) { return s.Defragment(s.ctx, args[0], &params) })
	})
	command.Long = command.Short + ".\n\nUnder NOSPACE it compacts first, which drops every key's history and keeps its present value."
	command.Flags().BoolVar(&params.Compact, "compact", false, "compact first, although the database is not full")
	quorumLossFlag(command, &params.AllowQuorumLoss)
	return f.flags(command)
}
