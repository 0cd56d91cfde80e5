package server

import (
	"net/http"
	"slices"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template/preview"
)

func operationView(o *roster.OperationStatus) *api.Operation {
	if o == nil {
		return nil
	}
	return &api.Operation{
		ID: o.ID, Kind: api.OperationKind(o.Kind), State: api.OperationState(o.State), Member: o.Member,
		Done: o.Done, Total: o.Total, Reason: o.Reason, Since: stamp(o.Since),
	}
}

func currentOperation(r *http.Request, cluster *steward.Cluster) (*api.Operation, error) {
	status, err := cluster.Status(r.Context(), roster.Page{})
	return operationView(status.Operation), err
}

// beginning answers with the operation that begin has begun, or has found under way.
func (h *handlers) beginning(w http.ResponseWriter, r *http.Request, name string, begin func(*steward.Cluster) error) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		if err := begin(cluster); err != nil {
			return err
		}
		operation, err := currentOperation(r, cluster)
		return respond(w, http.StatusAccepted, operation, err)
	})
}

func (h *handlers) UpdateMembers(w http.ResponseWriter, r *http.Request, name string, params api.UpdateMembersParams) {
	if !params.DryRun {
		h.beginning(w, r, name, func(cluster *steward.Cluster) error { return cluster.Update(r.Context(), params.AllowQuorumLoss) })
		return
	}
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		plan, err := cluster.PlanUpdate(r.Context())
		if err != nil {
			return err
		}
		kept, err := cluster.Revisions(r.Context())
		return respond(w, http.StatusOK, api.UpdatePlan{
			Revision: plan.Revision, Notes: plan.Notes,
			Members: views(plan.Differences, func(d roster.Difference) api.MemberDifference {
				return api.MemberDifference{Name: d.Member, Revision: d.Revision, Changes: d.Changes, Obstacle: d.Obstacle, Diff: diffSince(kept, d.Revision)}
			}),
		}, err)
	})
}

// diffSince is empty where either revision is no longer kept.
func diffSince(kept []roster.Revision, number int) string {
	at := slices.IndexFunc(kept, func(one roster.Revision) bool { return one.Number == number && one.Listing != "" })
	if at < 0 || at == len(kept)-1 || kept[len(kept)-1].Listing == "" {
		return ""
	}
	return preview.RevisionDiff(kept[at], kept[len(kept)-1])
}

func (h *handlers) CancelOperation(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error { return noContent(w, cluster.Cancel(r.Context(), "")) })
}

func (h *handlers) CancelUpdate(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		return noContent(w, cluster.Cancel(r.Context(), roster.Updating))
	})
}

func (h *handlers) Defragment(w http.ResponseWriter, r *http.Request, name string, params api.DefragmentParams) {
	h.beginning(w, r, name, func(cluster *steward.Cluster) error {
		return cluster.Defragment(r.Context(), params.Compact, params.AllowQuorumLoss)
	})
}

func (h *handlers) RotateAuthority(w http.ResponseWriter, r *http.Request, name string, params api.RotateAuthorityParams) {
	h.beginning(w, r, name, func(cluster *steward.Cluster) (err error) {
		wanted := roster.RotationRequest{Continue: params.Continue, AllowQuorumLoss: params.AllowQuorumLoss}
		if r.ContentLength != 0 {
			if wanted.Next, err = readAuthority(w, r); err != nil {
				return err
			}
		}
		return cluster.RotateCA(r.Context(), wanted)
	})
}

func readAuthority(w http.ResponseWriter, r *http.Request) (pki.Pair, error) {
	given, err := readJSON[api.Authority](w, r)
	if err != nil || given == (api.Authority{}) {
		return pki.Pair{}, err
	}
	pair := pki.Pair{Key: given.CaKey}
	if _, pair.Certificate, err = pki.Certificates(given.Ca); err != nil {
		return pair, badValue("ca", err.Error())
	}
	if err := pki.CheckAuthority(pair); err != nil {
		return pair, badValue("ca_key", "does not make a CA with ca: "+err.Error())
	}
	return pair, nil
}

func (h *handlers) RebuildMember(w http.ResponseWriter, r *http.Request, name, member string) {
	h.beginning(w, r, name, func(cluster *steward.Cluster) error { return cluster.Rebuild(r.Context(), member) })
}

func (h *handlers) RecoverCluster(w http.ResponseWriter, r *http.Request, name string, params api.RecoverClusterParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		if !params.DryRun {
			wanted, err := readJSON[api.RecoverRequest](w, r)
			if err != nil {
				return err
			}
			if wanted.Confirm != name {
				return badValue("confirm", "must be the cluster's name")
			}
		}
		plan, err := cluster.Recover(r.Context(), params.DryRun)
		if err != nil {
			return err
		}
		view := api.Recovery{
			Newest: plan.Newest, GivenUp: append([]string{}, plan.GivenUp...), Loss: plan.Loss,
			Survivors: views(plan.Survivors, func(s roster.Survivor) api.Survivor { return api.Survivor{Name: s.Name, Applied: s.Applied} }),
		}
		if params.DryRun {
			return respond(w, http.StatusOK, view, nil)
		}
		view.Operation, err = currentOperation(r, cluster)
		return respond(w, http.StatusAccepted, view, err)
	})
}
