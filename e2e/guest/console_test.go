//go:build linux

package guest

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// console is a pseudo-terminal, because systemd writes to no other kind of console.
type console struct {
	testenv.Transcript
	path string
}

func (n *network) newConsole() *console {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	n.must(err)
	near := os.NewFile(uintptr(fd), "console")
	n.t.Cleanup(func() { near.Close() })
	n.must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	n.must(err)
	c := &console{path: fmt.Sprint("/dev/pts/", number)}
	// Reading ends as soon as nobody has the far side open.
	far, err := os.OpenFile(c.path, os.O_RDWR|unix.O_NOCTTY, 0)
	n.must(err)
	n.t.Cleanup(func() { far.Close() })
	go func() { _, _ = io.Copy(c, near) }()
	return c
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
