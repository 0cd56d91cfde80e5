// Command instance plays one machine on a loopback address, for the quick start. It reads its user_data from standard input.
//
// It runs a real etcd and muster's real scripts. Ending it is a power cut, and starting it again with the same folder is a reboot.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/muster-boot/muster/internal/dev/machine"
)

var bootURL = regexp.MustCompile(`http://[^"'\s]+/boot/[^"'/\s]+/[^"'/\s]+`)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "instance:", err)
		os.Exit(1)
	}
}

func run() error {
	// This is where the Makefile puts what it builds.
	cache := cmp.Or(os.Getenv("MUSTER_CACHE"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache")), "muster"))
	m := &machine.Machine{CheckinEvery: 2 * time.Second, Say: func(line string) { fmt.Println(line) }}
	flag.StringVar(&m.Etcd, "etcd", filepath.Join(cache, "bin", "etcd-3.7"), "the etcd program")
	flag.StringVar(&m.Etcdutl, "etcdutl", filepath.Join(cache, "bin", "etcdutl-3.7"), "the etcdutl program, which a recovery needs")
	flag.Parse()

	address, err := netip.ParseAddr(flag.Arg(0))
	if err != nil || !address.IsLoopback() || flag.NArg() != 2 {
		return errors.New("usage: instance [-etcd PROGRAM] [-etcdutl PROGRAM] LOOPBACK-ADDRESS FOLDER <USER-DATA")
	}
	for _, program := range []string{m.Etcd, m.Etcdutl} {
		if _, err := os.Stat(program); err != nil {
			return fmt.Errorf("%w; docs/quickstart.md says how to build it", err)
		}
	}
	userData, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if m.BootURL = string(bootURL.Find(userData)); m.BootURL == "" {
		return errors.New("standard input is not the output of `muster user-data`, from a service with an http:// URL")
	}
	if m.Dir, err = filepath.Abs(flag.Arg(1)); err != nil {
		return err
	}
	m.ID, m.Address = filepath.Base(m.Dir), address

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	m.Boot()
	<-ctx.Done()
	m.PowerOff()
	return nil
}
