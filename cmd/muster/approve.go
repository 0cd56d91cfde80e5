package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func approveCommand() *cobra.Command {
	return clientCommand("approve NAME INSTANCE", "Let a waiting instance, named by address or id, have a seat", func(s *session, args []string) error {
		waiter, err := api.Decode[api.Waiter](s.ApproveInstance(s.ctx, args[0], args[1]))
		if err != nil {
			return err
		}
		return printResult(s, waiter, fmt.Sprintf("%s at %s, asking from %s, is approved\n", waiter.InstanceID, waiter.Address, waiter.Source))
	})
}
