package main

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func retireCommand() *cobra.Command {
	var timeout time.Duration
	command := clientCommand("retire NAME MEMBER", "Remove a member for good, if the cluster can spare it", func(s *session, args []string) error {
		name, member := args[0], args[1]
		// Asked once only: by a second time, the seat's name may be its successor's.
		response, err := s.RetireMember(s.ctx, name, member)
		if _, err := api.Read(response, err); err != nil {
			return err
		}
		var cluster api.Cluster
		err = s.persist(timeout, func(int) (err error) {
			cluster, err = s.page(name, 100) // only a Raft cluster keeps a retiring member, and it has no more
			if response.StatusCode == http.StatusAccepted && slices.ContainsFunc(cluster.Members, func(m api.ClusterMember) bool { return m.Retiring }) {
				return api.Later("%s is marked as retiring, and muster will remove it by itself: %s", member, cluster.Reason)
			}
			return err
		})
		if err != nil {
			return err
		}
		return printResult(s, cluster, fmt.Sprintf("%s is retired; its instance can be destroyed\n", member))
	})
	command.Long = command.Short + ".\nMEMBER is a seat's name or index, or its instance's id or address. Lower `size` and `max_size` first, or a standby takes the seat."
	timeoutFlag(command, &timeout, 5*time.Minute)
	return command
}
