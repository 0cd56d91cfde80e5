package server

import (
	"net/http"
	"strings"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template/preview"
)

func (h *handlers) ListRevisions(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		kept, err := cluster.Revisions(r.Context())
		if err != nil {
			return err
		}
		var before roster.Revision
		list := views(kept, func(revision roster.Revision) api.Revision {
			view := api.Revision{
				Number: revision.Number, Time: stamp(revision.Time), Token: revision.Token,
				Spec: strings.ReplaceAll(revision.Listing, spec.ChangedMask, spec.Mask),
			}
			if revision.Listing != "" && (before.Listing != "" || revision.Number == 1) {
				view.Diff = new(preview.RevisionDiff(before, revision))
			}
			before = revision
			return view
		})
		writeJSON(w, http.StatusOK, "application/json", api.RevisionList{Revisions: list})
		return nil
	})
}
