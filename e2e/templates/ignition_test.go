package templates_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// fetch runs the fetch stage of Debian's Ignition on user_data, with every path in a folder of the test's own.
// It returns the config that the later stages would carry out.
func fetch(t *testing.T, userData string) string {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	testenv.Must(t, os.WriteFile(in("user-data"), []byte(userData), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), rig.Deadline)
	defer cancel()
	ignition := exec.CommandContext(ctx, testenv.Ignition(t), "-platform", "file", "-stage", "fetch", "-log-to-stdout",
		"-root", dir, "-config-cache", in("config"), "-state-file", in("state"), "-neednet", in("neednet"))
	ignition.Env = []string{"IGNITION_CONFIG_FILE=" + in("user-data"), "IGNITION_SYSTEM_CONFIG_DIR=" + in("system")}
	machine.DieWithParent(ignition)
	testenv.Lacks(t, testenv.Run(t, ignition), "WARNING")
	config, err := os.ReadFile(in("config"))
	testenv.Must(t, err)
	return string(config)
}

func TestRealIgnitionWaitsAndFetches(t *testing.T) {
	s := start(t)
	// Ignition is the first to ask, so it hears 503 until found_after is over.
	s.applyExample("ignition", "flat", "size: 3", "size: 3\nfounders: 1\nfound_after: 6s\n"+rig.Ports)
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	testenv.Contains(t, fetch(t, s.Run("user-data", "flat", "--format", "ignition")),
		`"name":"etcd.service"`, `"name":"muster-setup.service"`, `"path":"/opt/muster/guard"`,
		encoded("flat-0\n"), encoded("This is flat-0.\n"), "ssh-ed25519")
	seats(t, s.Status("flat"), 1)
}

func TestIgnitionNeverHearsThatThereIsNoCluster(t *testing.T) {
	s := start(t)
	url := s.Apply("{name: web, kind: group, size: 2, founders: 2}")
	for _, wrong := range []string{url + "x", s.URL + "/boot/other/token"} {
		testenv.Contains(t, s.call(http.MethodGet, wrong+"/ignition", ""), "503 no such cluster, or the boot token is wrong")
		testenv.Contains(t, s.call(http.MethodGet, wrong+"/cloud-config", ""), "404 no such cluster")
	}
	testenv.Contains(t, s.call(http.MethodGet, url+"/ignition", ""), "503 1 of 2 founders have arrived")
}

func TestWrongFormatDropsNothingAndCostsNoSeat(t *testing.T) {
	s := start(t)
	for _, c := range []struct{ example, name, route, want string }{
		{"group", "masters", "ignition", "template k3s is a cloud-config"},
		{"ignition", "flat", "cloud-config", "template access is an Ignition config"},
	} {
		testenv.Contains(t, s.ask(s.machine(s.applyExample(c.example, c.name), 10), c.route), "503 ", c.want)
		testenv.Contains(t, fmt.Sprint(s.Events(c.name)), "render-failed", c.want)
		seats(t, s.Status(c.name), 0)
	}
}
