package roster

import "time"

// lagLimit is for how long a member may take to apply what another had applied before. A count of entries would not do:
// a thousand are a moment in one cluster, and a day in another.
const lagLimit = 5 * time.Second

// lag follows how a member keeps up with the log.
type lag struct {
	applied uint64
	// goal is the highest index that any member had applied, when this one last reached its goal.
	goal      uint64
	behindFor time.Duration
	// lagging is set from when it misses lagLimit until it reaches a goal in time.
	lagging bool
}

// note reports whether the member is behind, and has come closer since the last round.
func (l *lag) note(applied, highest uint64, elapsed time.Duration) (catchingUp bool) {
	if applied == 0 {
		return false // the probe does not say
	}
	advanced := applied > l.applied
	l.applied = applied
	if applied >= l.goal {
		l.goal, l.behindFor, l.lagging = highest, 0, l.behindFor > lagLimit
		return false
	}
	l.behindFor += elapsed
	l.lagging = l.lagging || l.behindFor > lagLimit
	return advanced
}
