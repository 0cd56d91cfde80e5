// Package roll replaces or reboots a cluster's members one at a time, each under a lease, and resumes where it stopped.
package roll

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/api"
)

// Service is the API, for the one cluster that is rolled. Its refusals are of type *api.Problem.
type Service interface {
	Cluster() (api.Cluster, error)
	Clusters() ([]api.Cluster, error)
	Events(after int64) ([]api.Event, error)
	// Ready answers, after a fresh probe, once the cluster has quorum and the instance is a healthy member.
	Ready(instance string, hold int) (api.Cluster, error)
	TakeLease(wanted api.LeaseRequest, hold int) error
	ReleaseLease(member string) error
	// Persist calls try, with the seconds that a request may be held, for as long as it says "not yet" and there is time.
	Persist(try func(hold int) error) error
}

// Step is what is done to each member.
type Step interface {
	// Survey may note in each seat what the step will need. It fails a roll that could not be finished, before it begins.
	Survey(ctx context.Context, seats []*Seat) error
	// Prepare takes nothing down. It returns what does, or nil where nothing is to be done.
	Prepare(ctx context.Context, turn Turn) (run func() error, err error)
}

// Turn is one go at a seat.
type Turn struct {
	*Seat
	Cluster string
	Reason  api.LeaseReason
	// Target is who goes down: Old, or a replacement that never became healthy.
	Target api.ClusterMember
	// Interrupted is set where an earlier go was cut short, and may have done any part of the step.
	Interrupted bool
	// Replaced is set where an earlier go brought the new instance, which must stay. Only what follows from it may be left to do.
	Replaced bool
}

// Roll is one run of a roll.
type Roll struct {
	Service Service
	Step    Step
	// Lease gives every lease's reason and override, and the start of its holder's name.
	Lease api.LeaseRequest
	// Journal is the file that holds the roll's progress.
	Journal string
	// OnlyOutdated leaves out the members that do not differ from the spec as the roll begins.
	OnlyOutdated bool
	// Restart forgets an unfinished roll.
	Restart bool
	// StepWaits means that a reboot's step returns only after the member has restarted, so it need not be seen down.
	StepWaits bool
	Progress  io.Writer

	journal journal
	record  *record
}

// Run rolls every seat, or stops at the first failure. It returns the seats' names.
func (r *Roll) Run(ctx context.Context) (rolled []string, err error) {
	if r.journal, err = openJournal(r.Journal); err != nil {
		return nil, err
	}
	defer r.journal.db.Close()
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	for {
		cluster, err := r.status()
		if err != nil {
			return nil, err
		}
		if err := r.releaseIdle(cluster); err != nil {
			return nil, err
		}
		seat := r.next(cluster)
		if seat == nil {
			break
		}
		if err := r.turn(ctx, seat, cluster); err != nil {
			return nil, r.stopped(seat, err)
		}
	}
	for _, seat := range r.record.Seats {
		rolled = append(rolled, seat.Old.Name)
	}
	return rolled, r.journal.write(nil)
}

func (r *Roll) begin(ctx context.Context) error {
	cluster, err := r.Service.Cluster()
	if err != nil {
		return err
	}
	if err := r.checkCluster(cluster); err != nil {
		return err
	}
	earlier, err := r.journal.read()
	if err != nil {
		return err
	}
	switch {
	case earlier != nil && earlier.Cluster != cluster.Name:
		return fmt.Errorf("the journal %s is that of an unfinished roll of cluster %s", r.Journal, earlier.Cluster)
	case earlier == nil || r.Restart || !earlier.touched() || !earlier.describes(cluster):
		r.record = r.newRecord(cluster, earlier)
	case earlier.Reason != r.Lease.Reason:
		return fmt.Errorf("a roll to %s the members of %s is unfinished; finish it, or forget it with --restart", earlier.Reason, cluster.Name)
	default:
		r.record = earlier
		fmt.Fprintf(r.Progress, "resuming the roll that began at %s; --restart would begin anew\n", earlier.Began.Format(time.RFC3339))
	}
	r.Lease.Holder = r.record.Holder
	ahead := slices.DeleteFunc(slices.Clone(r.record.Seats), func(s *Seat) bool {
		now, found := memberAt(cluster, s.Old.Index)
		return s.Stage != pending || !found || s.replacedBy(now)
	})
	if err := r.Step.Survey(ctx, ahead); err != nil {
		return err
	}
	return r.journal.write(r.record)
}

func (r *Roll) newRecord(cluster api.Cluster, earlier *record) *record {
	fresh := &record{Cluster: cluster.Name, ClusterID: cluster.ClusterID, Formation: cluster.Formation, Reason: r.Lease.Reason, Began: time.Now()}
	// The service gives a lease again to the same holder, so no two rolls may share a name. A lease that the earlier one left is inherited.
	fresh.Holder = fmt.Sprintf("%s (roll %.8s)", r.Lease.Holder, rand.Text())
	if earlier != nil {
		fresh.Holder = earlier.Holder
	}
	for _, member := range cluster.Members {
		if member.Outdated || !r.OnlyOutdated {
			fresh.Seats = append(fresh.Seats, &Seat{Old: member})
		}
	}
	return fresh
}

// status outlasts a restart of the service.
func (r *Roll) status() (cluster api.Cluster, err error) {
	err = r.Service.Persist(func(int) (err error) {
		cluster, err = r.Service.Cluster()
		return err
	})
	if err == nil && cluster.Formation != r.record.Formation {
		err = fmt.Errorf("cluster %s was reset during the roll", cluster.Name)
	}
	return cluster, err
}

// next picks the seat that was under way, then one that is down, since no other could get a lease, and the leader last.
func (r *Roll) next(cluster api.Cluster) *Seat {
	order := func(s *Seat) int {
		switch now, _ := memberAt(cluster, s.Old.Index); {
		case s.Stage != pending:
			return 0
		case r.holds(cluster, s):
			return 1
		case !now.Serving():
			return 2
		case !now.Leader:
			return 3
		default:
			return 4
		}
	}
	left := slices.DeleteFunc(slices.Clone(r.record.Seats), func(s *Seat) bool { return s.Stage == done })
	if len(left) == 0 {
		return nil
	}
	return slices.MinFunc(left, func(a, b *Seat) int { return cmp.Compare(order(a), order(b)) })
}

func (r *Roll) holds(cluster api.Cluster, seat *Seat) bool {
	return slices.ContainsFunc(cluster.Leases, func(l api.Lease) bool { return l.Index == seat.Old.Index && l.Holder == r.Lease.Holder })
}

// releaseIdle ends this roll's leases that no turn will use: that of a reboot which is over, and one that a forgotten roll left.
func (r *Roll) releaseIdle(cluster api.Cluster) error {
	for _, lease := range cluster.Leases {
		needed := func(s *Seat) bool { return s.Old.Index == lease.Index && s.Stage != done }
		if lease.Holder == r.Lease.Holder && (lease.Reason != r.Lease.Reason || !slices.ContainsFunc(r.record.Seats, needed)) {
			if err := r.release(lease.Member); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Roll) release(member string) error {
	return r.Service.Persist(func(int) error { return r.Service.ReleaseLease(member) })
}

func (r *Roll) advance(seat *Seat, to stage) error {
	seat.Stage = to
	return r.journal.write(r.record)
}

func (r *Roll) finished() (count int) {
	for _, seat := range r.record.Seats {
		if seat.Stage == done {
			count++
		}
	}
	return count
}

func (r *Roll) say(seat *Seat, format string, args ...any) {
	fmt.Fprintf(r.Progress, "[%d/%d] %s: %s\n", r.finished()+1, len(r.record.Seats), seat.Old.Name, fmt.Sprintf(format, args...))
}

func (r *Roll) stopped(seat *Seat, cause error) error {
	left := "nothing was done to it"
	if seat.Stage != pending {
		left = fmt.Sprintf("its lease is kept, and `muster lease %s %s --release` gives it up", r.record.Cluster, seat.Old.Name)
	}
	return fmt.Errorf("the roll stopped at %s, with %d of %d done: %w\n%s: %s. Run the roll again to resume",
		seat.Old.Name, r.finished(), len(r.record.Seats), cause, seat.Old.Name, left)
}

// memberAt relies on the API's order of members, which is by index.
func memberAt(cluster api.Cluster, index int) (api.ClusterMember, bool) {
	at, found := slices.BinarySearchFunc(cluster.Members, index, func(m api.ClusterMember, index int) int { return cmp.Compare(m.Index, index) })
	if !found {
		return api.ClusterMember{}, false
	}
	return cluster.Members[at], true
}
