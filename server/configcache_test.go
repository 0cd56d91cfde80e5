package server

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/cache"
	"github.com/muster-boot/muster/render"
)

func TestConfigsAreKeptOnlyWhereTheyRepeat(t *testing.T) {
	for text, want := range map[string]int{
		groupSpec + `templates: [{content: "#!/bin/sh\n${muster.name}"}]`:                        2,
		groupSpec + `templates: [{content: "#!/bin/sh\n${length(muster.peers)}"}]`:               5,
		groupSpec + "bind: {all: muster}\n" + `templates: [{content: "#!/bin/sh\n${all.name}"}]`: 5,
		etcdSpec: 5,
	} {
		s, err := spec.Parse([]byte(text))
		testenv.Must(t, err)
		builds := 0
		for range 5 {
			_, err := configs.of(render.Origin{}, &steward.Answer{Spec: s}, template.CloudConfig, func(render.Origin, *spec.Spec, roster.Facts) ([]byte, error) {
				builds++
				return []byte("a config"), nil
			})
			testenv.Must(t, err)
		}
		testenv.Equal(t, text, builds, want)
	}
}

// Each answer has a list of peers of its own, as after every change to a group. None may stay alive with its config.
func TestManyConfigsStayWithinTheBudget(t *testing.T) {
	const budgetMiB = 4
	c, before := configCache{cache.New[template.Key, []byte](budgetMiB << 20)}, testenv.LiveMiB()
	s, err := spec.Parse([]byte(groupSpec))
	testenv.Must(t, err)
	for n := range 2000 {
		answer := &steward.Answer{Spec: s, Facts: roster.Facts{Name: fmt.Sprint("prod-", n), Peers: make([]roster.Peer, 2000)}}
		for range 2 {
			_, err := c.of(render.Origin{URL: "http://muster.example"}, answer, template.CloudConfig, render.CloudConfig)
			testenv.Must(t, err)
		}
	}
	if grown := testenv.LiveMiB() - before; grown > budgetMiB+3 {
		t.Errorf("%d MiB stay in use", grown)
	}
	runtime.KeepAlive(c)
}
