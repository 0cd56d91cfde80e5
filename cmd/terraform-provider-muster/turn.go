package main

// When the machine of a muster_member may be destroyed. The service's gate decides whether a member can be spared.
// This only chooses what to ask it for, a lease or a retirement, and makes sure that a machine with no seat really has none.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/muster-boot/muster/internal/api"
)

// holder is the same for every apply, so that one can go on with the lease of another that was stopped.
const holder = "terraform"

// turns lets the guards of one apply decide one at a time, each on a status that shows what the others have done.
type turns struct {
	*service

	mu sync.Mutex
	// deleted are the clusters that this apply has deleted.
	deleted map[string]bool
	// letGo are the standbys that this apply is destroying.
	letGo map[guard]bool
	// stalled is why a guard has given up. The others then do too, since they hold the slots that Terraform needs to go on.
	stalled error
}

func leaseOn(cluster api.Cluster, m *api.ClusterMember) *api.Lease {
	if at := slices.IndexFunc(cluster.Leases, func(l api.Lease) bool { return l.Index == m.Index && l.InstanceID == m.InstanceID }); at >= 0 {
		return &cluster.Leases[at]
	}
	return nil
}

// wait returns nil once the guard's machine may be destroyed.
func (t *turns) wait(ctx context.Context, g guard, planned fate) error {
	err := t.await(ctx, func() error {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.stalled != nil {
			return t.stalled
		}
		return t.try(ctx, g, planned)
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.noteProgress()
	} else if errors.Is(err, errTimedOut) {
		t.stalled = fmt.Errorf("%w, as another member has", errTimedOut)
	}
	return err
}

func (t *turns) try(ctx context.Context, g guard, planned fate) error {
	cluster, err := t.cluster(ctx, g.Cluster)
	if api.HasCode(err, codeNoCluster) {
		return t.checkDeleted(ctx, g)
	}
	if err != nil {
		return err
	}
	annotations, err := t.annotations(ctx, g.Cluster)
	if err != nil {
		return err
	}
	mayTearDown := planned.Removed && annotations[protectionKey] == protectionOff
	lease := slices.IndexFunc(cluster.Leases, func(l api.Lease) bool { return l.InstanceID == g.InstanceID })
	switch m := g.member(cluster); {
	case m == nil && planned.Removed && lease >= 0:
		err = t.endLease(ctx, cluster, cluster.Leases[lease])
	case m == nil:
		err = t.checkSeatless(g, cluster, mayTearDown)
	case m.Retiring:
		err = api.Later("%s is being retired: %s", m.Name, cluster.Reason)
	case planned.Removed:
		err = t.remove(ctx, cluster, m, cmp.Or(planned.Size, cluster.Sizes().Size), mayTearDown)
	default:
		err = t.replace(ctx, cluster, m)
	}
	if api.HasCode(err, "member_not_found") {
		return api.Later("it has just left its seat")
	}
	if err != nil {
		return err
	}
	return t.annotate(ctx, g.Cluster, guardPrefix+g.InstanceID, "")
}

// replace takes the lease, which the seat's next instance ends.
func (t *turns) replace(ctx context.Context, cluster api.Cluster, m *api.ClusterMember) error {
	counts, size := cluster.Counts, cluster.Sizes().Size
	wanted := api.LeaseRequest{Member: m.Address, Reason: api.LeaseReasonReplace, Holder: holder}
	switch lease := leaseOn(cluster, m); {
	case lease != nil && lease.Reason == api.LeaseReasonReplace:
		wanted.Holder = lease.Holder // such as `muster roll`, which is then running this apply
	case m.State == api.MemberStateDown && counts.Down > 1 && 2*counts.Down < counts.Members:
		// Each would wait for the other to be healthy. Most being down is more likely muster's blindness.
		return t.retire(ctx, cluster, m)
	case m.Healthy && counts.Healthy+len(cluster.Leases) < size:
		// The gate would let a cluster of five go on at four.
		return api.Later("%s is %s: %s", cluster.Name, cluster.Phase, cluster.Reason)
	case t.doomedStandby(cluster) != "":
		return api.Later("the standby %s, which is being destroyed, would take the seat", t.doomedStandby(cluster))
	}
	_, err := api.Read(t.TakeLease(ctx, cluster.Name, nil, wanted))
	return err
}

// remove is for a machine that gets no successor: the cluster shrinks, or ends, or the machine's successor has come already.
func (t *turns) remove(ctx context.Context, cluster api.Cluster, m *api.ClusterMember, size int, mayTearDown bool) error {
	others := 0
	for _, other := range cluster.Members {
		if other.Index != m.Index && other.Serving() && !other.Retiring && leaseOn(cluster, &other) == nil {
			others++
		}
	}
	hasSuccessor := cluster.Counts.Waiting+cluster.Counts.Newcomers > 0 && hasQuorum(cluster)
	switch {
	case others >= size:
		return t.retire(ctx, cluster, m)
	case hasSuccessor && cluster.Counts.Members >= cluster.Sizes().MaxSize:
		// The successor takes the seat while this machine runs. Nothing else in the apply waits for that.
		return cmp.Or(t.replace(ctx, cluster, m), api.Later("%s is being replaced: %s", m.Name, cluster.Reason))
	case hasSuccessor && !mayTearDown:
		return api.Later("%s goes once another has joined: %s", m.Name, cluster.Reason)
	case !mayTearDown:
		return api.Later("without %s, cluster %s would have %d healthy members, and its size is %d. "+
			"To shrink it, lower `size` in the same apply. To destroy it, apply `deletion_protection = false` first", m.Name, cluster.Name, others, size)
	case cluster.Counts.Members == 1 || (!hasQuorum(cluster) && cluster.Counts.Members <= size):
		return nil // there is no quorum left to keep
	default:
		// This may yet be a shrink whose new size is on its way, so quorum is kept for as long as there is one.
		return t.retire(ctx, cluster, m)
	}
}

// retire never says yes. The next try finds the machine without a seat.
func (t *turns) retire(ctx context.Context, cluster api.Cluster, m *api.ClusterMember) error {
	_, err := api.Read(t.RetireMember(ctx, cluster.Name, m.Address))
	switch {
	case err == nil:
		return api.Later("%s is being retired", m.Name)
	case api.HasCode(err, "unsafe"), api.HasCode(err, "no_quorum"):
		return api.Later("%v", err) // it may be safe once another has gone, or has come back
	default:
		return err
	}
}

// endLease is for the lease of a removed machine that has left its seat. A successor ends it, and without one nobody would.
func (t *turns) endLease(ctx context.Context, cluster api.Cluster, lease api.Lease) error {
	if !slices.ContainsFunc(cluster.VacantSeats, func(seat api.VacantSeat) bool { return seat.Index == lease.Index }) {
		return api.Later("its successor is joining: %s", cluster.Reason)
	}
	_, err := api.Read(t.ReleaseLease(ctx, cluster.Name, lease.Member))
	return err
}

func hasQuorum(cluster api.Cluster) bool {
	return cluster.Phase == api.PhaseHealthy || cluster.Phase == api.PhaseDegraded
}

// checkSeatless allows for a service that has lost its store, to which every member of a running cluster is a stranger.
func (t *turns) checkSeatless(g guard, cluster api.Cluster, mayTearDown bool) error {
	nameless := slices.IndexFunc(cluster.Members, func(m api.ClusterMember) bool { return m.Adopted && m.InstanceID == m.Address })
	_, notAnAddress := netip.ParseAddr(g.InstanceID)
	switch {
	case mayTearDown && !hasQuorum(cluster):
	case g.isNewcomer(cluster):
		return api.Later("it is joining: %s", cluster.Reason)
	case g.isWaiting(cluster) && len(cluster.Leases) > 0:
		return api.Later("it is a standby, and may be given the seat of %s", cluster.Leases[0].Member)
	case !hasQuorum(cluster) && !wasReset(cluster):
		return api.Later("muster does not know it, and cannot tell that it is no member while %s is %s: %s", cluster.Name, cluster.Phase, cluster.Reason)
	case nameless >= 0 && notAnAddress != nil:
		return api.Later("it may be %s, which was adopted and is known only by its address", cluster.Members[nameless].Name)
	}
	t.letGo[g] = g.isWaiting(cluster)
	return nil
}

// wasReset reports whether an operator has ended the formation that older machines belong to, and no other is heard of.
func wasReset(cluster api.Cluster) bool {
	inDoubt := slices.ContainsFunc(cluster.Findings, func(f api.Finding) bool {
		return slices.Contains([]string{"backup", "formation", "boot-token"}, f.Check)
	})
	return cluster.Formation > 1 && cluster.Phase != api.PhaseNoQuorum && !inDoubt
}

// doomedStandby returns a standby that still asks for a seat although its machine is on its way out, or "".
func (t *turns) doomedStandby(cluster api.Cluster) string {
	for g, wasStandby := range t.letGo {
		if wasStandby && g.Cluster == cluster.Name && (g.isWaiting(cluster) || g.isNewcomer(cluster)) {
			return g.InstanceID
		}
	}
	return ""
}

func (t *turns) deleteCluster(ctx context.Context, name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, err := api.Read(t.DeleteCluster(ctx, name, &api.DeleteClusterParams{Force: true}))
	if err != nil && !api.HasCode(err, codeNoCluster) {
		return err
	}
	t.deleted[name] = true
	return nil
}

// checkDeleted tells a cluster that was deleted from one that the service has lost, or that another service has.
func (t *turns) checkDeleted(ctx context.Context, g guard) error {
	if t.deleted[g.Cluster] {
		return nil
	}
	list, err := api.Decode[api.EventList](t.ListServiceEvents(ctx))
	if passes(err) {
		return err
	}
	if slices.ContainsFunc(list.Events, func(e api.Event) bool { return e.Message == "cluster "+g.Cluster+" was deleted" }) {
		return nil
	}
	return fmt.Errorf("cluster %s is not declared, so muster cannot tell whether it can spare the machine. "+
		"Check the provider's url, or declare the cluster first. If it is gone for good, take this resource out with `terraform state rm`", g.Cluster)
}
