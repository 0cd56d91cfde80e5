package server

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/roster"
)

// clusterGauge has no label for a seat or an instance: a cluster of 10,000 makes as many series as one of 3.
func clusterGauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("muster_cluster_"+name, help, append([]string{"cluster"}, labels...), nil)
}

var (
	infoGauge      = clusterGauge("info", "Always 1.", "kind")
	phaseGauge     = clusterGauge("phase", "1 for the phase that the cluster is in, and 0 for the others.", "phase")
	sizeGauge      = clusterGauge("size", "The spec's size.")
	maxSizeGauge   = clusterGauge("max_size", "The spec's max_size.")
	membersGauge   = clusterGauge("members", "Members in each state. A newcomer counts as joining.", "state")
	findingsGauge  = clusterGauge("findings", "Findings of each check that has any.", "check", "verdict")
	toleranceGauge = clusterGauge("failure_tolerance", "How many more voters can fail before quorum is lost.")
	waitingGauge   = clusterGauge("waiting", "Instances that are being told not yet.")
	waitGauge      = clusterGauge("longest_wait_seconds", "For how long the first of them has waited.")
	leasesGauge    = clusterGauge("leases", "Leases that are out.")
	leaseAgeGauge  = clusterGauge("oldest_lease_seconds", "For how long the oldest lease has been out.")
	expiresGauge   = clusterGauge("certificate_expiry_timestamp_seconds", "When the CA, muster's client certificate, or the first member's certificate ends.", "certificate")
	lifetimeGauge  = clusterGauge("certificate_lifetime_seconds", "For how long muster issues members' certificates.")
	snapshotGauge  = clusterGauge("snapshot_timestamp_seconds", "When the newest verified snapshot was taken, or 0.")
	outdatedGauge  = clusterGauge("outdated_members", "Members that differ from the spec.")
	operationGauge = clusterGauge("operation", "1 for the operation that is under way, or else the last.", "kind", "state")
	progressGauge  = clusterGauge("operation_members", "How many members that operation is through, and how many it covers.", "count")
	operationAge   = clusterGauge("operation_seconds", "For how long the operation that is running has been.")
	intervalGauge  = clusterGauge("snapshot_interval_seconds", "How often a snapshot is due.")
)

func (m *readings) addCluster(s roster.Status, now time.Time) {
	name := s.Spec.Name
	m.add(infoGauge, 1, name, string(s.Spec.Kind))
	for _, phase := range []roster.Phase{roster.Gathering, roster.Forming, roster.Healthy, roster.Degraded, roster.Quorumless} {
		m.add(phaseGauge, oneIf(phase == s.Phase), name, string(phase))
	}
	m.add(sizeGauge, float64(s.Spec.Size), name)
	m.add(maxSizeGauge, float64(s.Spec.MaxSize), name)
	m.addMembers(s)
	m.addCertificates(s)
	m.addSnapshots(s)
	m.addOperation(s, now)

	var wait, leaseAge time.Duration
	for _, w := range s.Waiting {
		wait = max(wait, now.Sub(w.Since))
	}
	for _, l := range s.Leases {
		leaseAge = max(leaseAge, now.Sub(l.Since))
	}
	m.add(waitingGauge, float64(s.Counts.Waiting), name)
	m.add(waitGauge, wait.Seconds(), name)
	m.add(leasesGauge, float64(len(s.Leases)), name)
	m.add(leaseAgeGauge, leaseAge.Seconds(), name)
}

func (m *readings) addMembers(s roster.Status) {
	counts := s.Counts.Members
	counts[roster.MemberJoining] += s.Counts.Newcomers
	for _, state := range []roster.MemberState{roster.MemberHealthy, roster.MemberJoining, roster.MemberDown, roster.MemberNoQuorum, roster.MemberUnknown} {
		m.add(membersGauge, float64(counts[state]), s.Spec.Name, string(state))
	}
	if tolerance := s.Tolerance; tolerance != nil {
		m.add(toleranceGauge, float64(*tolerance), s.Spec.Name)
	}
}

func (m *readings) addOperation(s roster.Status, now time.Time) {
	name, o := s.Spec.Name, s.Operation
	if m.add(outdatedGauge, float64(s.Counts.Outdated), name); o == nil {
		return
	}
	m.add(operationGauge, 1, name, string(o.Kind), string(o.State))
	m.add(progressGauge, float64(o.Done), name, "done")
	m.add(progressGauge, float64(o.Total), name, "total")
	if o.State == roster.Running {
		m.add(operationAge, now.Sub(o.Since).Seconds(), name)
	}
}

func (m *readings) addFindings(cluster string, findings []api.Finding) {
	counts := map[[2]string]float64{}
	for _, f := range findings {
		counts[[2]string{f.Check, string(f.Verdict)}]++
	}
	for labels, count := range counts {
		m.add(findingsGauge, count, cluster, labels[0], labels[1])
	}
}

func (m *readings) addCertificates(s roster.Status) {
	c, ends := s.Spec.Certificates, map[string][]time.Time{}
	for which, text := range map[string]string{"ca": c.CA, "client": c.ClientCert} {
		certificates, _, _ := pki.Certificates(text) // none where the spec has none
		for _, certificate := range certificates {
			ends[which] = append(ends[which], certificate.NotAfter)
		}
	}
	for _, member := range s.Members {
		if !member.Expires.IsZero() {
			ends["member"] = append(ends["member"], member.Expires)
		}
	}
	for which, times := range ends {
		m.add(expiresGauge, float64(slices.MinFunc(times, time.Time.Compare).Unix()), s.Spec.Name, which)
	}
	if c.Lifetime != 0 {
		m.add(lifetimeGauge, time.Duration(c.Lifetime).Seconds(), s.Spec.Name)
	}
}

func (m *readings) addSnapshots(s roster.Status) {
	if !s.Spec.Traits().Raft() {
		return
	}
	m.add(snapshotGauge, float64(max(s.LastSnapshot.Unix(), 0)), s.Spec.Name)
	// None is due from a cluster that has yet to form.
	if every := s.Spec.Snapshots.Every; every != 0 && s.Phase != roster.Gathering && s.Phase != roster.Forming {
		m.add(intervalGauge, time.Duration(every).Seconds(), s.Spec.Name)
	}
}
