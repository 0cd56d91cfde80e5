package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

const forceUsage = "go ahead although members are alive"

func resetCommand() *cobra.Command {
	var params api.ResetClusterParams
	command := clientCommand("reset NAME", "End a cluster's formation, so that the next instances found an empty one", func(s *session, args []string) error {
		cluster, err := api.Decode[api.Cluster](s.ResetCluster(s.ctx, args[0], &params))
		if err != nil {
			return err
		}
		return printResult(s, cluster, fmt.Sprintf("%s is reset; its old instances are turned away, so replace them\n", cluster.Name))
	})
	command.Flags().BoolVar(&params.Force, "force", false, forceUsage+"; each stops its daemon at its next check-in")
	return command
}

func deleteCommand() *cobra.Command {
	var (
		force   bool
		timeout time.Duration
	)
	command := clientCommand("delete NAME", "Forget a cluster; no machine is stopped", func(s *session, args []string) error {
		err := s.persist(timeout, func(hold int) error {
			_, err := api.Read(s.DeleteCluster(s.ctx, args[0], &api.DeleteClusterParams{Force: force, Wait: hold}))
			if timeout > 0 && api.HasCode(err, "members_alive") {
				return api.Later("%v", err)
			}
			return err
		})
		if err != nil {
			return err
		}
		return printResult(s, map[string]string{"deleted": args[0]}, args[0]+" is deleted\n")
	})
	command.Flags().BoolVar(&force, "force", false, forceUsage)
	command.Flags().DurationVar(&timeout, "timeout", 0, "how long to wait for the members to be gone")
	return command
}
