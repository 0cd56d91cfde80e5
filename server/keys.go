package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/keys"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

func writeDrift(w http.ResponseWriter, drifts []steward.Drift, err error) error {
	if err != nil {
		return err
	}
	list := api.KeyDrift{Changes: []api.KeyChange{}}
	for _, drift := range drifts {
		list.Changes = append(list.Changes, views(drift.Changes, func(c keys.Change) api.KeyChange {
			return api.KeyChange{Key: c.Live.Key, Action: api.KeyAction(c.Action), Live: c.Live.Value, Declared: c.Value}
		})...)
	}
	writeJSON(w, http.StatusOK, "application/json", list)
	return nil
}

func (h *handlers) DiffKeys(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		drifts, err := cluster.DiffKeys(r.Context())
		return writeDrift(w, drifts, err)
	})
}

func (h *handlers) SyncKeys(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		drifts, err := cluster.SyncKeys(r.Context())
		return writeDrift(w, drifts, err)
	})
}

func (h *handlers) ImportKeys(w http.ResponseWriter, r *http.Request, name string, params api.ImportKeysParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		s, block := cluster.Spec(), spec.KeyBlock{Prefix: spec.KeyPrefix(params.Prefix), Values: map[string]spec.KeyValue{}, Adopt: true}
		if err := s.CheckKey(block.Prefix); err != nil {
			return badValue("prefix", err.Error())
		}
		live, err := cluster.LiveKeys(r.Context(), block.Prefix)
		if err != nil {
			return err
		}
		for _, pair := range live {
			// Left out in silence, such a key would be the first that `prune` deletes.
			if s.CheckKey(pair.Key) != nil || len(pair.Value) > spec.MaxKeyValueBytes {
				return &fault{http.StatusConflict, "prefix_in_use", "", fmt.Sprintf("the key %.100q cannot be declared: its name is unfit, or its value is over %d KiB", pair.Key, spec.MaxKeyValueBytes>>10)}
			}
			block.Values[strings.TrimPrefix(pair.Key, block.Prefix)] = spec.KeyValue(pair.Value)
		}
		body, err := json.Marshal(block)
		return respond(w, http.StatusOK, api.KeyBlock(body), err)
	})
}
