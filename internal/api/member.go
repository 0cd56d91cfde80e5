package api

// Serving reports whether the member is healthy and has finished joining.
func (m ClusterMember) Serving() bool { return m.Healthy && m.Role != RoleLearner }
