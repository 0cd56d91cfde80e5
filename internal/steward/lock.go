package steward

// scheduledLock may be held across a commit. It waits through the Scheduler, so a simulation can overlap commands.
type scheduledLock struct {
	scheduler Scheduler
	free      chan struct{}
}

func newScheduledLock(scheduler Scheduler) scheduledLock {
	l := scheduledLock{scheduler, make(chan struct{}, 1)}
	l.Unlock()
	return l
}

func (l scheduledLock) Lock() { l.scheduler.Await(l.free) }

func (l scheduledLock) Unlock() { l.free <- struct{}{} }
