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
	command := &cobra.Command{
		Use: "ca", Short: "Print the CA that `muster serve --tls-auto` has under a key", Args: arguments,
		Long: "Print the CA that `muster serve --tls-auto` has under a key, which is MUSTER_KEY or --key-file. It needs no server.",
	}
	keyFile := command.Flags().String("key-file", "", "the file that holds the store's key")
	fromEnvironment(command)
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		text := []byte(os.Getenv("MUSTER_KEY"))
		if (len(text) == 0) == (*keyFile == "") {
			return usageError{errors.New("give either MUSTER_KEY or --key-file")}
		}
		if *keyFile != "" {
			if text, err = os.ReadFile(*keyFile); err != nil {
				return usageError{fmt.Errorf("--key-file: %w", err)}
			}
		}
		key, err := seal.ParseKey(text)
		if err != nil {
			return usageError{err}
		}
		_, err = io.WriteString(command.OutOrStdout(), key.ServiceCA().PEM)
		return err
	}
	return command
}
