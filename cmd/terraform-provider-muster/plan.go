package main

import "sync"

// plan is what one run of Terraform has planned so far. Resources are planned in no fixed order, but each after those that it refers to.
type plan struct {
	mu       sync.Mutex
	clusters map[string]plannedCluster
}

type plannedCluster struct {
	// size is 0 if its muster_cluster has not been planned, or its size is unknown.
	size int
	// isNew is set until this run has declared it.
	isNew bool
	// newMachines counts the machines that are made with a muster_member that replaces none.
	newMachines int
}

func (p *plan) of(cluster string) plannedCluster { return p.note(cluster, func(*plannedCluster) {}) }

func (p *plan) note(cluster string, change func(*plannedCluster)) plannedCluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	planned := p.clusters[cluster]
	change(&planned)
	p.clusters[cluster] = planned
	return planned
}
