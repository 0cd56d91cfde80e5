package terraform_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// TestMoveFromTemplatefile follows the recipe in docs/adopt.md.
func TestMoveFromTemplatefile(t *testing.T) {
	t.Parallel()
	c := newCloud(rig.StartService(t))
	w := openFixture(c.Service, tofu, "templatefile", "prod")
	set(w, "cloud", c.url)
	set(w, "addresses", []string{c.Address(11).String(), c.Address(12).String(), c.Address(13).String()})
	w.apply()
	old := w.output("instances")
	writer := rig.StartWriter(t, c.endpoints)
	writer.AwaitWrites()
	c.guarded.Store(true)

	printed := c.Run("adopt", "prod", "--kind", "etcd", "--endpoint", c.Address(11).String()+":23790", "--peer-port", "23800", "--timeout", rig.Deadline.String())
	c.Run("wait", "prod")

	set(w, "boot_token", regexp.MustCompile(`boot_token: "(.*)"`).FindStringSubmatch(printed)[1])
	w.write("main.tf", strings.ReplaceAll(w.read("main.tf"), "local.user_data[count.index]", "module.user_data.user_data"))
	contains(t, w.muster("check-plan", w.planFile()).exits(1), "the plan takes down 3 of its members")
	w.lifecycle(ignoreImage)
	w.apply()
	same(t, "the stopped instances", c.stops(), nil)

	w.roll().exits(0)
	now := w.output("instances")
	same(t, "the stopped instances", sorted(c.stops()), sorted(old))
	same(t, "the healthy members", serving(c.Status("prod")), sorted(now))
	for i, id := range now {
		testenv.Equal(t, "the name of "+id, c.machine(id).Seen().Name, "etcd"+string(rune('1'+i)))
		testenv.Equal(t, id+" heard new", slices.Contains(c.machine(id).Seen().States, "new"), false)
	}
	writer.Verify(c.endpointsOf(now))
	w.planIsEmpty()
}
