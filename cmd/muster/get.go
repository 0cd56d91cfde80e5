package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/spec"
)

func getCommand() *cobra.Command {
	command := clientCommand("get NAME", "Print a cluster's spec, in a form that can be applied again", func(s *session, args []string) error {
		cluster, err := api.Decode[api.Cluster](s.GetCluster(s.ctx, args[0], &api.GetClusterParams{Limit: new(0)}))
		if err != nil {
			return err
		}
		return printResult(s, cluster.Spec, string(spec.YAML(cluster.Spec)))
	})
	command.Long = command.Short + ".\n\nA secret reads (secret), which keeps the stored value when it is applied. The boot token is shown to an admin."
	return command
}

func endpointsCommand() *cobra.Command {
	return clientCommand("endpoints NAME", "Print the healthy members' client URLs, joined by commas", func(s *session, args []string) error {
		found, err := api.Decode[api.Endpoints](s.GetEndpoints(s.ctx, args[0]))
		if err != nil {
			return err
		}
		// Given an empty list, etcdctl would call localhost.
		if len(found.Endpoints) == 0 {
			return &api.Problem{Status: http.StatusServiceUnavailable, Detail: fmt.Sprintf("cluster %s has no healthy member; `muster status %[1]s` says why", args[0])}
		}
		return printResult(s, found, strings.Join(found.Endpoints, ",")+"\n")
	})
}
