package simulation

// Two more clusters in the same service: a group that depends on this one, and a second name for this one.

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/store"
)

const dependentName, twinName = "dependent", "twin"

var dependentAddress = netip.AddrFrom4([4]byte{10, 201, 0, 1})

func (w *world) meddleWithOthers() {
	if len(w.machines) == 0 {
		return
	}
	twin := *w.spec
	twin.Name, twin.Adopt = twinName, []spec.Endpoint{{Address: pick(w, w.machines...).address}}
	dependent := *w.simulator.specOf(shape{kind: spec.Group, size: 1, unavailable: 1})
	dependent.Name, dependent.DependsOn = dependentName, []string{clusterName}
	switch roll := w.dice.IntN(100); {
	case roll < 30:
		w.command("adopt it again", func(p *process, _ *steward.Cluster) error {
			_, err := p.steward.Apply(&twin, steward.ApplyOptions{})
			return w.count(secondName, err)
		})
	case roll < 80:
		w.command("lease the dependent's member", func(p *process, _ *steward.Cluster) error {
			if _, err := p.steward.Apply(&dependent, steward.ApplyOptions{}); err != nil {
				return err
			}
			c := p.steward.Cluster(dependentName)
			if _, err := c.Ask(p.life, &roster.Request{Source: dependentAddress, Address: dependentAddress}, 0); err != nil {
				return err
			}
			_, err := c.Lease(p.life, roster.LeaseRequest{Member: "0", Reason: roster.Reboot}, 0)
			return w.count(dependentLease, err)
		})
	default:
		w.releaseDependent()
	}
}

func (w *world) releaseDependent() {
	w.command("release the dependent's member", func(p *process, _ *steward.Cluster) error {
		if c := p.steward.Cluster(dependentName); c != nil {
			return c.Release(p.life, "0", "")
		}
		return nil
	})
}

// recordOther takes in a commit of another cluster.
func (w *world) recordOther(writes []store.Write) {
	for _, write := range writes {
		switch key := strings.TrimPrefix(write.Key, "clusters/"); {
		case strings.HasPrefix(key, dependentName+"/seat/"):
			w.ledger.dependentLeased = bytes.Contains(write.Value, []byte(`"lease"`))
		case key == twinName+"/head" && bytes.Contains(write.Value, []byte(`"adopted"`)):
			var twin storedHead
			if decode(w, write.Value, &twin); !w.endedUnseen(twin.Formation.ClusterID) {
				w.fail("one cluster has two names")
			}
		}
	}
	w.checkSeats()
}

// endedUnseen reports whether this cluster was reset by force before muster had learned its ID. That is a stated limit.
func (w *world) endedUnseen(id string) bool {
	return slices.ContainsFunc(w.rafts, func(r *raft) bool {
		return r.id == id && slices.ContainsFunc(w.ledger.head.Past, func(f storedFormation) bool { return f.Token == r.token && f.ClusterID == "" })
	})
}
