package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/auth/seal"
)

func caCommand() *cobra.Command {
	return keyCommand("ca", "Print the CA that `muster serve --tls-auto` has under a key", func(key seal.Key) string { return key.ServiceCA().PEM })
}

// keyCommand prints what follows from the store's key.
func keyCommand(use, short string, text func(seal.Key) string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: arguments, Long: short + ", which is MUSTER_KEY or --key-file. It needs no server."}
	keyFile := command.Flags().String("key-file", "", "the file that holds the store's key")
	fromEnvironment(command)
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		given := []byte(os.Getenv("MUSTER_KEY"))
		if (len(given) == 0) == (*keyFile == "") {
			return usageError{errors.New("give either MUSTER_KEY or --key-file")}
		}
		if *keyFile != "" {
			if given, err = os.ReadFile(*keyFile); err != nil {
				return usageError{fmt.Errorf("--key-file: %w", err)}
			}
		}
		key, err := seal.ParseKey(given)
		if err != nil {
			return usageError{err}
		}
		_, err = io.WriteString(command.OutOrStdout(), text(key))
		return err
	}
	return command
}
