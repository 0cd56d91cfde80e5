package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/saved"
	"github.com/muster-boot/muster/server"
)

// requestTimeout outlasts the longest that the service holds a request.
const requestTimeout = 75 * time.Second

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
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	service, err := url.Parse(address)
	if err != nil || service.Host == "" || (service.Scheme != "http" && service.Scheme != "https") {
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
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if ca != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: pki.Pool(ca)}
	}
	return api.NewClient(address,
		api.WithHTTPClient(&http.Client{Timeout: requestTimeout, Transport: transport}),
		api.WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
			request.Header.Set("Authorization", "Bearer "+token)
			return nil
		}))
}

// readAnswer returns the body of a good answer, and for any other an error, which is an *api.Problem if the service was reached.
func readAnswer(response *http.Response, err error) ([]byte, error) {
	if untrusted, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return nil, fmt.Errorf("the service's certificate is not trusted; give its CA with --ca-file or MUSTER_CA_FILE: %w", untrusted)
	}
	if failed, is := errors.AsType[*url.Error](err); is && !errors.Is(err, context.Canceled) {
		return nil, fmt.Errorf("cannot reach the service; is `muster serve` running, and is MUSTER_URL right? %w", failed)
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, &url.Error{Op: "reading", URL: response.Request.URL.Redacted(), Err: err}
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return body, nil
	}
	problem := &api.Problem{}
	if json.Unmarshal(body, problem) != nil || problem.Code == "" {
		return nil, notFromMuster(response)
	}
	if problem.Status == http.StatusUnauthorized {
		problem.Detail = "the API token is missing or wrong; set MUSTER_TOKEN"
	}
	return nil, problem
}

// notFromMuster is the error for an answer that muster's API would not give.
func notFromMuster(response *http.Response) error {
	asked, err := response.Request.URL, fmt.Errorf("the answer %q did not come from muster", response.Status)
	// A port that speaks TLS answers plain HTTP with 400, and asking again would not help.
	if asked.Scheme == "http" && response.StatusCode == http.StatusBadRequest {
		return usageError{fmt.Errorf("%w; if the service speaks TLS, make --url or MUSTER_URL begin with https://", err)}
	}
	return &url.Error{Op: "asking", URL: asked.Redacted(), Err: err}
}

func decode[T any](response *http.Response, err error) (value T, _ error) {
	body, err := readAnswer(response, err)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("the answer from %s is not muster's: %w", response.Request.URL.Redacted(), err)
	}
	return value, nil
}

func (s *session) cluster(name string) (api.Cluster, error) {
	return decode[api.Cluster](s.GetCluster(s.ctx, name, nil))
}

// page reads a cluster for text that needs only its first seats.
func (s *session) page(name string, seats int) (api.Cluster, error) {
	return decode[api.Cluster](s.GetCluster(s.ctx, name, &api.GetClusterParams{Limit: s.limit(seats)}))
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
		list, _ := decode[api.ClusterList](s.ListClusters(s.ctx, &api.ListClustersParams{Limit: new(0)}))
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
