package main

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/saved"
)

func rotateCACommand() *cobra.Command {
	var (
		params          api.RotateAuthorityParams
		caFile, keyFile string
		f               following
	)
	command := clientCommand("rotate-ca NAME", "Replace a cluster's CA while it serves", func(s *session, args []string) error {
		var own api.Authority
		if caFile != "" {
			var caErr, keyErr error
			own.Ca, caErr = saved.File(caFile)
			own.CaKey, keyErr = saved.File(keyFile)
			if err := cmp.Or(caErr, keyErr); err != nil {
				return usageError{err}
			}
		}
		return s.operate(args[0], f, func() (*http.Response, error) { return s.RotateAuthority(s.ctx, args[0], &params, own) })
	})
	command.Long = command.Short + ".\n\nIt pauses once the members trust both CAs. Give each client new files from `muster credentials`, and then run it with --continue."
	command.Flags().BoolVar(&params.Continue, "continue", false, "the clients have their new files: reissue, and drop the old CA")
	command.Flags().StringVar(&caFile, "new-ca", "", "your own next CA; by default muster makes one")
	command.Flags().StringVar(&keyFile, "new-ca-key", "", "its key")
	command.MarkFlagsRequiredTogether("new-ca", "new-ca-key")
	quorumLossFlag(command, &params.AllowQuorumLoss)
	return f.flags(command)
}

func newKeyCommand() *cobra.Command {
	command := keyCommand("new-key", "Print a key for the store to follow the present one", func(key seal.Key) string { return string(key.Successor()) + "\n" })
	command.Long += "\n\nThe service's own CA stays the same under it, so no user_data changes. See `muster rotate-key`."
	return command
}

func rotateKeyCommand() *cobra.Command {
	command := clientCommand("rotate-key", "Encrypt the running service's store under a new key", func(s *session, _ []string) error {
		if _, err := api.Read(s.RotateKey(s.ctx)); err != nil {
			return err
		}
		return printResult(s, map[string]bool{"rotated": true},
			"The store is under the next key. Put that in the place of the old one, on every replica, and take a new backup.\nKeep the old key for as long as you keep older backups.\n")
	})
	command.Long = fmt.Sprintf("%s:\n\n  (umask 077; muster new-key --key-file %[2]s >%[2]s.next)   # the same file on every replica\n  muster rotate-key\n  mv %[2]s.next %[2]s\n\n"+
		"A service that has its key from MUSTER_KEY takes the next from MUSTER_NEXT_KEY.", command.Short, "KEY")
	return command
}
