package main

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func applyCommand() *cobra.Command {
	var (
		file   string
		params api.ApplyClusterParams
	)
	command := clientCommand("apply -f FILE", "Declare a cluster, or change its spec", func(s *session, _ []string) error {
		given, data, err := loadSpec(file)
		if err != nil {
			return err
		}
		params.Limit = s.limit(0)
		response, err := s.ApplyClusterWithBody(s.ctx, given.Name, &params, "application/yaml", bytes.NewReader(data))
		cluster, err := api.Decode[api.Cluster](response, err)
		if err != nil {
			return err
		}
		s.warn(cluster.Warnings)
		outcome := "is unchanged"
		switch changed := cluster.Changed != nil && *cluster.Changed; {
		case changed && params.DryRun:
			outcome = "would change; nothing was applied"
		case response.StatusCode == http.StatusCreated:
			outcome = fmt.Sprintf("is declared; `muster user-data %s` prints its user_data", cluster.Name)
		case changed:
			outcome = fmt.Sprintf("is now at revision %d", cluster.Revision)
		}
		var diff string
		if cluster.Diff != nil {
			diff = cluster.Diff.Spec + cluster.Diff.Rendered
		}
		return printResult(s, cluster, fmt.Sprintf("%scluster %s %s\n", diff, cluster.Name, outcome))
	})
	command.Flags().StringVarP(&file, "file", "f", "", "the spec, in YAML or JSON; - reads standard input")
	command.Flags().BoolVar(&params.DryRun, "dry-run", false, "check the spec and show what would change, but change nothing")
	must(command.MarkFlagRequired("file"))
	return command
}
