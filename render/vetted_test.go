package render

import (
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
