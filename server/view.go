package server

import (
	"net/http"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/access"
	"github.com/muster-boot/muster/internal/roster"
)

// views never returns nil, so that an empty list is [] in JSON.
func views[From, To any](items []From, view func(From) To) []To {
	list := make([]To, len(items))
	for i, item := range items {
		list[i] = view(item)
	}
	return list
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

func (h *handlers) clusterView(r *http.Request, s roster.Status) api.Cluster {
	public := s.Spec.PublicWithoutBootToken
	if caller(r).Role == access.Admin {
		public = s.Spec.Public
	}
	return api.Cluster{
		Name: s.Spec.Name, Spec: public(), Revision: s.Revision, Formation: s.Formation, ClusterID: s.ClusterID,
		Phase: api.Phase(s.Phase), Reason: s.Reason, LastSnapshot: stamp(s.LastSnapshot), FailureTolerance: s.Tolerance,
		Findings: h.withOwnFindings(views(s.Findings, findingView)), Leader: s.Leader, Counts: countsView(s.Counts),
		Members: views(s.Members, func(m roster.MemberStatus) api.ClusterMember {
			return api.ClusterMember{
				Name: m.Name, Index: m.Index, InstanceID: m.InstanceID, Address: m.Address.String(), Role: api.Role(m.Role),
				Healthy: m.Healthy, Leader: m.Leader, Founder: m.Founder, Retiring: m.Retiring, Adopted: m.Adopted, Since: stamp(m.Since),
				State: api.MemberState(m.State), StateSince: stamp(m.StateSince), LastCheckin: stamp(m.LastCheckIn),
				MemberID: m.MemberID, Version: m.Version, Hostname: m.Hostname, Zone: m.Zone,
				Revision: m.Revision, Outdated: m.Outdated, Changes: m.Changes,
				BootTokenID: m.BootToken, CertificateExpires: stamp(m.Expires),
			}
		}),
		Newcomers: views(s.Newcomers, func(n roster.InstanceStatus) api.Newcomer {
			return api.Newcomer{Name: n.Name, Index: n.Index, InstanceID: n.InstanceID, Address: n.Address.String(), Since: stamp(n.Since)}
		}),
		VacantSeats: views(s.Vacant, func(v roster.Peer) api.VacantSeat { return api.VacantSeat{Name: v.Name, Index: v.Index} }),
		Waiting:     views(s.Waiting, waiterView),
		Keys: views(s.Keys, func(k roster.KeyStatus) api.KeyPrefix {
			return api.KeyPrefix{Prefix: k.Prefix, Written: k.Written, Reason: k.Reason}
		}),
		BootTokens: views(s.BootTokens, func(t roster.BootTokenStatus) api.BootToken {
			return api.BootToken{ID: t.ID, Current: t.Current, Carriers: append([]string{}, t.Carriers...), CarrierCount: t.CarrierCount}
		}),
		Leases: views(s.Leases, leaseView), Operation: operationView(s.Operation),
		Published: views(s.Published, func(p roster.PublishedStatus) api.Published {
			return api.Published{Name: p.Name, Awaited: p.Awaited, By: p.By, Time: stamp(p.Time), Expires: stamp(p.Expires)}
		}),
		Dependencies: views(s.Dependencies, func(d roster.DependencyStatus) api.Dependency {
			return api.Dependency{Name: d.Name, Quorum: d.Quorum, Client: d.IsClient}
		}),
	}
}

// withOwnFindings adds those about the service, which every cluster shows.
func (h *handlers) withOwnFindings(ofCluster []api.Finding) []api.Finding {
	return append(ofCluster, slices.Concat(h.quota.findings(), h.backups.findings())...)
}

func findingView(f roster.Finding) api.Finding {
	view := api.Finding{Check: f.Check, Verdict: api.VerdictWarning, Member: f.Member, Detail: f.Detail, Mend: f.Mend}
	if f.Fault {
		view.Verdict = api.VerdictFault
	}
	return view
}

func waiterView(w roster.WaiterStatus) api.Waiter {
	return api.Waiter{
		InstanceID: w.InstanceID, Address: w.Address.String(), Source: w.Source.String(),
		Since: stamp(w.Since), Reason: w.Reason, NeedsApproval: w.NeedsApproval,
	}
}

func leaseView(l roster.LeaseStatus) api.Lease {
	return api.Lease{Member: l.Member, Index: l.Index, InstanceID: l.InstanceID, Reason: api.LeaseReason(l.Reason), Holder: l.Holder, Since: stamp(l.Since)}
}

// eventsView counts the gap by the sequence numbers, which leave none of their own.
func eventsView(events []roster.Event, after int64) api.EventList {
	list := api.EventList{Events: views(events, eventView)}
	if len(events) > 0 {
		list.Missed = events[0].Sequence - after - 1
	}
	return list
}

func eventView(e roster.Event) api.Event {
	return api.Event{Sequence: e.Sequence, Time: stamp(e.Time), Type: e.Type, Member: e.Member, Message: e.Message, Token: e.Token}
}
