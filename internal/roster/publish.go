package roster

// Values that a group's first members make, and later ones need. They belong to the formation, and end with it.

import (
	"fmt"
	"slices"
	"time"
)

// published is a stored value.
type published struct {
	Value   string    `json:"value"`
	By      string    `json:"by"`
	Time    time.Time `json:"time"`
	Expires time.Time `json:"expires,omitzero"`
}

func (p *published) isValid(now time.Time) bool {
	return p != nil && (p.Expires.IsZero() || now.Before(p.Expires))
}

// PublishedStatus is one name of the spec's `publishes`. It never has the value.
type PublishedStatus struct {
	Name          string
	Awaited       bool
	By            string
	Time, Expires time.Time
}

// Reference is a value of a dependency that a template reads.
type Reference struct{ Cluster, Name string }

// Publish sets a value, in place of any earlier one. A life of 0 has no end.
func (r *Roster) Publish(q Request, name, value string, life time.Duration, now time.Time) *Refusal {
	s, who, no := r.seated(&q)
	switch {
	case no != nil:
		return no
	case !who.hasDisk(q.Disk):
		return refuse(Forbidden, "disk: only the seated instance itself may publish")
	case !slices.Contains(r.spec.Publishes, name):
		return refuse(BadValue, "name: is not in the spec's `publishes`")
	}
	one := &published{Value: value, By: s.Name, Time: now}
	if life > 0 {
		one.Expires = now.Add(life)
	}
	r.published[name], r.dirty[publishedPrefix+name] = one, true
	r.emitOnce(now, "published", s.Name, "%s has published %s", s.Name, name)
	return nil
}

// forgetPublished drops the values whose names are not among keep.
func (r *Roster) forgetPublished(keep []string) {
	for name := range r.published {
		if !slices.Contains(keep, name) {
			delete(r.published, name)
			r.dirty[publishedPrefix+name] = true
		}
	}
}

// publishedValues leaves out those that have expired.
func (r *Roster) publishedValues() map[string]string {
	if len(r.spec.Publishes) == 0 {
		return nil
	}
	values := map[string]string{}
	for name, one := range r.published {
		if one.isValid(r.uptime.last) {
			values[name] = one.Value
		}
	}
	return values
}

// configObstacle keeps a config from whoever needs a value that is not there. A founder needs none of its own group's: it makes them.
func (r *Roster) configObstacle(q *Request, state State, now time.Time) *Refusal {
	if q.Start {
		return nil // it has its config
	}
	if name := r.awaitedValue(now); name != "" && state != New {
		return notYet("%s", r.awaitedValueReason(name))
	}
	return r.dependencyValueObstacle()
}

func (r *Roster) awaitedValue(now time.Time) string {
	for _, name := range r.spec.Publishes {
		if !r.published[name].isValid(now) {
			return name
		}
	}
	return ""
}

func (r *Roster) awaitedValueReason(name string) string {
	if old := r.published[name]; old != nil {
		return fmt.Sprintf("the value %s expired at %s, and a member must publish it again; the last to do so was %s", name, old.Expires.UTC().Format(time.RFC3339), old.By)
	}
	var members []string
	for _, peer := range r.memberPeers()[:min(len(r.memberPeers()), mostListed)] {
		members = append(members, peer.Name)
	}
	return fmt.Sprintf("the value %s has not been published yet; muster waits for %s", name, some(members))
}

func (r *Roster) dependencyValueObstacle() *Refusal {
	if len(r.spec.DependsOn) == 0 || r.world.References == nil {
		return nil
	}
	for _, wanted := range r.world.References(r.spec) {
		switch standing := r.dependencies[wanted.Cluster]; {
		case !slices.Contains(standing.Clients, r.spec.Name):
			return notYet("a template reads the value %s of cluster %s, whose `clients` does not name %s", wanted.Name, wanted.Cluster, r.spec.Name)
		case standing.Published[wanted.Name] == "":
			return notYet("cluster %s has not published the value %s, or it has expired; `muster status %[1]s` says who is waited for", wanted.Cluster, wanted.Name)
		}
	}
	return nil
}

func (r *Roster) publishedStatus(now time.Time) (all []PublishedStatus) {
	for _, name := range r.spec.Publishes {
		status := PublishedStatus{Name: name, Awaited: !r.published[name].isValid(now)}
		if one := r.published[name]; one != nil {
			status.By, status.Time, status.Expires = one.By, one.Time, one.Expires
		}
		all = append(all, status)
	}
	return all
}

// publishFindings never lets another instance found in a dead founder's place: that founder may have set up something outside the group.
func (r *Roster) publishFindings(now time.Time) []Finding {
	name := r.awaitedValue(now)
	if name == "" || !r.founded() {
		return nil
	}
	f := Finding{Check: "published", Detail: r.awaitedValueReason(name), Mend: fmt.Sprintf("nothing while the founder boots; else run `/opt/muster/publish %s` on a member", name)}
	if r.firstMember(func(s *seat) bool { return !r.dead(s) }) == nil {
		f.Fault, f.Detail = true, fmt.Sprintf("the value %s is missing, and no member is left to publish it", name)
		f.Mend = fmt.Sprintf("bring a member back, or if they are gone for good run `muster reset %s`, after which the next instance is a founder", r.spec.Name)
	}
	return []Finding{f}
}
