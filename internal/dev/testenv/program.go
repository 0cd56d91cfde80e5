package testenv

import (
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// Run runs a command that must succeed, and returns all that it printed, without the space around it.
func Run(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Transcript is output that one goroutine writes while the test reads it.
type Transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *Transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

// String leaves out the carriage returns that a terminal adds.
func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ReplaceAll(t.text.String(), "\r", "")
}

// FreePorts returns two different ports of 127.0.0.1, the one address that has a DNS name on every machine.
func FreePorts(t testing.TB) (first, second int) {
	t.Helper()
	for _, port := range []*int{&first, &second} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Must(t, err)
		defer listener.Close()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return first, second
}
