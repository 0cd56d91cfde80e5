package terraform_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const declarations = requiredProviders + `
resource "muster_cluster" "db" {
  name          = "db"
  kind          = "etcd"
  size          = 3
  max_size      = 3
  replace_after = "180s"
  networks      = ["10.0.0.0/8"]
  settings      = { quota-backend-bytes = 8589934592, log-level = null }
  secrets       = { password = "first-secret" }
  vars          = { list = [1, "two"] }
  templates     = [{ name = "base", content = "#cloud-config\nruncmd: [echo $${muster.name}]\n" }]
}

resource "muster_cluster" "app" {
  name         = "app"
  kind         = "group"
  size         = 2
  dependencies = [muster_cluster.db.name]
}
`

func TestClusterDriftsAndIsImported(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		s := rig.StartPlainService(t)
		w := newProviderWorkspace(s, program)
		w.write("main.tf", strings.Replace(declarations, "quota-backend-bytes", "quota-backend-byte", 1))
		w.run("init")
		contains(t, w.start("plan").exits(1), "muster refuses the spec", "settings = {", "quota-backend-bytes")
		w.write("main.tf", declarations)
		w.apply()
		w.planIsEmpty()

		stored := string(s.Status("db").Spec)
		s.Apply(strings.Replace(stored, `"max_size":3`, `"max_size":5`, 1))
		plan := w.start("plan", "-detailed-exitcode").exits(2)
		contains(t, plan, "max_size = 5 -> 3", "1 to change")
		testenv.Lacks(t, plan, "join_timeout")
		s.Apply(strings.Replace(stored, `"password":"(secret)"`, `"password":"second-secret"`, 1))
		contains(t, w.apply(), "1 changed")
		revision := s.Status("db").Revision

		testenv.Must(t, os.Remove(filepath.Join(w.dir, "terraform.tfstate")))
		w.edit("main.tf", "size         = 2", "size = 4")
		contains(t, w.start("plan").exits(1), "cluster app is already declared, with another spec")
		w.write("main.tf", declarations)
		w.run("import", "muster_cluster.db", "db")
		w.run("import", "muster_cluster.app", "app")
		w.planIsEmpty()

		w.edit("main.tf", `name         = "app"`, `name = "renamed"`)
		contains(t, w.applyFails(), "this would delete cluster app")
		w.write("main.tf", declarations)
		contains(t, w.applyFails("-replace=muster_cluster.app"), "this would delete cluster app")
		s.Run("delete", "app")
		contains(t, w.apply(), "1 added, 0 changed")
		testenv.Equal(t, "db's revision", s.Status("db").Revision, revision)
	})
}

// The service starts while the apply waits for it, as it would on a machine that the same apply makes.
const withTheService = requiredProviders + `
variable "url" {}
variable "key" { sensitive = true }

provider "muster" {
  url = var.url
  ca  = provider::muster::ca(var.key)
}

resource "muster_cluster" "prod" {
  name = "prod"
  kind = "etcd"
  size = 1
}

resource "muster_token" "reader" {
  name     = "reader"
  role     = "read-only"
  clusters = ["prod"]
}

ephemeral "muster_credentials" "prod" {
  cluster = muster_cluster.prod.name
}

resource "terraform_data" "client" {
  provisioner "local-exec" {
    command     = "printenv KEY > key.pem"
    environment = { KEY = ephemeral.muster_credentials.prod.key }
  }
}

locals {
  options = [for format in ["stub", "stub-v2", "include", "ignition"] : { format = format, ca = provider::muster::ca(var.key) }]
}

output "user_data" {
  value     = [for options in local.options : provider::muster::user_data(var.url, "prod", muster_cluster.prod.boot_token, options)]
  sensitive = true
}

output "token" {
  value     = [muster_token.reader.token]
  sensitive = true
}
`

func TestServiceAndClusterInOneApply(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		s, key := rig.StartPlainService(t), rand.Text()+rand.Text()
		s.Stop()
		w := newProviderWorkspace(s, program)
		url, keyFile := strings.Replace(s.URL, "http:", "https:", 1), w.write("muster.key", "\uFEFF"+key+"\r\n")
		w.write("main.tf", withTheService)
		if program == tofu {
			w.edit("main.tf", "ca  = provider::muster::ca(var.key)\n}", "ca = provider::muster::functions::ca(var.key)\n}\nprovider \"muster\" { alias = \"functions\" }")
		}
		set(w, "url", url)
		set(w, "key", w.read("muster.key"))
		w.env = append(w.env, "MUSTER_URL="+url, "MUSTER_CA_FILE="+w.write("ca.pem", w.muster("ca", "--key-file", keyFile).exits(0)))
		w.run("init")
		apply := w.start("apply", "-auto-approve")
		apply.awaitOutput("muster_cluster.prod: Creating...")
		s.DataDir, s.Flags = t.TempDir(), []string{"--tls-auto", "--key-file", keyFile, "--url", url}
		s.Start()
		contains(t, apply.exits(0), "The spec of cluster prod was not checked")

		for i, format := range []string{"stub", "stub-v2", "include", "ignition"} {
			testenv.Equal(t, "the user_data as "+format, w.output("user_data")[i], w.muster("user-data", "prod", "--format", format).exits(0))
		}
		testenv.Contains(t, w.read("key.pem"), "PRIVATE KEY")
		testenv.Lacks(t, w.read("terraform.tfstate"), "PRIVATE KEY", strings.Split(w.read("key.pem"), "\n")[1])

		token := w.output("token")[0]
		w.muster("status", "prod", "--token", token).exits(0)
		w.muster("delete", "prod", "--token", token).exits(6)
		w.planIsEmpty()
		w.muster("token", "revoke", "reader").exits(0)
		contains(t, w.apply(), "1 added, 0 changed")
		token = w.output("token")[0]
		w.muster("status", "prod", "--token", token).exits(0)
		w.run("destroy", "-auto-approve", "-target=muster_token.reader")
		w.muster("status", "prod", "--token", token).exits(6)
	})
}

func TestUserDataFunctionIsTheServices(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		s := rig.StartPlainService(t)
		w := newProviderWorkspace(s, program)
		authority := func() string { return w.muster("ca", "--key-file", w.write("key", rand.Text()+rand.Text())).exits(0) }
		var calls, want []string
		for _, service := range []struct{ url, ca string }{
			{s.URL, ""},
			{"https://muster.example/", authority()},
			{"https://[2001:db8::1]:7480/a/b//", "# ${ours}\n" + authority() + strings.ReplaceAll(authority(), "\n", "\r\n")},
		} {
			file := w.write(fmt.Sprintf("ca-%d.pem", len(calls)), service.ca)
			s.Stop()
			if s.Flags = []string{"--url", service.url}; service.ca != "" {
				s.Flags = append(s.Flags, "--tls-ca", file)
			}
			s.Start()
			s.Apply("{name: prod, kind: group, size: 1, boot_token: " + someBootToken + "}")
			for _, format := range []string{"stub", "stub-v2", "include", "ignition"} {
				calls = append(calls, fmt.Sprintf("provider::muster::user_data(%q, \"prod\", %q, { ca = file(%q) }, { format = %q })", service.url, someBootToken, file, format))
				want = append(want, s.Run("user-data", "prod", "--format", format))
			}
		}
		s.Stop()
		calls, want = append(calls, fmt.Sprintf("provider::muster::user_data(%q, \"prod\", %q)", s.URL, someBootToken)), append(want, want[0])
		w.env = append(w.env, "MUSTER_URL=")
		w.write("main.tf", requiredProviders+"output \"user_data\" {\n value = ["+strings.Join(calls, ",\n")+"]\n}\n")
		w.run("init")
		w.apply()
		same(t, "the results", w.output("user_data"), want)

		w.write("main.tf", requiredProviders+`
output "a" { value = provider::muster::user_data("http://a/\"", "prod", "0123456789abcdef") }
output "b" { value = provider::muster::user_data("http://a", "prod", "short") }
output "c" { value = provider::muster::user_data("http://a", "prod", "0123456789abcdef", { fromat = "stub" }) }
output "d" { value = provider::muster::user_data("http://a", "prod", "0123456789abcdef", { ca = "/etc/ca.pem" }) }
output "e" { value = provider::muster::ca("short") }
`)
		contains(t, w.start("plan").exits(1), "must be http:// or https://", "must be 16 to 128", `"fromat" is no option`, "ca: ", "shorter than 32")
		w.write("main.tf", declarations)
		contains(t, w.start("plan").exits(1), "url or MUSTER_URL must be the service's URL")
	})
}
