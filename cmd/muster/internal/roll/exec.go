package roll

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// stopGrace is how long an interrupted step may take to end by itself. Terraform needs it to save its state.
const stopGrace = 10 * time.Minute

// Exec is a step that runs a shell command. The member's facts are in its environment, and never in its text.
type Exec struct {
	Command string
	// Output is a file, so that a process which the command leaves behind holds up nothing.
	Output *os.File
	Input  io.Reader
}

// Survey implements Step.
func (Exec) Survey(context.Context, []*Seat) error { return nil }

// Prepare implements Step.
func (e Exec) Prepare(ctx context.Context, turn Turn) (func() error, error) {
	if turn.Replaced {
		return nil, nil
	}
	command := exec.CommandContext(ctx, "sh", "-c", e.Command)
	command.Env = append(os.Environ(),
		"MUSTER_CLUSTER="+turn.Cluster,
		"MUSTER_NAME="+turn.Target.Name,
		"MUSTER_INDEX="+strconv.Itoa(turn.Target.Index),
		"MUSTER_INSTANCE_ID="+turn.Target.InstanceID,
		"MUSTER_ADDRESS="+turn.Target.Address,
		"MUSTER_HOSTNAME="+turn.Target.Hostname,
		"MUSTER_ZONE="+turn.Target.Zone,
		"MUSTER_REASON="+string(turn.Reason),
	)
	command.Stdin, command.Stdout, command.Stderr = e.Input, e.Output, e.Output
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, stopGrace
	return command.Run, command.Err
}
