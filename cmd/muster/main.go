// Command muster is the service that booting instances ask who they are, and the operator's client for it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	root, understood := newRoot(), false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := errors.Join(flagsFromEnvironment(command), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return
	}
	code := exitCode(err)
	fmt.Fprintln(os.Stderr, "muster:", err)
	if !understood {
		code = exitUsage
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	}
	os.Exit(code)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "muster",
		Short: "Boot, grow and repair clusters from one constant user_data",
		Long: "muster tells each booting instance who it is and whom to join, and makes the membership change.\n\n" +
			"Commands find the service by MUSTER_URL and MUSTER_TOKEN. Those of a server on this machine are found by themselves.\n\n" + exitCodesHelp,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		backupCommand(), restoreBackupCommand(),
		serveCommand(), applyCommand(), statusCommand(), userDataCommand(), waitCommand(), eventsCommand(),
		doctorCommand(), healthCommand(), caCommand(), versionCommand(),
		getCommand(), endpointsCommand(), updateCommand(), defragmentCommand(), rotateCACommand(), cancelCommand(),
		newKeyCommand(), rotateKeyCommand(), recoverCommand(), rebuildCommand(),
		adoptCommand(), snapshotCommand(), restoreCommand(),
		approveCommand(), credentialsCommand(), tokenCommand(), bootTokenCommand(), keysCommand(),
		retireCommand(), leaseCommand(), rollCommand(), checkPlanCommand(), resetCommand(), deleteCommand(), renderCommand(),
	)
	refuseUnknownCommands(root)
	return root
}
