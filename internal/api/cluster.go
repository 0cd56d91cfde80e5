package api

import "encoding/json"

// Serving reports whether the member is healthy and has finished joining.
func (m ClusterMember) Serving() bool { return m.Healthy && m.Role != RoleLearner }

// Sizes are the fields of a spec that count members.
type Sizes struct {
	Size           int `json:"size"`
	MaxSize        int `json:"max_size"`
	MaxUnavailable int `json:"max_unavailable"`
}

// Sizes reads them from the cluster's spec.
func (c Cluster) Sizes() (sizes Sizes) {
	_ = json.Unmarshal(c.Spec, &sizes) // the service wrote it
	return sizes
}
