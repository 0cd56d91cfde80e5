package machine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// restore unpacks the snapshot that an answer of /start names, if it names one.
func (m *Machine) restore(ctx context.Context, answer Settings) error {
	digest := answer["MUSTER_RESTORE"]
	if digest == "" {
		return nil
	}
	status, body, err := m.Ask(ctx, "snapshot", 0)
	if err != nil || status != http.StatusOK || fmt.Sprintf("%x", sha256.Sum256([]byte(body))) != digest {
		return errors.Join(err, fmt.Errorf("the snapshot did not arrive whole, with status %d", status))
	}
	file, unpacked := filepath.Join(m.Dir, "snapshot"), m.DataDir()+"-restore"
	if err := errors.Join(os.MkdirAll(m.Dir, 0o700), os.RemoveAll(unpacked), os.WriteFile(file, []byte(body), 0o600)); err != nil {
		return err
	}
	output, err := exec.CommandContext(ctx, m.Etcdutl, "snapshot", "restore", file, "--data-dir", unpacked, "--name", answer["ETCD_NAME"],
		"--initial-cluster", answer["ETCD_INITIAL_CLUSTER"], "--initial-cluster-token", answer["ETCD_INITIAL_CLUSTER_TOKEN"],
		"--initial-advertise-peer-urls", answer["ETCD_INITIAL_ADVERTISE_PEER_URLS"]).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return os.Rename(unpacked, m.DataDir())
}
