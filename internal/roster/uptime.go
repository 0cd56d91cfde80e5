package roster

import (
	"cmp"
	"time"
)

// longestRest is more than the service ever goes without running the rules, unless it is suspended.
const longestRest = 6 * time.Second

// uptime counts the time for which this leader has been able to hear instances. Every wait for a check-in is measured
// by it. The clock will not do: it also advances while the process is suspended, and it can be set.
type uptime struct {
	total       time.Duration
	began, last time.Time
}

// at returns the count, and takes the call as proof that the process runs. A longer gap, or one backwards, adds nothing.
func (u *uptime) at(now time.Time) time.Duration {
	if gap := now.Sub(u.last); gap > 0 && gap <= longestRest {
		u.total += gap
	}
	u.began, u.last = cmp.Or(u.began, now), now
	return u.total
}

// Awake tells the roster that the process runs, so that a slow round is not taken for a suspension.
func (r *Roster) Awake(now time.Time) { r.uptime.at(now) }

// remaining returns what is left of a wait that began at the uptime since, rounded up to whole seconds.
func (r *Roster) remaining(wait, since time.Duration, now time.Time) time.Duration {
	left := wait - (r.uptime.at(now) - since)
	return max(left+time.Second-1, 0).Truncate(time.Second)
}

// contact is when an instance last showed that its daemon may be running. The zero value is when this leader began,
// since it cannot know what its predecessor heard.
type contact struct {
	at   time.Duration // of uptime
	mark Mark
}

func (r *Roster) contactNow(now time.Time) contact { return contact{r.uptime.at(now), r.rounds} }

// recent reports whether the instance has yet to miss three check-ins.
func (r *Roster) recent(c contact, now time.Time) bool {
	return r.remaining(checkinLife, c.at, now) > 0
}
