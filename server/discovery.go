package server

// How clients and Prometheus find the members.

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"net/http"
	"net/netip"
	"strings"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

func (h *handlers) GetEndpoints(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		status, err := cluster.Status(r.Context(), roster.Page{Limit: math.MaxInt, State: roster.MemberHealthy})
		return respond(w, http.StatusOK, api.Endpoints{Endpoints: views(status.Members, func(m roster.MemberStatus) string { return m.Endpoint })}, err)
	})
}

// ListTargets has the members that are down too, which is what an alert on `up` needs.
func (h *handlers) ListTargets(w http.ResponseWriter, r *http.Request, params api.ListTargetsParams) {
	if params.Port < 0 || params.Port > math.MaxUint16 {
		h.problem(w, badValue("port", "must be from 1 to 65535"))
		return
	}
	targets := []api.Target{}
	add := func(cluster *steward.Cluster) error {
		status, err := cluster.Status(r.Context(), roster.Whole)
		for _, m := range status.Members {
			targets = append(targets, targetOf(status.Spec, m, uint16(params.Port)))
		}
		return err
	}
	if params.Cluster != "" {
		if !caller(r).Reaches(params.Cluster) {
			h.problem(w, outOfReach(caller(r)))
			return
		}
		h.withCluster(w, r, params.Cluster, func(cluster *steward.Cluster) error {
			err := add(cluster)
			return respond(w, http.StatusOK, targets, err)
		})
		return
	}
	for _, cluster := range h.reachable(r) {
		// On an error Prometheus keeps the targets that it has, which is better than a list with a cluster missing.
		if err := add(cluster); err != nil && !errors.Is(err, steward.ErrNotFound) {
			h.problem(w, err)
			return
		}
	}
	writeJSON(w, http.StatusOK, "application/json", targets)
}

// targetOf points at the daemon's own metrics, unless another port is asked for.
func targetOf(s *spec.Spec, m roster.MemberStatus, port uint16) api.Target {
	labels := map[string]string{
		"muster_cluster": s.Name, "muster_member": m.Name,
		"__meta_muster_kind": string(s.Kind), "__meta_muster_instance_id": m.InstanceID, "__meta_muster_zone": m.Zone,
		"__meta_muster_role": string(m.Role), "__meta_muster_state": string(m.State),
	}
	if port != 0 {
		return api.Target{Targets: []string{netip.AddrPortFrom(m.Address, port).String()}, Labels: labels}
	}
	scheme, target, isURL := strings.Cut(m.Endpoint, "://")
	if isURL {
		labels["__scheme__"] = scheme
	} else {
		target = netip.AddrPortFrom(m.Address, cmp.Or(s.Check.Port(), 80)).String()
	}
	maps.Copy(labels, kind.Of(s.Kind).ScrapeLabels)
	return api.Target{Targets: []string{target}, Labels: labels}
}
