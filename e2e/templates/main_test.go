// Package templates_test runs `muster serve` and the CLI with users' templates, groups, Ignition and the examples.
package templates_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const examples = "../../deploy/examples"

func TestMain(m *testing.M) { rig.Main(m) }

// service adds to the rig's what these tests share.
type service struct{ *rig.Service }

func start(t *testing.T) service {
	t.Parallel()
	return service{rig.StartService(t)}
}

// applyExample applies a copy of an example with some text replaced, and returns its boot URL.
func (s service) applyExample(example, name string, oldnew ...string) string {
	s.T.Helper()
	dir := s.T.TempDir()
	paths, _ := filepath.Glob(filepath.Join(examples, example, "*"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		testenv.Must(s.T, err)
		testenv.Must(s.T, os.WriteFile(filepath.Join(dir, filepath.Base(path)), []byte(strings.NewReplacer(oldnew...).Replace(string(text))), 0o600))
	}
	s.Run("apply", "-f", filepath.Join(dir, "spec.yaml"))
	return strings.TrimSuffix(strings.Fields(s.Run("user-data", name, "--format", "include"))[1], "/loader")
}

func (s service) machine(bootURL string, host int) *machine.Machine {
	return &machine.Machine{ID: fmt.Sprint("i-", host), Address: s.Address(host), BootURL: bootURL, Dir: s.T.TempDir()}
}

// ask asks once, and returns the status and the body as one text.
func (s service) ask(m *machine.Machine, route string) string {
	s.T.Helper()
	status, body, err := m.Ask(s.T.Context(), route, 0)
	testenv.Must(s.T, err)
	return fmt.Sprint(status, " ", body)
}

// files asks for the machines' cloud-configs until each has one, and returns what they write.
func (s service) files(machines ...*machine.Machine) []map[string]string {
	s.T.Helper()
	all := make([]map[string]string, len(machines))
	testenv.Eventually(s.T, rig.Deadline, func() (waiting error) {
		for i, m := range machines {
			if all[i] != nil {
				continue
			}
			config, answered := strings.CutPrefix(s.ask(m, "cloud-config"), "200 ")
			if !answered {
				waiting = fmt.Errorf("%s: %s", m.ID, config)
				continue
			}
			files, err := machine.Files(config)
			testenv.Must(s.T, err)
			all[i] = files
		}
		return waiting
	})
	return all
}

// call is ask for any URL of the service, with the API's token.
func (s service) call(method, url, body string) string {
	s.T.Helper()
	request, err := http.NewRequestWithContext(s.T.Context(), method, url, strings.NewReader(body))
	testenv.Must(s.T, err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	testenv.Must(s.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testenv.Must(s.T, err)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

// awaitMembers waits until status lists exactly these members, each as "name instance healthy".
func (s service) awaitMembers(name, want string) {
	s.T.Helper()
	testenv.Eventually(s.T, rig.Deadline, func() error {
		var members []string
		for _, m := range s.Status(name).Members {
			members = append(members, fmt.Sprint(m.Name, " ", m.InstanceID, " ", m.Healthy))
		}
		if got := strings.Join(members, ", "); got != want {
			return fmt.Errorf("the members are %q, not %q", got, want)
		}
		return nil
	})
}
