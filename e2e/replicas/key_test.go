package replicas_test

import (
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestKeyIsRotatedWhileReplicasServe(t *testing.T) {
	if testing.Short() {
		t.Skip("run by `make operations`")
	}
	onEachStore(t, func(f *fleet) {
		members := f.Found(11, 12, 13)
		next := string(seal.Key(strings.Repeat("k", 32)).Successor())
		restartEach := func(variables ...string) {
			for _, replica := range f.replicas {
				replica.Stop()
				replica.Variables = append(replica.Variables, variables...)
				replica.Start()
				f.settle(nil)
			}
		}
		restartEach("MUSTER_NEXT_KEY=" + next)
		f.Run("rotate-key")

		// The leader that follows has started with the old key, and the last has only the new one.
		killed, _ := f.settle(nil)
		survivor := f.failOver("after the rotation", killed, killed.Kill)
		testenv.Equal(f.t, "the members", survivor.Status("prod").Counts.Members, 3)
		killed.Start()
		restartEach("MUSTER_KEY="+next, "MUSTER_NEXT_KEY=")
		f.Declare("size: 4")
		f.finish(append(members, f.Boot(14)...)...)
	})
}
