//go:build linux

// Package chaos_test breaks things under `muster serve` and real etcd: processes, hosts' networks and the disk.
package chaos_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.MainIsolated(m) }

// isolate must come first in every test: what follows changes mounts and networks.
func isolate(t *testing.T) {
	t.Helper()
	rig.NeedIsolation(t)
	testenv.Program(t, "ip", "iproute2")
	testenv.Must(t, run("ip link set lo up"))
}

func run(format string, args ...any) error {
	words := strings.Fields(fmt.Sprintf(format, args...))
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, output)
	}
	return nil
}
