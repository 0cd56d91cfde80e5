package replicas_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestOldBackup(t *testing.T) {
	t.Parallel()
	service, dir := rig.StartService(t), t.TempDir()
	f := &fleet{Cluster: service.NewCluster("prod", "3.7", "size: 1\nmax_size: 3"), t: t}
	gathering, forming, key := filepath.Join(dir, "gathering"), filepath.Join(dir, "forming"), filepath.Join(dir, "key")
	f.Run("backup", gathering)
	founder := f.Machine(11)
	f.awaitAnswer(founder, http.StatusOK, "STATE=new")
	f.Run("backup", forming)
	f.AwaitVoters(boot(founder)...)
	testenv.Must(t, os.Rename(filepath.Join(f.DataDir, "store-key"), key))
	restore := func(file string) {
		founder.PowerOff()
		f.Kill()
		f.DataDir, f.Flags = t.TempDir(), []string{"--key-file", key}
		f.Run("restore-backup", file, "--data-dir", f.DataDir, "--key-file", key)
		f.Start()
	}

	// While the cluster is silent, nobody founds another. Once it is back, the hold ends by itself.
	newcomer := f.Machine(12)
	for _, file := range []string{gathering, forming} {
		restore(file)
		f.awaitAnswer(newcomer, http.StatusServiceUnavailable, "restored from a backup")
		f.AwaitVoters(boot(founder)...)
	}
	f.Verify(append(boot(newcomer), founder)...)
	if states := newcomer.Seen().States; slices.Contains(states, "new") {
		t.Errorf("the newcomer heard %q", states)
	}
}
