package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func healthCommand() *cobra.Command {
	command := &cobra.Command{Use: "health", Short: "Ask the server on this machine whether it is ready, as a container's health check does", Args: arguments}
	listen := command.Flags().String("listen", defaultListen, "the server's --listen")
	fromEnvironment(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		// It sends no token, and the certificate may well be for a name that is not this address.
		client := http.Client{Timeout: 4 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		address := *listen
		if len(address) > 0 && address[0] == ':' {
			address = "127.0.0.1" + address
		}
		// The server may have been given TLS by its flags, which a container's health check does not see. So this asks by TLS,
		// and net/http says if the server speaks plain HTTP instead.
		response, err := client.Get("https://" + address + "/readyz")
		if errors.Is(err, http.ErrSchemeMismatch) {
			response, err = client.Get("http://" + address + "/readyz")
		}
		if _, err := api.Read(response, err); err != nil {
			return errors.New(err.Error()) // unwrapped, as Docker knows only the exit codes 0 and 1
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), "ready")
		return err
	}
	return command
}
