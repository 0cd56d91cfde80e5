package simulation

import "slices"

// versions are in order. The first has no learners.
var versions = []string{"3.3.25", "3.4.23", "3.5.16", "3.5.36", "3.6.5", "3.6.18", "3.7.1", "3.7.4"}

// safeMixes are the pairs of different minor versions, the older first, that etcd's guides allow in one cluster.
var safeMixes = [][2]string{
	{"3.3.25", "3.4.23"}, {"3.4.23", "3.5.16"}, {"3.4.23", "3.5.36"}, {"3.5.36", "3.6.5"}, {"3.5.36", "3.6.18"}, {"3.6.18", "3.7.4"},
}

func mayMix(a, b string) bool {
	return a[:3] == b[:3] || slices.Contains(safeMixes, [2]string{min(a, b), max(a, b)})
}

// checkVersion is for a learner that starts for the first time.
func (w *world) checkVersion(m *machine, r *raft) {
	for _, p := range r.members {
		// A volume that is kept starts under any version without asking, so one that muster has not seen yet is excused.
		if p.host != nil && !p.learner && !w.shape.persistent && !mayMix(p.host.version, m.version) {
			w.fail("rule 10: %s joins with %s, beside %s", m.id, m.version, p.host.version)
		}
	}
}

func (r *raft) lacksLearners() bool {
	return slices.ContainsFunc(r.members, func(p *peer) bool { return !p.learner && p.host != nil && p.host.version == versions[0] })
}

// settleVersions gives every machine one version that has learners, as an operator would who reads why newcomers wait.
func (w *world) settleVersions() {
	w.version = max(w.version, versions[1])
	w.image = w.version
	for _, m := range w.machines {
		m.version = w.version
	}
}
