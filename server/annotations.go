package server

import (
	"net/http"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/steward"
)

func (h *handlers) GetAnnotations(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		all, err := cluster.Annotate(r.Context(), nil)
		return respond(w, http.StatusOK, all, err)
	})
}

func (h *handlers) Annotate(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		changes, err := readJSON[api.Annotations](w, r)
		if err != nil {
			return err
		}
		all, err := cluster.Annotate(r.Context(), changes)
		return respond(w, http.StatusOK, all, err)
	})
}
