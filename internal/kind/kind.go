// Package kind lists the kinds of cluster. All that is particular to one lies in its folder below, behind the contract in
// package driver. Other code asks what a kind can do, never which it is.
package kind

import (
	"github.com/muster-boot/muster/internal/kind/consul"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/kind/etcd"
	"github.com/muster-boot/muster/internal/kind/group"
	"github.com/muster-boot/muster/internal/spec"
)

var byName = map[spec.Kind]*driver.Kind{}

func init() { Register(etcd.Kind, consul.Kind, group.Kind) }

// Register adds kinds. Nothing guards the list, so call it only from an init function.
func Register(kinds ...*driver.Kind) {
	for _, k := range kinds {
		byName[k.Name] = k
		spec.Register(k.Name, &k.Traits)
	}
}

// Of returns the kind with that name, or nil. A checked spec always names one.
func Of(name spec.Kind) *driver.Kind { return byName[name] }

// NewDriver returns a driver for one cluster of the named kind.
func NewDriver(name spec.Kind) driver.Driver { return Of(name).NewDriver() }
