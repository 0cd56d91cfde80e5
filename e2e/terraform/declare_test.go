package terraform_test

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// behindTLS returns another URL of the service, and the CA that vouches for it.
func behindTLS(s *rig.Service) (address, ca string) {
	target, err := url.Parse(s.URL)
	testenv.Must(s.T, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Go closes a request's body once the answer begins. A proxy that is still reading it for its end then cuts the answer short.
		body, _ := io.ReadAll(r.Body) // the service refuses a short one
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	s.T.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestPlanWritesNothingAndRefusesABadSpec(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		s := rig.StartService(t)
		w := openFixture(s, program, "declare", "first")
		contains(t, w.muster("check-plan", w.planFile()).exits(0), "no member of any cluster matches any resource")
		contains(t, s.Run("status"), "No cluster is declared")

		set(w, "template", "#cloud-config\nruncmd: [echo ${muster.absent}]\n")
		contains(t, w.start("plan").exits(1), "The spec of cluster first did not pass", "absent")
		contains(t, w.start("plan", "-var=read_token=wrong").exits(1), "read_token is missing or wrong")

		set(w, "checks", false)
		contains(t, w.start("apply", "-auto-approve").exits(1), "cannot declare cluster first: 422", "absent")
		s.Kill()
		w.run("plan")
	})
}

func TestDeclaringKeepsSecretsAndSurvivesLostState(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		s := rig.StartService(t)
		w := openFixture(s, program, "declare", "first")
		const secret = "s3cr3t-of-the-spec"
		// It is longer than one variable of the environment may be, and holds what a shell would act on.
		template := "#!/bin/sh\n# '\"`false` $(false) \\n é ${password}\n" + strings.Repeat("# padding padding padding é\n", 6000)
		set(w, "secret", secret)
		set(w, "template", template)
		ca := pki.NewAuthority("the user's", time.Now())
		set(w, "authority", map[string]string{"ca": ca.Certificate, "key": ca.Key})
		secrets := []string{secret, strings.Split(ca.Key, "\n")[2], w.bootToken(), s.Token}
		output := w.apply()
		var spec struct{ Templates []struct{ Content string } }
		testenv.Must(t, json.Unmarshal(s.Status("first").Spec, &spec))
		testenv.Equal(t, "whether the template arrived whole", spec.Templates[0].Content == template, true)
		testenv.Lacks(t, output, secrets...)
		testenv.Lacks(t, w.read("terraform.tfstate"), secrets...)

		testenv.Must(t, os.Remove(filepath.Join(w.dir, "terraform.tfstate")))
		w.apply()
		testenv.Equal(t, "the revision after the state was lost", s.Status("first").Revision, 1)

		set(w, "secret", "another")
		w.apply()
		testenv.Equal(t, "the revision after a secret changed", s.Status("first").Revision, 2)
	})
}

func TestOnlyADestroyDeletes(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		s := rig.StartService(t)
		w := openFixture(s, program, "declare", "first")
		w.apply()
		declared := s.Events("first")[0].Time

		// With no member alive, a delete that fired would succeed, and the events would begin again.
		address, ca := behindTLS(s)
		set(w, "url", address+"/")
		set(w, "ca", ca)
		set(w, "read_token", readToken(s))
		set(w, "template", "#cloud-config\nruncmd: [echo two]\n")
		w.apply()
		testenv.Equal(t, "the revision", s.Status("first").Revision, 2)

		set(w, "boot_token", someBootToken)
		contains(t, w.start("plan").exits(1), "The boot_token of cluster first has changed")
		for _, name := range []string{"first", "second"} {
			_, err := s.Try(someBootToken, "boot-token", "rotate", name, "--stdin")
			testenv.Must(t, err)
		}
		w.apply("-replace=module.first.terraform_data.muster_boot_token", "-replace=module.second.terraform_data.muster_boot_token")

		set(w, "delete", false)
		w.apply()
		contains(t, w.run("destroy", "-auto-approve"), "cluster first stays declared")
		testenv.Equal(t, "when the cluster was declared", s.Events("first")[0].Time, declared)

		set(w, "delete", true)
		w.apply()
		member := (&group{Service: s, name: "first", bootURL: s.URL + "/boot/first/" + w.bootToken()}).boot(10)
		s.AwaitThat("first", "its member is healthy", func(status api.Cluster) bool { return len(serving(status)) == 1 })
		destroy := w.start("destroy", "-auto-approve")
		destroy.awaitOutput("members of first may still be alive")
		member.down()
		destroy.exits(0)
		contains(t, s.Run("status"), "No cluster is declared")
	})
}

func TestGateKeepsTheBootTokenOutOfTheState(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 1)
	address, ca := behindTLS(g.Service)
	w := newWorkspace(t, terraform)
	w.copyIn(filepath.Join(deploy, "modules/gate"), ".")
	set(w, "url", address)
	set(w, "ca", ca)
	set(w, "read_token", readToken(g.Service))
	w.run("init")
	contains(t, w.start("plan", "-var=name=wbe").exits(1), `cluster "wbe" is not declared`)
	contains(t, w.start("plan", "-var=name=web", `-var=instances=["i-absent"]`, "-var=timeout_seconds=0").exits(1), "giving up after 1 attempt")
	contains(t, w.apply("-var=name=web"), `"instance_id" = "i-10"`)
	testenv.Lacks(t, w.read("terraform.tfstate"), filepath.Base(g.bootURL))
}
