package api

// Serving reports whether the member is healthy and has finished joining.
func (m ClusterMember) Serving() bool { return m.Healthy && m.Role != RoleLearner }

// Health is the member's state, also where the server is too old to give one.
func (m ClusterMember) Health() MemberState {
	switch {
	case m.State != "":
		return m.State
	case m.Healthy:
		return MemberStateHealthy
	default:
		return MemberStateDown
	}
}
