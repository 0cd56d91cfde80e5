package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/saved"
	"github.com/muster-boot/muster/server"
)

// session is one run of a command that talks to the service.
type session struct {
	*api.Client
	ctx      context.Context
	out, err io.Writer
	json     bool
}

// clientCommand gives a command the flags that find the service, and completion for its NAME and MEMBER.
func clientCommand(use, short string, run func(s *session, args []string) error) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: arguments}
	address := command.Flags().String("url", "http://"+defaultListen, "the service's URL")
	token := command.Flags().String("token", "", "the API token; a local server's is found by itself")
	caFile := command.Flags().String("ca-file", "", "the CA to trust for the service; a local server's is found by itself")
	fromEnvironment(command)
	output := choiceFlag(command, "output", "o", "the form of the output", "text", "json")
	open := func() (*session, error) {
		client, err := newClient(*address, *token, *caFile)
		return &session{client, command.Context(), command.OutOrStdout(), command.ErrOrStderr(), output.value == "json"}, err
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		s, err := open()
		if err != nil {
			return err
		}
		return run(s, args)
	}
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if flagsFromEnvironment(command) == nil {
			if s, err := open(); err == nil {
				return s.complete(strings.Fields(use)[1:], args), cobra.ShellCompDirectiveNoFileComp
			}
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

func newClient(address, token, caFile string) (*api.Client, error) {
	service := api.ParseURL(address)
	if service == nil {
		return nil, usageError{errors.New("--url or MUSTER_URL must be the service's URL, such as http://" + defaultListen)}
	}
	if token == "" {
		token = localToken(service)
	}
	ca := localFile(service, server.CAFile)
	if caFile != "" {
		text, err := saved.File(caFile)
		if err == nil {
			_, ca, err = pki.Certificates(text)
		}
		if err != nil {
			return nil, usageError{fmt.Errorf("--ca-file: %w", err)}
		}
	}
	return api.Connect(service, token, ca)
}

func (s *session) cluster(name string) (api.Cluster, error) {
	return api.Decode[api.Cluster](s.GetCluster(s.ctx, name, nil))
}

// page reads a cluster for text that needs only its first seats.
func (s *session) page(name string, seats int) (api.Cluster, error) {
	return api.Decode[api.Cluster](s.GetCluster(s.ctx, name, &api.GetClusterParams{Limit: s.limit(seats)}))
}

// limit is none under -o json, which prints all.
func (s *session) limit(seats int) *int {
	if s.json {
		return nil
	}
	return &seats
}

// printResult writes value under -o json, and otherwise the text.
func printResult[T any](s *session, value T, text string) error {
	if !s.json {
		_, err := io.WriteString(s.out, text)
		return err
	}
	encoder := json.NewEncoder(s.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// complete offers the values of the next of the command's arguments.
func (s *session) complete(wanted, given []string) (words []string) {
	if len(given) >= len(wanted) {
		return nil
	}
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(cmp.Or(s.ctx, context.Background()), 2*time.Second)
	defer cancel()
	switch strings.Trim(wanted[len(given)], "[]") {
	case "NAME":
		list, _ := api.Decode[api.ClusterList](s.ListClusters(s.ctx, &api.ListClustersParams{Limit: new(0)}))
		for _, cluster := range list.Clusters {
			words = append(words, cluster.Name)
		}
	case "MEMBER":
		cluster, _ := s.page(given[0], mostSeats)
		for _, member := range cluster.Members {
			words = append(words, member.Name)
		}
	}
	return words
}
