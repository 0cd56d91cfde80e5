package machine

import (
	"os/exec"
	"syscall"
)

// DieWithParent keeps a child from outliving a parent that was killed, and from hearing the terminal's Ctrl-C before it.
func DieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
