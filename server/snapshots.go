package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/snapshot"
	"github.com/muster-boot/muster/internal/steward"
)

const (
	maxSnapshotBytes = 64 << 30
	transferTimeout  = time.Hour
)

func (c *Config) snapshots() *snapshot.Folder {
	return &snapshot.Folder{Path: cmp.Or(c.SnapshotDir, c.inDataDir("snapshots"))}
}

// allowTransfer lifts the server's timeouts for a request that moves a whole snapshot.
func allowTransfer(w http.ResponseWriter) {
	control, deadline := http.NewResponseController(w), time.Now().Add(transferTimeout)
	_ = errors.Join(control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)) // a writer without deadlines needs none lifted
}

func sendFile(w http.ResponseWriter, r *http.Request, file *os.File) {
	allowTransfer(w)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "no-store")
	http.ServeContent(w, r, "", time.Time{}, file)
}

func snapshotView(s snapshot.Info) api.Snapshot {
	return api.Snapshot{ID: s.ID, Time: s.Time, Origin: string(s.Origin), Size: s.Size}
}

func (h *handlers) ListSnapshots(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		list, err := h.steward.Snapshots.List(cluster.Spec())
		return respond(w, http.StatusOK, api.SnapshotList{Snapshots: views(list, snapshotView)}, err)
	})
}

func (h *handlers) TakeSnapshot(w http.ResponseWriter, r *http.Request, name string, params api.TakeSnapshotParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		allowTransfer(w)
		info, err := cluster.TakeSnapshot(r.Context(), params.Member)
		return respond(w, http.StatusCreated, snapshotView(info), err)
	})
}

func (h *handlers) GetSnapshot(w http.ResponseWriter, r *http.Request, name, id string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		file, err := h.steward.Snapshots.Open(cluster.Spec(), id)
		if err != nil {
			return err
		}
		defer file.Close()
		if err = cluster.Note(r.Context(), "snapshot", fmt.Sprintf("snapshot %s was downloaded", id)); err == nil {
			sendFile(w, r, file)
		}
		return err
	})
}

func (h *handlers) UploadSnapshot(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		allowTransfer(w)
		info, err := cluster.UploadSnapshot(r.Context(), func(file io.Writer) error {
			_, err := io.Copy(file, http.MaxBytesReader(w, r.Body, maxSnapshotBytes))
			if _, onDisk := errors.AsType[*fs.PathError](err); !onDisk && errors.Is(err, io.ErrUnexpectedEOF) {
				return badValue("body", "ended early")
			}
			return err
		})
		return respond(w, http.StatusCreated, snapshotView(info), err)
	})
}

func (h *handlers) RestoreCluster(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		wanted, err := readJSON[api.RestoreRequest](w, r)
		if err != nil {
			return err
		}
		if wanted.Confirm != name {
			return badValue("confirm", "must be the cluster's name")
		}
		allowTransfer(w)
		if err := cluster.Restore(r.Context(), wanted.Snapshot, wanted.Force); err != nil {
			return err
		}
		return h.writeStatus(w, r, cluster, api.GetClusterParams{})
	})
}

func (b *boot) snapshot() error {
	file, err := b.cluster.FounderSnapshot(b.r.Context(), b.Request)
	if err != nil {
		return err
	}
	defer file.Close()
	sendFile(b.w, b.r, file)
	return nil
}
