// Command demo founds, grows and repairs a real etcd cluster on loopback addresses, and narrates it. `make demo` runs it.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/muster-boot/muster/internal/dev/machine"
)

// The instances are at 127.0.0.11 and up. The sixth is the replacement.
const instances = 6

// stage is what the demo has started.
type stage struct {
	ctx          context.Context
	muster, etcd string
	dir          string
	env          []string
	bootURL      string
	signIn       string // how to get to the dashboard
	stay         bool
	server       *exec.Cmd
	machines     []*machine.Machine
}

func main() {
	s := &stage{}
	flag.StringVar(&s.muster, "muster", "bin/muster", "the muster program")
	flag.StringVar(&s.etcd, "etcd", "etcd", "the etcd program")
	flag.BoolVar(&s.stay, "stay", false, "keep the service and the cluster running at the end, until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	s.ctx = ctx
	err := s.run()
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted && err != nil:
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (s *stage) run() (err error) {
	if err := checkLoopback(); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "muster-demo-"); err != nil {
		return err
	}
	defer s.cleanUp()
	if err := s.serve(); err != nil {
		return err
	}
	fmt.Print(s.signIn)
	if !s.stay {
		fmt.Println("It ends with the demo. To keep it running: make demo DEMO_FLAGS=-stay")
	}
	if err := s.story(); err != nil || !s.stay {
		return err
	}
	step("The cluster stays up until Ctrl-C")
	fmt.Printf("%sFor the CLI: export %s\n", s.signIn, strings.Join(s.env[:2], " "))
	<-s.ctx.Done()
	return nil
}

func address(instance int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, 0, 0, byte(10 + instance)})
}

func checkLoopback() error {
	for instance := 1; instance <= instances; instance++ {
		if _, err := freePort(address(instance)); err != nil {
			return fmt.Errorf("this machine lacks the loopback address %s. On macOS and the BSDs, add the aliases with:\n\n"+
				"  for n in $(seq 11 %d); do sudo ifconfig lo0 alias 127.0.0.$n up; done\n\n"+
				"On Linux: sudo ip address add 127.0.0.1/8 dev lo && sudo ip link set lo up", address(instance), 10+instances)
		}
	}
	return nil
}

func freePort(at netip.Addr) (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: at.AsSlice()})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (s *stage) serve() error {
	port, err := freePort(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	if err != nil {
		return err
	}
	listen, token := fmt.Sprint("127.0.0.1:", port), rand.Text()
	s.env = []string{"MUSTER_URL=http://" + listen, "MUSTER_TOKEN=" + token, "MUSTER_ADMIN_TOKEN=" + token, "XDG_STATE_HOME=" + s.dir}
	s.signIn = fmt.Sprintf("The dashboard is at http://%s/ui/\nSign in with the token %s\n", listen, token)
	step("Start the service")
	fmt.Printf("$ muster serve --listen %s\n", listen)
	server := exec.Command(s.muster, "serve", "--listen", listen, "--data-dir", filepath.Join(s.dir, "muster"), "--log-level", "error")
	server.Env, server.Stderr = s.env, os.Stderr
	machine.DieWithParent(server)
	if err := server.Start(); err != nil {
		return err
	}
	s.server = server
	for end := time.Now().Add(10 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if _, err := s.call("", "status"); err == nil || s.ctx.Err() != nil || time.Now().After(end) {
			return err
		}
	}
}

// call runs the CLI, and returns what it printed.
func (s *stage) call(input string, args ...string) (string, error) {
	command := exec.CommandContext(s.ctx, s.muster, args...)
	var complaints bytes.Buffer
	command.Env, command.Stdin, command.Stderr = s.env, strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("muster %s: %w\n%s", strings.Join(args, " "), err, &complaints)
	}
	return string(output), nil
}

// show is call in view of the audience.
func (s *stage) show(input string, args ...string) error {
	fmt.Println("$ muster", strings.Join(args, " "))
	output, err := s.call(input, args...)
	fmt.Print(output)
	return err
}

func (s *stage) boot(count int) {
	for range count {
		number := len(s.machines) + 1
		id := fmt.Sprint("i-", number)
		m := &machine.Machine{
			ID: id, Address: address(number), BootURL: s.bootURL, Etcd: s.etcd, Dir: filepath.Join(s.dir, id), CheckinEvery: 15 * time.Second,
			Say: func(line string) { fmt.Printf("  [%s %s] %s\n", id, address(number), line) },
		}
		s.machines = append(s.machines, m)
		m.Boot()
	}
}

func (s *stage) cleanUp() {
	for _, m := range s.machines {
		m.PowerOff()
	}
	if s.server != nil && s.server.Process.Signal(syscall.SIGTERM) == nil {
		_ = s.server.Wait() // it has said why, if it failed
	}
	if err := os.RemoveAll(s.dir); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		return
	}
	fmt.Println("\nEverything that the demo started is stopped, and its files are removed.")
}

func step(title string) { fmt.Printf("\n== %s\n", title) }
