package main

// What the commands that begin an operation share: the service carries it out, and they only follow it.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

type following struct {
	detach  bool
	timeout time.Duration
}

func (f *following) flags(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&f.detach, "detach", false, "return once it has begun; the status shows how it goes")
	timeoutFlag(command, &f.timeout, time.Hour)
	return command
}

func quorumLossFlag(command *cobra.Command, allow *bool) {
	command.Flags().BoolVar(allow, "allow-quorum-loss", false, "go ahead in a cluster of fewer than three voters, which stops serving meanwhile")
}

// askUntilAnswered repeats a request that the service says "not yet" to. One that cannot reach it at all fails at once.
func askUntilAnswered[T any](s *session, timeout time.Duration, request func() (*http.Response, error)) (answer T, err error) {
	if answer, err = api.Decode[T](request()); exitCode(err) != exitNotYet {
		return answer, err
	}
	err = s.persist(timeout, func(int) (err error) {
		answer, err = api.Decode[T](request())
		return err
	})
	return answer, err
}

func (s *session) operate(name string, f following, begin func() (*http.Response, error)) error {
	operation, err := askUntilAnswered[api.Operation](s, f.timeout, begin)
	if err != nil {
		return err
	}
	return s.follow(name, f, operation)
}

// follow shows each new step until the operation is over. It outlasts a restart of the service.
func (s *session) follow(name string, f following, operation api.Operation) error {
	if f.detach {
		return printResult(s, operation, operationText(&operation))
	}
	err := s.persist(f.timeout, func(int) error {
		cluster, err := api.Decode[api.Cluster](s.GetCluster(s.ctx, name, &api.GetClusterParams{Limit: new(0)}))
		switch now := cluster.Operation; {
		case err != nil:
			return err
		case now == nil || now.ID != operation.ID:
			return fmt.Errorf("the %s operation is over, and no longer shown; `muster events %s` says how it ended", operation.Kind, name)
		case now.State == api.OperationStateRunning:
			return &api.Problem{Status: http.StatusServiceUnavailable, Detail: fmt.Sprintf("[%d/%d] %s", now.Done, now.Total, now.Reason)}
		default:
			operation = *now
			return nil
		}
	})
	switch {
	case errors.Is(err, context.Canceled) || exitCode(err) == exitNotYet:
		return fmt.Errorf("%w\nThe %s operation goes on. The same command follows it again, and `muster cancel %s` stops it", err, operation.Kind, name)
	case err != nil:
		return err
	case operation.State == api.OperationStateFailed:
		return fmt.Errorf("the %s operation failed: %s", operation.Kind, operation.Reason)
	case operation.State == api.OperationStateCancelled:
		return fmt.Errorf("the %s operation stopped with %d of %d done: %s", operation.Kind, operation.Done, operation.Total, operation.Reason)
	}
	return printResult(s, operation, operationText(&operation))
}

func operationText(o *api.Operation) string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("%s %s, %d of %d: %s\n", o.Kind, o.State, o.Done, o.Total, o.Reason)
}

// lastOperationText keeps one that is over from being taken for the cause of what is wrong now.
func lastOperationText(o *api.Operation) string {
	if o == nil || o.State == api.OperationStateRunning {
		return operationText(o)
	}
	return fmt.Sprintf("The last operation began %s ago: %s", age(o.Since), operationText(o))
}

func cancelCommand() *cobra.Command {
	command := clientCommand("cancel NAME", "Stop an update, a defragmentation, a rotation, a rebuild or a recovery", func(s *session, args []string) error {
		if _, err := api.Read(s.CancelOperation(s.ctx, args[0])); err != nil {
			return err
		}
		cluster, err := s.page(args[0], 0)
		if err != nil {
			return err
		}
		if cluster.Operation == nil {
			return printResult(s, cluster.Operation, "No operation is under way.\n")
		}
		return printResult(s, cluster.Operation, operationText(cluster.Operation))
	})
	command.Long = command.Short + ".\n\nA member that is out of service is brought back first. Those that are through stay as they are."
	return command
}
