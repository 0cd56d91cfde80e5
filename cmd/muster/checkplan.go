package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/cmd/muster/internal/tfplan"
	"github.com/muster-boot/muster/internal/api"
)

func checkPlanCommand() *cobra.Command {
	var (
		harmless    tfplan.Harmless
		parallelism int
	)
	command := clientCommand("check-plan FILE", "Refuse a Terraform plan that takes down more members than a cluster can spare", func(s *session, args []string) error {
		plan, err := readPlan(args[0])
		if err != nil {
			return usageError{fmt.Errorf("%s: %w", args[0], err)}
		}
		list, err := api.Decode[api.ClusterList](s.ListClusters(s.ctx, nil))
		if err != nil {
			return err
		}
		verdicts := plan.Check(list.Clusters, harmless, parallelism)
		var text strings.Builder
		for _, verdict := range verdicts {
			text.WriteString(verdict.String())
		}
		if len(verdicts) == 0 {
			text.WriteString("no member of any cluster matches any resource in this plan, so nothing was checked\n")
		}
		if err := printResult(s, map[string][]tfplan.Verdict{"clusters": verdicts}, text.String()); err != nil {
			return err
		}
		if at := slices.IndexFunc(verdicts, func(v tfplan.Verdict) bool { return !v.Safe }); at >= 0 {
			if stalls := verdicts[at].Stalls; len(stalls) > 0 {
				return fmt.Errorf("cluster %s: %s", verdicts[at].Cluster, stalls[0])
			}
			var resources []string
			for _, loss := range verdicts[at].Losses {
				resources = append(resources, loss.Resource)
			}
			return fmt.Errorf("cluster %s cannot spare %s; `muster roll` takes them one at a time", verdicts[at].Cluster, strings.Join(resources, ", "))
		}
		return nil
	})
	command.Long = command.Short + ".\nFILE is the output of `terraform show -json PLAN`; - reads standard input."
	command.ValidArgsFunction = cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt)
	harmlessFlag(command, &harmless)
	command.Flags().IntVar(&parallelism, "parallelism", tfplan.DefaultParallelism, "the apply's -parallelism, for machines that have a muster_member")
	return command
}

func harmlessFlag(command *cobra.Command, harmless *tfplan.Harmless) {
	command.Flags().StringSliceVar((*[]string)(harmless), "harmless", nil, "attributes, beside tags and the like, whose change takes no machine down")
}

func readPlan(path string) (tfplan.Resources, error) {
	read := func() ([]byte, error) { return os.ReadFile(path) }
	if path == "-" {
		read = func() ([]byte, error) { return io.ReadAll(os.Stdin) }
	}
	data, err := read()
	if failed, is := errors.AsType[*os.PathError](err); is {
		err = failed.Err
	}
	if err != nil {
		return nil, err
	}
	return tfplan.Parse(data)
}
