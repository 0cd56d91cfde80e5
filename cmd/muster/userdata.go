package main

import (
	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func userDataCommand() *cobra.Command {
	var format *choice
	command := clientCommand("user-data NAME", "Print the user_data of a cluster's instances", func(s *session, args []string) error {
		body, err := api.Read(s.GetUserData(s.ctx, args[0], &api.GetUserDataParams{Format: api.UserDataFormat(format.value)}))
		if err != nil {
			return err
		}
		return printResult(s, map[string]string{"user_data": string(body)}, string(body))
	})
	format = choiceFlag(command, "format", "", "the form of the user_data", "stub", "stub-v2", "include", "ignition")
	return command
}
