package template

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
)

func group(t *testing.T, size int) (*spec.Spec, *Set) {
	t.Helper()
	s, err := spec.Parse(fmt.Appendf(nil, `{name: web, kind: group, size: %d, bind: {me: muster.name, unused: muster.peers},
		templates: [{content: "#cloud-config\nfinal_message: ${me} of ${muster.size}"}]}`, size))
	testenv.Must(t, err)
	set, err := Of(s)
	testenv.Must(t, err)
	return s, set
}

func TestASetLivesAsLongAsItsSpec(t *testing.T) {
	s, first := group(t, 3)
	runtime.GC()
	if again, _ := Of(s); again != first {
		t.Error("the templates were parsed twice")
	}
	key := weak.Make(s)
	testenv.Eventually(t, time.Minute, func() error {
		runtime.GC()
		if _, kept := sets.Get(key); kept {
			return errors.New("the set outlives its spec")
		}
		return nil
	})
}

func TestPeersThatNothingReadsCostNothing(t *testing.T) {
	allocations := func(size int) float64 {
		s, set := group(t, size)
		f := set.Sample(budget.Offline.Start(), s, 1, roster.Existing)
		return testing.AllocsPerRun(20, func() {
			if _, err := set.Render(budget.Offline.Start(), CloudConfig, f); err != nil {
				t.Fatal(err)
			}
		})
	}
	// Pools make the count vary a little.
	if few, many := allocations(3), allocations(10_000); many > 1.5*few {
		t.Errorf("a render allocates %v times among 3 peers, and %v among 10,000", few, many)
	}
}

func TestSetsStayWithinTheirBudget(t *testing.T) {
	before := testenv.LiveMiB()
	var inForce []*spec.Spec
	for range 48 {
		s, err := spec.Parse([]byte(`{name: web, kind: group, size: 1, vars: {a: ` + strings.Repeat("a", 4000) + `},
			templates: [{content: "#!/bin/sh\n%{ for i in range(1000) }${a}%{ endfor }"}]}`))
		testenv.Must(t, err)
		_, err = Of(s)
		testenv.Must(t, err)
		inForce = append(inForce, s)
	}
	if grown := testenv.LiveMiB() - before; grown > maxSetBytes>>20 {
		t.Errorf("templates of 183 MiB have left %d MiB in use", grown)
	}
	set, err := Of(inForce[0])
	testenv.Must(t, err)
	parts, err := set.Render(budget.Offline.Start(), CloudConfig, roster.Facts{})
	testenv.Must(t, err)
	testenv.Equal(t, "parts of the spec that made way", len(parts.CloudConfig), 1)
	runtime.KeepAlive(inForce)
}

func TestConfigsOfOneSpecTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, err := Parse(budget.Offline.Start(), &spec.Spec{Kind: spec.Group})
		testenv.Must(t, err)
		var renders sync.WaitGroup
		began := time.Now()
		for range 3 * runtime.GOMAXPROCS(0) {
			renders.Go(func() {
				defer set.Turn()()
				time.Sleep(time.Second)
			})
		}
		renders.Wait()
		testenv.Equal(t, "three for each processor take", time.Since(began), 3*time.Second)
	})
}
