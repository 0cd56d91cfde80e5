//go:build !linux

package machine

import "os/exec"

// DieWithParent does nothing here: only Linux offers it.
func DieWithParent(*exec.Cmd) {}
