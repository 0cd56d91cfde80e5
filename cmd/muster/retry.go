package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/spf13/cobra"
)

const (
	// holdSeconds is how long each try is held, and so how soon a new reason is shown.
	holdSeconds = 2
	pollEvery   = 500 * time.Millisecond
)

// durations are left out when reasons are compared, or one that counts seconds would be news every time.
var durations = regexp.MustCompile(`\b(\d+[hms])+\b`)

func timeoutFlag(command *cobra.Command, timeout *time.Duration, initial time.Duration) {
	command.Flags().DurationVar(timeout, "timeout", initial, "how long to wait; 0 asks once")
}

// persist calls try until it gives anything but "not yet", and shows each new reason. It outlasts a restart of the service.
// try is told for how many seconds it may let the service hold the request.
func (s *session) persist(timeout time.Duration, try func(hold int) error) error {
	began, shown := time.Now(), ""
	for hold := 0; ; hold = min(holdSeconds, int((timeout-time.Since(began))/time.Second)) {
		asked := time.Now()
		err := try(max(hold, 0))
		if code := exitCode(err); err == nil || (code != exitNotYet && code != exitUnreachable) {
			return err
		}
		if time.Since(began) >= timeout {
			return timedOut(timeout, err)
		}
		if reason := durations.ReplaceAllString(err.Error(), ""); reason != shown {
			shown = reason
			fmt.Fprintf(s.err, "%6s  %v\n", time.Since(began).Truncate(time.Second), err)
		}
		if err := s.pause(pollEvery - time.Since(asked)); err != nil {
			return err
		}
	}
}

func timedOut(timeout time.Duration, last error) error {
	if timeout == 0 {
		return last
	}
	return fmt.Errorf("gave up after %s: %w", timeout, last)
}

func (s *session) pause(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// forever is the timeout of a command that only Ctrl-C ends.
const forever = time.Duration(math.MaxInt64)

// untilInterrupted takes Ctrl-C as the normal end of such a command.
func untilInterrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
