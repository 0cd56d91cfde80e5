package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func waitCommand() *cobra.Command {
	var (
		need      *choice
		instances []string
		timeout   time.Duration
	)
	command := clientCommand("wait NAME", "Wait until a cluster is healthy, showing what it is waiting for", func(s *session, args []string) error {
		var cluster api.Cluster
		err := s.persist(timeout, func(hold int) (err error) {
			params := api.GetReadyParams{Need: api.Need(need.value), Instances: strings.Join(instances, ","), Wait: hold, Limit: s.limit(0)}
			cluster, err = api.Decode[api.Cluster](s.GetReady(s.ctx, args[0], &params))
			return err
		})
		if err != nil {
			return err
		}
		return printResult(s, cluster, fmt.Sprintf("%s is %s: %s\n", cluster.Name, cluster.Phase, cluster.Reason))
	})
	need = choiceFlag(command, "need", "", "size healthy members, or only quorum", "healthy", "quorum")
	command.Flags().StringSliceVar(&instances, "instances", nil, "ids or addresses that must be healthy members too")
	timeoutFlag(command, &timeout, 15*time.Minute)
	return command
}
