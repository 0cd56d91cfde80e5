package render

import (
	"fmt"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/spec"
)

func TestAFirstBootRendersItsTemplatesOnce(t *testing.T) {
	s, err := spec.Parse([]byte(`{name: web, kind: group, size: 1, boot_token: the-token-of-this-test,
		templates: [{content: "#!/bin/sh\n%{ for i in range(1000) }${muster.index}%{ endfor }"}]}`))
	testenv.Must(t, err)
	f := founder()
	answer := func() {
		_, err := CloudConfig(origin, s, f)
		testenv.Must(t, err)
	}
	alone := testing.AllocsPerRun(3, answer)
	vetted := testing.AllocsPerRun(3, func() {
		testenv.Must(t, Vet(s, f))
		answer()
	})
	if vetted > 1.5*alone {
		t.Errorf("an answer allocates %v times, and with the vetting before it %v", alone, vetted)
	}
}

// padded returns a spec whose template prints binds of so many bytes each.
func padded(t *testing.T, binds, bytes int) *spec.Spec {
	text, names := "name: web\nkind: group\nsize: 1\nboot_token: the-token-of-this-test\nbind:\n", ""
	for n := range binds {
		text += fmt.Sprintf("  b%d: indent(%d, \"\\n\")\n", n, bytes)
		names += fmt.Sprintf("${b%d}", n)
	}
	s, err := spec.Parse([]byte(text + `templates: [{content: "#!/bin/sh\n` + names + `"}]`))
	testenv.Must(t, err)
	return s
}

// An earlier release could have stored this spec.
func TestABootHasOneBudget(t *testing.T) {
	_, err := CloudConfig(origin, padded(t, 60, 9_000_000), founder())
	testenv.Contains(t, fmt.Sprint(err), "the limit of 288 MiB")
}

// A founder is vetted long before it is answered, and may never be.
func TestVettedPartsStayWithinTheirBudget(t *testing.T) {
	s, f, before := padded(t, 1, 1<<20), founder(), testenv.LiveMiB()
	for f.Index = range 64 {
		testenv.Must(t, Vet(s, f))
	}
	if grown := testenv.LiveMiB() - before; grown > 32 {
		t.Errorf("parts of 64 MiB have left %d MiB in use", grown)
	}
}
