package replicas_test

import (
	"net/http"
	"net/http/httptrace"
	"syscall"
	"testing"

	"github.com/muster-boot/muster/internal/dev/machine"
)

func boot(machines ...*machine.Machine) []*machine.Machine {
	for _, m := range machines {
		m.Boot()
	}
	return machines
}

func TestLeaderKilled(t *testing.T) {
	onEachStore(t, func(f *fleet) {
		// The founders are fixed, and only one has heard so.
		leader, follower := f.settle(nil)
		a, b, c := f.at(follower, 11), f.at(leader, 12), f.at(follower, 13)
		f.awaitAnswer(a, http.StatusServiceUnavailable, "1 of 3")
		f.awaitAnswer(b, http.StatusServiceUnavailable, "2 of 3")
		first := f.awaitAnswer(c, http.StatusOK, "STATE=new")
		follower = f.failOver("in a founding", leader, leader.Kill)
		for host := 21; host <= 23; host++ {
			f.awaitAnswer(f.at(follower, host), http.StatusServiceUnavailable, "seats are taken")
		}
		f.awaitAnswer(aim(c, follower), http.StatusOK, first)
		members := boot(aim(a, follower), aim(b, follower), c)
		f.AwaitEtcd(members...)
		leader.Start()

		// The learner has been added, and has not started.
		leader, follower = f.settle(nil)
		f.Declare("size: 4\nfounders: 3")
		d := f.at(follower, 21)
		first = f.awaitAnswer(d, http.StatusOK, "STATE=existing")
		follower = f.failOver("in a join", leader, leader.Kill)
		f.awaitAnswer(aim(d, follower), http.StatusOK, first)
		members = append(members, boot(d)...)
		f.AwaitEtcd(members...)
		leader.Start()
		f.finish(members...)
	})
}

func TestLeaderFrozenAndWoken(t *testing.T) {
	onEachStore(t, func(f *fleet) {
		// The leader knows two founders, and the third is the first thing that it reads on waking.
		leader, follower := f.settle(nil)
		f.awaitAnswer(f.at(follower, 21), http.StatusServiceUnavailable, "1 of 3")
		rival, third := f.at(leader, 22), f.at(leader, 23)
		f.awaitAnswer(rival, http.StatusServiceUnavailable, "2 of 3")
		follower = f.failOver("in a founding", leader, func() { leader.Signal(syscall.SIGSTOP) })
		members := boot(f.at(follower, 11), f.at(follower, 12), f.at(follower, 13))
		f.AwaitEtcd(members...)
		checks := []func(){f.leave(rival, "start", http.StatusOK), f.leave(third, "start", http.StatusOK)}
		leader.Signal(syscall.SIGCONT)
		for _, check := range checks {
			check()
		}

		// The leader has added a learner, which its successor promotes.
		leader, follower = f.settle(nil)
		f.Declare("size: 4\nfounders: 3")
		d := f.at(follower, 14)
		first := f.awaitAnswer(d, http.StatusOK, "STATE=existing")
		follower = f.failOver("in a join", leader, func() { leader.Signal(syscall.SIGSTOP) })
		f.awaitAnswer(aim(d, follower), http.StatusOK, first)
		members = append(members, boot(d)...)
		f.AwaitEtcd(members...)
		// No commit would tell it that this cluster has been declared.
		other := f.Machine(24)
		other.BootURL = follower.Apply("name: other\nkind: group\nsize: 1\n")
		check := f.leave(aim(other, leader), "loader", http.StatusNotFound)
		leader.Signal(syscall.SIGCONT)
		check()
		f.finish(members...)
	})
}

// leave returns once a request lies in a frozen replica's socket. The check waits for its answer, which must not have the stale status.
func (f *fleet) leave(m *machine.Machine, route string, stale int) (check func()) {
	sent, done := make(chan struct{}), make(chan struct{})
	ctx := httptrace.WithClientTrace(f.t.Context(), &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { close(sent) }})
	go func() {
		defer close(done)
		if status, body, err := m.Ask(ctx, route, 1); err != nil || status == stale {
			f.t.Errorf("the deposed leader answered %s with %d (%v):\n%s", m.ID, status, err, body)
		}
	}()
	select {
	case <-sent:
	case <-done:
	}
	return func() { <-done }
}
