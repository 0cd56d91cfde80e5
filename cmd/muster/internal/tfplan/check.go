package tfplan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/api"
)

const attachmentOf = "a network attachment of "

// Loss is a member that a plan takes down.
type Loss struct {
	Member   string `json:"member"`
	Resource string `json:"resource"`
	Harm     string `json:"harm"`
	// Attachment is set where the resource is not the member's machine, but gives that its address.
	Attachment bool `json:"attachment,omitempty"`
	// Counts is false for a member that is already down, leased or retiring, and so costs nothing more.
	Counts bool `json:"counts"`
	// Guard is the muster_member that makes it wait for its turn, if there is one.
	Guard string `json:"guard,omitempty"`
}

// Verdict is what a plan does to one cluster.
type Verdict struct {
	Cluster string `json:"cluster"`
	// Spare is how many more members may go down now.
	Spare  int    `json:"spare"`
	Losses []Loss `json:"losses"`
	// Unmatched are the members that no resource answers to.
	Unmatched []string `json:"unmatched"`
	// NoMachine are the members for which only attachments were found.
	NoMachine []string `json:"no_machine,omitempty"`
	// Stalls say why the members' guards would not let the apply through.
	Stalls []string `json:"stalls,omitempty"`
	Safe   bool     `json:"safe"`
}

// Check returns a verdict for each cluster that has a member among the resources. parallelism is that of the apply.
func (all Resources) Check(clusters []api.Cluster, h Harmless, parallelism int) []Verdict {
	index, verdicts := all.Index(), []Verdict{}
	for _, cluster := range clusters {
		left := margin(cluster)
		v := Verdict{Cluster: cluster.Name, Spare: max(0, left), Losses: []Loss{}, Unmatched: []string{}}
		var inLine []guarded
		for _, member := range cluster.Members {
			found := index.match(member)
			if len(found.parts()) == 0 {
				v.Unmatched = append(v.Unmatched, member.Name)
			} else if len(found.machines) == 0 {
				v.NoMachine = append(v.NoMachine, member.Name)
			}
			harmed := slices.DeleteFunc(found.parts(), func(r *Resource) bool { return r.Harm(h) == "" })
			if len(harmed) == 0 {
				continue
			}
			// A member is lost once, however many of its parts are harmed. Machines come first, so one is named if it can be.
			loss := Loss{
				Member: member.Name, Resource: harmed[0].String(), Harm: harmed[0].Harm(h),
				Attachment: !slices.Contains(found.machines, harmed[0]), Counts: costs(cluster, member, left),
			}
			if guard := index.guardOf(cluster.Name, member, harmed); guard != nil {
				loss.Guard, inLine = guard.String(), append(inLine, guarded{guard, harmed})
			}
			v.Losses = append(v.Losses, loss)
		}
		v.Stalls = all.stalls(cluster, inLine, parallelism)
		if v.Safe = v.atOnce() <= v.Spare && len(v.Stalls) == 0; len(v.Unmatched) < len(cluster.Members) {
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

// atOnce is how many more members may be down at the same time. Those with a guard count as one,
// or as none if they have to wait for a member that is down already and is replaced too.
func (v Verdict) atOnce() (unguarded int) {
	inLine, waits := 0, false
	for _, loss := range v.Losses {
		switch {
		case !loss.Counts:
			waits = true
		case loss.Guard == "":
			unguarded++
		default:
			inLine = 1
		}
	}
	if waits && unguarded == 0 {
		return 0
	}
	return unguarded + inLine
}

// costs reports whether to take the member down uses up any of the margin that is left.
func costs(cluster api.Cluster, member api.ClusterMember, left int) bool {
	switch voter := member.Role == api.RoleVoter; {
	case voter && cluster.Phase != api.PhaseForming && !mostAreHealthy(cluster):
		return true // whatever its own health, it holds data that is needed
	case member.State == api.MemberStateUnknown:
		return true // it may well be healthy
	case voter && member.Healthy && (member.Retiring || leased(cluster, member)):
		return left < 0 // the margin allows for its loss already; below zero, the cluster needs its vote after all
	}
	return standing(cluster, member)
}

func mostAreHealthy(cluster api.Cluster) bool {
	lead := 0
	for _, member := range cluster.Members {
		if member.Serving() {
			lead++
		} else if member.Role == api.RoleVoter {
			lead--
		}
	}
	return lead > 0
}

func standing(cluster api.Cluster, member api.ClusterMember) bool {
	return member.Serving() && !leased(cluster, member)
}

func leased(cluster api.Cluster, member api.ClusterMember) bool {
	return slices.ContainsFunc(cluster.Leases, func(l api.Lease) bool { return l.Index == member.Index })
}

// margin is how many more members may go down. It is negative where more are due to go than the cluster can afford.
func margin(cluster api.Cluster) int {
	if slices.ContainsFunc(cluster.Members, func(m api.ClusterMember) bool { return m.Role == api.RoleMember }) {
		return groupMargin(cluster)
	}
	// Only the service can count a quorum, since it also knows the voters that have no seat.
	left := 0
	if cluster.FailureTolerance != nil {
		left = *cluster.FailureTolerance
	}
	// Its figure counts on every healthy voter, even one that may go at any moment.
	for _, member := range cluster.Members {
		dueToGo := member.Retiring || leased(cluster, member)
		if member.Role == api.RoleVoter && member.Healthy && dueToGo {
			left--
		}
	}
	return left
}

func groupMargin(cluster api.Cluster) int {
	left := cluster.Sizes().MaxUnavailable - len(cluster.VacantSeats)
	for _, member := range cluster.Members {
		if !standing(cluster, member) {
			left--
		}
	}
	return left
}

func (v Verdict) String() string {
	var text strings.Builder
	outcome := "ok"
	if !v.Safe {
		outcome = "refused"
	}
	fmt.Fprintf(&text, "%s: %s: the plan takes down %d of its members, and it can spare %d\n", v.Cluster, outcome, len(v.Losses), v.Spare)
	for _, loss := range v.Losses {
		note := ""
		if !loss.Counts {
			note = "; it is already down, leased or retiring, so it does not count"
		}
		if loss.Guard != "" {
			note += "; its muster_member makes it wait for its turn"
		}
		what := loss.Member
		if loss.Attachment {
			what = attachmentOf + what
		}
		fmt.Fprintf(&text, "  %s, which is %s, %s%s\n", loss.Resource, what, loss.Harm, note)
	}
	for _, stall := range v.Stalls {
		fmt.Fprintf(&text, "  %s\n", stall)
	}
	if len(v.Unmatched) > 0 {
		fmt.Fprintf(&text, "  no resource matches %s\n", strings.Join(v.Unmatched, ", "))
	}
	if len(v.NoMachine) > 0 {
		fmt.Fprintf(&text, "  no machine was found for %s, so only network attachments were checked\n", strings.Join(v.NoMachine, ", "))
	}
	return text.String()
}
