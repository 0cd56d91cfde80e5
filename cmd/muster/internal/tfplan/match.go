package tfplan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/api"
)

// mention is one attribute that holds a word.
type mention struct {
	resource *Resource
	path     string
}

// Index finds members among resources.
type Index struct{ byWord map[string][]mention }

// Index reads each value once, so that a large group costs no more for each member than a small one.
func (all Resources) Index() Index {
	index := Index{map[string][]mention{}}
	for _, r := range all {
		for path, value := range r.before {
			for _, word := range words(path, value) {
				index.byWord[word] = append(index.byWord[word], mention{r, path})
			}
		}
	}
	delete(index.byWord, "") // an attribute that is not set names nothing
	return index
}

// match is what a member runs on. Harm to any part of it takes the member down.
type match struct {
	// machines has more than one where the evidence does not tell them apart.
	machines Resources
	// attachments carry the member's address, or join what does to a machine.
	attachments Resources
}

func (m match) parts() Resources { return slices.Concat(m.machines, m.attachments) }

func (x Index) match(member api.ClusterMember) match {
	identified := x.byID(member)
	isIdentified := func(r *Resource) bool { return slices.Contains(identified, r) }
	var routes []match
	var unknowns Resources
	for _, holder := range x.byAddress(member) {
		switch route := x.route(holder, map[*Resource]bool{}); {
		case len(route.machines) > 0:
			routes = append(routes, route)
		case holder.isAttachment():
			routes = append(routes, match{attachments: Resources{holder}})
		default:
			unknowns = append(unknowns, holder)
		}
	}
	// Private addresses repeat across networks. Where one machine has both the id and the address, any other is a stranger.
	confirms := func(route match) bool { return slices.ContainsFunc(route.machines, isIdentified) }
	if slices.ContainsFunc(routes, confirms) {
		routes = slices.DeleteFunc(routes, func(route match) bool { return len(route.machines) > 0 && !confirms(route) })
	}
	found := match{machines: identified}
	for _, route := range routes {
		found.add(route)
	}
	// Beside a machine, a resource of an unknown type is taken for a bystander. Without one, it may be the machine.
	// A terraform_data that follows from another of them only runs a provisioner.
	if len(found.machines) == 0 {
		found.machines = slices.DeleteFunc(slices.Clone(unknowns), func(r *Resource) bool { return r.isBare() && r.followsAny(unknowns) })
	}
	return match{found.machines.sorted(), found.attachments.sorted()}
}

func (m *match) add(other match) {
	m.machines, m.attachments = append(m.machines, other.machines...), append(m.attachments, other.attachments...)
}

// How well a resource answers to an instance id.
const (
	machineHoldsID = iota + 1
	isID
	machineIsID
)

func (m mention) rankAsID() int {
	switch class := m.resource.class; {
	case class == machine && m.path == "id":
		return machineIsID
	case class == unknown && m.path == "id":
		return isID
	case class == machine && !strings.Contains(m.path, "/"):
		return machineHoldsID
	}
	return 0
}

// byID returns the resources that answer best to the member's instance id.
func (x Index) byID(member api.ClusterMember) (best Resources) {
	if member.InstanceID == member.Address {
		return nil // an instance that never sent an id goes by its address
	}
	top := 1
	for _, m := range x.byWord[canonical(member.InstanceID)] {
		rank := m.rankAsID()
		if rank > top {
			top, best = rank, nil
		}
		if rank == top {
			best = append(best, m.resource)
		}
	}
	return best.sorted().withoutFollowers()
}

// byAddress returns the resources that have the member's address as their own.
func (x Index) byAddress(member api.ClusterMember) (holders Resources) {
	for _, m := range x.byWord[canonical(member.Address)] {
		if m.resource.ownsAddressAt(m.path) {
			holders = append(holders, m.resource)
		}
	}
	return holders.sorted()
}

// route returns the machines that a resource attaches to, and the resources on the way there.
func (x Index) route(from *Resource, visited map[*Resource]bool) (found match) {
	if from.class == machine {
		return match{machines: Resources{from}}
	}
	visited[from] = true
	for _, next := range x.linked(from) {
		// An address leads to an interface, and that to a machine. A step back would reach the interface's other addresses.
		onward := next.class == machine || next.class == nic || (next.class == reservedIP && from.class == reservedIP)
		if onward && !visited[next] {
			found.add(x.route(next, visited))
		}
	}
	if len(found.machines) > 0 {
		found.attachments = append(found.attachments, from)
	}
	return found
}

// linked returns the resources that r refers to, and those that refer to r. Providers do it either way round.
// depends_on will not serve: it names a block, and not which of its instances.
func (x Index) linked(r *Resource) (found Resources) {
	for path, value := range r.before {
		if !r.isIDAt(path) && !slices.ContainsFunc(r.attributes(path), isReferenceKey) {
			continue // a value such as "true" has a mention in nearly every resource
		}
		for _, m := range x.byWord[canonical(value)] {
			outward := m.resource.isIDAt(m.path) && r.refersAt(path, m.resource)
			inward := r.isIDAt(path) && m.resource.refersAt(m.path, r)
			if outward || inward {
				found = append(found, m.resource)
			}
		}
	}
	return found.sorted()
}

func isReferenceKey(name string) bool {
	return machineKey.MatchString(name) || attachmentKey.MatchString(name)
}

// Find returns the member's machine. It never returns an attachment, whose replacement would leave the machine as it is.
func (x Index) Find(member api.ClusterMember) (*Resource, error) {
	found := x.match(member)
	machines := x.byID(member)
	if len(machines) == 0 {
		machines = found.machines.withoutFollowers()
	}
	switch {
	case len(machines) == 1:
		return machines[0], nil
	case len(machines) > 1:
		return nil, fmt.Errorf("%s could be %s or %s", member.Name, machines[0], machines[1])
	case len(found.attachments) > 0:
		return nil, fmt.Errorf("%s has the address %s of %s, but no machine is attached to it", found.attachments[0], member.Address, member.Name)
	}
	return nil, fmt.Errorf("no resource has the instance id %s or the address %s of %s", member.InstanceID, member.Address, member.Name)
}

// naming returns the resources that hold the member's id or address anywhere.
func (x Index) naming(member api.ClusterMember) (found Resources) {
	for _, m := range slices.Concat(x.byWord[canonical(member.InstanceID)], x.byWord[canonical(member.Address)]) {
		found = append(found, m.resource)
	}
	return found
}

// sorted returns each resource once, in an order that does not depend on that of a map.
func (all Resources) sorted() Resources {
	return slices.Compact(slices.SortedFunc(slices.Values(all), func(a, b *Resource) int { return strings.Compare(a.String(), b.String()) }))
}

func (all Resources) withoutFollowers() Resources {
	return slices.DeleteFunc(slices.Clone(all), func(r *Resource) bool { return r.followsAny(all) })
}

func (r *Resource) followsAny(others Resources) bool {
	return slices.ContainsFunc(others, func(other *Resource) bool { return r.follows(other.Address) && !other.follows(r.Address) })
}
