package steward_test

import (
	"context"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/snapshot"
)

// Snapshot sends the least that passes for one of etcd's. It takes a minute if it begins while calls hang.
func (f *faulty) Snapshot(_ context.Context, _ roster.Source, w io.Writer) error {
	if f.hanging.Load() {
		time.Sleep(time.Minute)
	}
	_, err := w.Write(testenv.WithSum(testenv.Database(f.t, "key", "meta")))
	return err
}

func TestASlowSnapshotCountsWithTheFormationInWhichItBegan(t *testing.T) {
	for name, reset := range map[string]bool{"overtaken by another": false, "overtaken by a reset": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := openFaulty(t)
				take := func() snapshot.Info {
					info, err := f.cluster.TakeSnapshot(t.Context(), "")
					if err != nil {
						t.Error(err)
					}
					return info
				}
				time.Sleep(time.Second) // the longest rest before the round that sees it formed
				synctest.Wait()
				f.hanging.Store(true)
				finished := make(chan snapshot.Info)
				go func() { finished <- take() }()
				time.Sleep(time.Second)
				f.hanging.Store(false)
				if reset {
					testenv.Must(t, f.cluster.Reset(t.Context(), true))
					f.formation.Add(1)
					testenv.Must(t, f.ask("10.0.0.2", true))
				} else {
					take()
				}
				slow := <-finished
				for range f.cluster.Spec().Snapshots.Kept() {
					take()
				}
				kept, err := f.steward.Snapshots.List(f.cluster.Spec())
				testenv.Must(t, err)
				testenv.Equal(t, "it is spared", slices.ContainsFunc(kept, func(one snapshot.Info) bool { return one.ID == slow.ID }), reset)
			})
		})
	}
}
