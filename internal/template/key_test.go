package template

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/roster"
)

// A fact that is added and left out of the key would have one instance served what was rendered for its earlier self.
func TestEveryFactIsInTheKey(t *testing.T) {
	_, set := group(t, 3)
	_, other := group(t, 3)
	plain, _ := set.Key(CloudConfig, &roster.Facts{})
	if key, _ := other.Key(CloudConfig, &roster.Facts{}); key == plain {
		t.Error("two specs share a key")
	}
	// The first three are the spec's, and a config that depends on any of the others has no key.
	exempt := strings.Fields("Cluster Size Config Published Peers InitialCluster Dependencies Restore Gossip Node")
	for field := range reflect.TypeFor[roster.Facts]().Fields() {
		var f roster.Facts
		switch value := reflect.ValueOf(&f).Elem().FieldByIndex(field.Index); {
		case slices.Contains(exempt, field.Name):
			continue
		case value.Kind() == reflect.String:
			value.SetString("a")
		case value.CanInt():
			value.SetInt(1)
		case field.Name == "Address":
			f.Address = netip.IPv6Loopback()
		}
		if key, _ := set.Key(CloudConfig, &f); key == plain {
			t.Errorf("%s is not in the key", field.Name)
		}
	}
}
