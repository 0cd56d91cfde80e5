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
	"github.com/muster-boot/muster/internal/bucket"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/snapshot"
	"github.com/muster-boot/muster/internal/steward"
)

const transferTimeout = time.Hour

func (c *Config) snapshots(mirror *bucket.Bucket) *snapshot.Folder {
	return &snapshot.Folder{Path: cmp.Or(c.SnapshotDir, c.inDataDir("snapshots")), Bucket: mirror}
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
	return api.Snapshot{ID: s.ID, Time: s.Time, Origin: string(s.Origin), Size: s.Size, InBucket: s.InBucket}
}

func (h *handlers) ListSnapshots(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		list, err := h.steward.Snapshots.ListAll(r.Context(), cluster.Spec())
		view := api.SnapshotList{Snapshots: views(list, snapshotView)}
		if errors.Is(err, snapshot.ErrBucket) {
			view.Warnings, err = []string{driver.OneLine(err)}, nil // those in the folder may be all that is needed
		}
		return respond(w, http.StatusOK, view, err)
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
		allowTransfer(w)
		file, err := h.steward.Snapshots.Open(r.Context(), cluster.Spec(), id)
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
		info, err := cluster.UploadSnapshot(r.Context(), uploadFrom(w, r))
		return respond(w, http.StatusCreated, snapshotView(info), err)
	})
}

func uploadFrom(w http.ResponseWriter, r *http.Request) func(io.Writer) error {
	return func(file io.Writer) error {
		_, err := io.Copy(file, http.MaxBytesReader(w, r.Body, snapshot.MaxBytes))
		if _, onDisk := errors.AsType[*fs.PathError](err); !onDisk && errors.Is(err, io.ErrUnexpectedEOF) {
			return badValue("body", "ended early")
		}
		return err
	}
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
		notes, err := cluster.Restore(r.Context(), wanted.Snapshot, wanted.Force)
		if err != nil {
			return err
		}
		status, err := cluster.Status(r.Context(), roster.Whole)
		if err == nil {
			view := h.clusterView(r, status)
			view.Warnings = notes
			writeCluster(w, http.StatusOK, view)
		}
		return err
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
