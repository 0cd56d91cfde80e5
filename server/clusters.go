package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/nearest"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/render"
)

const waitRule = "a whole number of seconds from 0 to 55"

// withCluster runs serve on the named cluster, and answers with any error that it returns.
func (h *handlers) withCluster(w http.ResponseWriter, r *http.Request, name string, serve func(*steward.Cluster) error) {
	err := steward.ErrNotFound
	if cluster := h.steward.Cluster(name); cluster != nil {
		err = serve(cluster)
	}
	if errors.Is(err, steward.ErrNotFound) {
		err = h.notDeclared(r, name)
	}
	if err != nil {
		h.problem(w, err)
	}
}

func (h *handlers) reachable(r *http.Request) []*steward.Cluster {
	return slices.DeleteFunc(h.steward.Clusters(), func(cluster *steward.Cluster) bool { return !caller(r).Reaches(cluster.Spec().Name) })
}

func (h *handlers) notDeclared(r *http.Request, name string) error {
	var names []string
	for _, cluster := range h.reachable(r) {
		names = append(names, cluster.Spec().Name)
	}
	text := fmt.Sprintf("cluster %.60q is not declared", name)
	if near := nearest.Name(name, names); near != "" {
		text += fmt.Sprintf("; the nearest is %q", near)
	}
	return &fault{http.StatusNotFound, "cluster_not_found", "", text}
}

// holding is withCluster for a route that takes `wait`.
func (h *handlers) holding(w http.ResponseWriter, r *http.Request, name string, seconds int, serve func(*steward.Cluster, time.Duration) error) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		if seconds < 0 || seconds > maxWaitSeconds {
			return badValue("wait", "must be "+waitRule)
		}
		return serve(cluster, time.Duration(seconds)*time.Second)
	})
}

func (h *handlers) ListClusters(w http.ResponseWriter, r *http.Request, params api.ListClustersParams) {
	page, err := pageOf(api.GetClusterParams{Limit: params.Limit})
	if err != nil {
		h.problem(w, err)
		return
	}
	list := api.ClusterList{Clusters: []api.Cluster{}}
	for _, cluster := range h.reachable(r) {
		status, err := cluster.Status(r.Context(), page)
		if errors.Is(err, steward.ErrNotFound) {
			continue
		}
		if err != nil {
			h.problem(w, err)
			return
		}
		list.Clusters = append(list.Clusters, h.clusterView(r, status))
	}
	writeJSON(w, http.StatusOK, "application/json", list)
}

func (h *handlers) GetCluster(w http.ResponseWriter, r *http.Request, name string, params api.GetClusterParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error { return h.writeStatus(w, r, cluster, params) })
}

func (h *handlers) writeStatus(w http.ResponseWriter, r *http.Request, cluster *steward.Cluster, params api.GetClusterParams) error {
	page, err := pageOf(params)
	if err != nil {
		return err
	}
	status, err := cluster.Status(r.Context(), page)
	if err == nil {
		writeCluster(w, http.StatusOK, h.clusterView(r, status))
	}
	return err
}

func writeCluster(w http.ResponseWriter, status int, cluster api.Cluster) {
	w.Header().Set("ETag", strconv.Quote(strconv.Itoa(cluster.Revision)))
	writeJSON(w, status, "application/json", cluster)
}

func (h *handlers) ApplyCluster(w http.ResponseWriter, r *http.Request, name string, params api.ApplyClusterParams) {
	if err := h.apply(w, r, name, params); err != nil {
		h.problem(w, err)
	}
}

func (h *handlers) apply(w http.ResponseWriter, r *http.Request, name string, params api.ApplyClusterParams) error {
	page, err := pageOf(api.GetClusterParams{Limit: params.Limit})
	if err != nil {
		return err
	}
	body, err := readBody(w, r, spec.MaxBytes)
	if err != nil {
		return err
	}
	defer h.turns.apply(name)()
	work := budget.Apply.Start()
	given, err := spec.ParseWithin(work, body)
	if err != nil {
		return err
	}
	if given.Name != name {
		return &spec.Error{Field: "name", Message: fmt.Sprintf("is %q, and the URL says %.60q", given.Name, name)}
	}
	// A dependency shows its peers to the dependent, and waits for its leases.
	if slices.ContainsFunc(given.DependsOn, func(name string) bool { return !caller(r).Reaches(name) }) {
		return fmt.Errorf("depends_on: %w", outOfReach(caller(r)))
	}
	if cluster := h.steward.Cluster(name); cluster != nil && len(given.Keys) > 0 {
		if err := cluster.VetKeys(r.Context(), given.Keys); err != nil {
			return err
		}
	}
	applied, warnings, err := h.declare(h.checker.Within(work), given, steward.ApplyOptions{Actor: caller(r).Name, DryRun: params.DryRun, Page: page, Expect: ifMatch(params.IfMatch)})
	if err != nil {
		return err
	}
	view, status := h.clusterView(r, applied.Status), http.StatusOK
	view.Changed, view.Warnings = &applied.Changed, warnings
	for _, f := range applied.Status.Findings {
		if f.Check == "zones" { // the spec alone does not show it
			view.Warnings = append(view.Warnings, fmt.Sprintf("%s; %s", f.Detail, f.Mend))
		}
	}
	if params.DryRun {
		if view.Diff, err = h.diff(r, h.checker.Within(work), applied); err != nil {
			return err
		}
	}
	if applied.Before == nil && !params.DryRun {
		status = http.StatusCreated
	}
	writeCluster(w, status, view)
	return nil
}

// ifMatch also takes a tag without its quotes, which a shell drops.
func ifMatch(header *string) func(int) bool {
	if header == nil {
		return nil
	}
	return func(revision int) bool {
		return revision > 0 && slices.ContainsFunc(strings.Split(*header, ","), func(tag string) bool {
			tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
			return tag == "*" || tag == strconv.Itoa(revision)
		})
	}
}

func (h *handlers) DeleteCluster(w http.ResponseWriter, r *http.Request, name string, params api.DeleteClusterParams) {
	h.holding(w, r, name, params.Wait, func(cluster *steward.Cluster, wait time.Duration) error {
		if err := cluster.Delete(r.Context(), params.Force, wait); err != nil {
			return err
		}
		return noContent(w, h.tokens.Note(r.Context(), caller(r).Name, "deleted", fmt.Sprintf("cluster %s was deleted", name)))
	})
}

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (h *handlers) ResetCluster(w http.ResponseWriter, r *http.Request, name string, params api.ResetClusterParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		if err := cluster.Reset(r.Context(), params.Force); err != nil {
			return err
		}
		return h.writeStatus(w, r, cluster, api.GetClusterParams{})
	})
}

func (h *handlers) GetUserData(w http.ResponseWriter, r *http.Request, name string, params api.GetUserDataParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		origin, err := h.origins.of(r)
		if err != nil {
			return err
		}
		userData := render.UserData(string(params.Format))
		switch {
		case userData == nil:
			return badValue("format", "must be "+render.FormatNames)
		case params.Format == api.UserDataFormatIgnition && cluster.Spec().AWS != nil:
			return badValue("format", "Ignition cannot send the identity document that `admission: aws` asks for")
		}
		writeText(w, http.StatusOK, userData(origin, name, cluster.Spec().BootToken))
		return nil
	})
}

func (h *handlers) GetReady(w http.ResponseWriter, r *http.Request, name string, params api.GetReadyParams) {
	h.holding(w, r, name, params.Wait, func(cluster *steward.Cluster, wait time.Duration) error {
		if params.Need != "" && !params.Need.Valid() {
			return badValue("need", "must be healthy or quorum")
		}
		instances := strings.FieldsFunc(params.Instances, func(r rune) bool { return r == ',' || r == ' ' })
		if slices.ContainsFunc(instances, func(word string) bool { return !idPattern.MatchString(word) }) {
			return badValue("instances", "must be instance ids or addresses, separated by commas")
		}
		page, err := pageOf(api.GetClusterParams{Limit: params.Limit})
		if err != nil {
			return err
		}
		status, err := cluster.Ready(r.Context(), params.Need == api.NeedQuorum, instances, page, wait)
		if err == nil {
			writeCluster(w, http.StatusOK, h.clusterView(r, status))
		}
		return err
	})
}

func (h *handlers) ListEvents(w http.ResponseWriter, r *http.Request, name string, params api.ListEventsParams) {
	h.holding(w, r, name, params.Wait, func(cluster *steward.Cluster, wait time.Duration) error {
		if params.After < 0 {
			return badValue("after", "must not be negative")
		}
		events, err := cluster.Events(r.Context(), params.After, wait)
		return respond(w, http.StatusOK, eventsView(events, params.After), err)
	})
}
