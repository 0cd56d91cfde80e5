package steward

// turn is a lock that may be held across a commit. It waits through the Scheduler, so a simulation can overlap commands.
type turn struct {
	scheduler Scheduler
	free      chan struct{}
}

func newTurn(scheduler Scheduler) turn {
	t := turn{scheduler, make(chan struct{}, 1)}
	t.Unlock()
	return t
}

func (t turn) Lock() { t.scheduler.Await(t.free) }

func (t turn) Unlock() { t.free <- struct{}{} }
