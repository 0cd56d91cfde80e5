package terraform_test

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/render"
)

const someBootToken = "0123456789abcdef-._~"

type userDataCase struct {
	URL    string `json:"url"`
	CA     string `json:"ca"`
	Format string `json:"format"`
}

func TestUserDataModuleHoldsTheServersTemplates(t *testing.T) {
	for _, name := range []string{"stub.py", "stub-v2.py", "stub.ign"} {
		original, err := os.ReadFile(filepath.Join("../../render/guest", name))
		testenv.Must(t, err)
		copied, err := os.ReadFile(filepath.Join(deploy, "modules/user-data", name+".tftpl"))
		testenv.Must(t, err)
		testenv.Equal(t, "the module's "+name, string(copied), string(original))
	}
}

func TestUserDataIsTheServers(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		s := rig.StartService(t)
		s.Apply("{name: prod, kind: group, size: 1, boot_token: " + someBootToken + "}")
		formats := map[string]func(render.Origin, string, string) []byte{"stub": render.Stub, "stub-v2": render.StubV2, "include": render.Include, "ignition": render.IgnitionStub}
		certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(strings.Repeat("certificate", 20))}))
		key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("key")}))
		var (
			cases []userDataCase
			want  []string
		)
		for format, compute := range formats {
			cases, want = append(cases, userDataCase{s.URL, "", format}), append(want, s.Run("user-data", "prod", "--format", format))
			for _, url := range []string{"https://muster.example/", "https://[2001:db8::1]:7480/a/b//"} {
				for _, ca := range []string{"", certificate, "# ${ours}\n" + certificate + key + strings.ReplaceAll(certificate, "\n", "\r\n")} {
					cases = append(cases, userDataCase{url, ca, format})
					want = append(want, string(compute(render.Origin{URL: url, CA: ca}, "prod", someBootToken)))
				}
			}
		}
		s.Kill()

		w := newWorkspace(t, program)
		w.copyIn("testdata/user-data", ".")
		w.copyIn(filepath.Join(deploy, "modules/user-data"), "user-data")
		set(w, "boot_token", someBootToken)
		set(w, "cases", cases)
		w.run("init")
		w.apply()
		for i, got := range w.output("user_data") {
			testenv.Equal(t, fmt.Sprintf("the user_data of %+v", cases[i]), got, want[i])
		}
		testenv.Equal(t, "the number of results", len(w.output("user_data")), len(want))

		set(w, "boot_token", "short")
		set(w, "cases", []userDataCase{{`http://a/"`, "/etc/ca.pem", "yaml"}})
		contains(t, w.start("plan").exits(1), "The url must be", "The ca must hold", "The format must be", "The boot_token must be")
	})
}
