package web

import (
	"encoding/json"
	"net/http"

	"github.com/muster-boot/muster/internal/api"
)

// cluster is the API's, with what pages show of its spec.
type cluster struct {
	api.Cluster `json:"-"`
	Kind        string   `json:"kind"`
	Size        int      `json:"size"`
	MaxSize     int      `json:"max_size"`
	DependsOn   []string `json:"depends_on"`
	DataDir     string   `json:"data_dir"`
	Snapshots   struct {
		Every string `json:"every"`
	} `json:"snapshots"`
}

func clusterOf(from api.Cluster) (cluster, error) {
	c := cluster{Cluster: from}
	err := json.Unmarshal(from.Spec, &c)
	return c, err
}

func (c cluster) Link() string { return root + "clusters/" + c.Name }

// HasDaemon reports whether the members run a daemon that muster knows, which has a version and a quorum.
func (c cluster) HasDaemon() bool { return c.DataDir != "" }

func (c cluster) State() string { return string(c.Phase) }

type clustersPage struct {
	frame
	Clusters []cluster
	Graph    graph
}

func (v *visit) clusters() error {
	list, err := decode[api.ClusterList](v.api.ListClusters(v.ctx, &api.ListClustersParams{Limit: new(0)}))
	if err != nil {
		return err
	}
	page := clustersPage{frame: v.frame("Clusters"), Clusters: make([]cluster, len(list.Clusters))}
	for i, one := range list.Clusters {
		if page.Clusters[i], err = clusterOf(one); err != nil {
			return err
		}
	}
	page.Graph = layOut(page.Clusters)
	show(v.w, http.StatusOK, "clusters", page)
	return nil
}
