package steward

// What spans clusters when one is declared or deleted: no dependency may be missing, and none may make a cycle.

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/muster-boot/muster/internal/spec"
)

// relations lets one apply or delete run for each name. Each says beforehand what it will do, and the others' checks take that
// as done. So no lock that two clusters share is held while one of them is busy, or commits.
type relations struct {
	mu      sync.Mutex
	locks   map[string]scheduledLock
	pending map[string]*spec.Spec // nil for a delete
}

// begin announces an apply of next, or with nil a delete. Unless it fails, end must be called once that is over.
func (s *Steward) begin(name string, next *spec.Spec) (end func(), err error) {
	all := &s.relations
	all.mu.Lock()
	lock, known := all.locks[name]
	if !known {
		lock = newScheduledLock(s.Scheduler)
		all.locks[name] = lock
	}
	all.mu.Unlock()
	lock.Lock()

	all.mu.Lock()
	defer all.mu.Unlock()
	if next == nil {
		err = s.checkDependents(name)
	} else {
		err = s.checkDependencies(next)
	}
	if err != nil {
		lock.Unlock()
		return nil, err
	}
	all.pending[name] = next
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.pending, name)
		lock.Unlock()
	}, nil
}

// dependenciesOf includes those of an apply that is under way.
func (s *Steward) dependenciesOf(name string) (names []string) {
	if c := s.Cluster(name); c != nil {
		names = c.Spec().DependsOn
	}
	if next := s.relations.pending[name]; next != nil {
		return slices.Concat(names, next.DependsOn)
	}
	return names
}

func (s *Steward) checkDependencies(given *spec.Spec) error {
	for _, name := range given.DependsOn {
		next, isPending := s.relations.pending[name]
		switch path := s.pathTo(given.Name, name, map[string]bool{}); {
		case s.Cluster(name) == nil:
			return &spec.Error{Field: "depends_on", Message: fmt.Sprintf("cluster %q is not declared; apply its spec first", name)}
		case isPending && next == nil:
			return &spec.Error{Field: "depends_on", Message: fmt.Sprintf("cluster %q is being deleted", name)}
		case path != nil:
			return &spec.Error{Field: "depends_on", Message: fmt.Sprintf("makes a cycle: %s -> %s", given.Name, strings.Join(path, " -> "))}
		}
	}
	return nil
}

// pathTo returns a chain of dependencies that leads from one cluster to goal, or nil.
func (s *Steward) pathTo(goal, from string, seen map[string]bool) []string {
	if from == goal {
		return []string{goal}
	}
	if !seen[from] {
		seen[from] = true
		for _, next := range s.dependenciesOf(from) {
			if path := s.pathTo(goal, next, seen); path != nil {
				return append([]string{from}, path...)
			}
		}
	}
	return nil
}

func (s *Steward) checkDependents(name string) error {
	var dependents []string
	for other := range s.relations.locks { // every name that is declared, or about to be
		if slices.Contains(s.dependenciesOf(other), name) {
			dependents = append(dependents, other)
		}
	}
	if dependents == nil {
		return nil
	}
	slices.Sort(dependents)
	return fmt.Errorf("cluster %s cannot be deleted: %w: %s", name, ErrDependents, strings.Join(dependents, ", "))
}
