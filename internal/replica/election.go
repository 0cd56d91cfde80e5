package replica

import (
	"context"
	"errors"
	"time"

	"github.com/muster-boot/muster/store"
)

const (
	// watchInterval is how often a replica that does not lead asks the store who does.
	watchInterval = 250 * time.Millisecond
	// campaignBackoff also lets a sounder replica win, where this one's terms keep failing.
	campaignBackoff = time.Second
)

// campaign runs for leader, and again after each term.
func (p *Replica) campaign(ctx context.Context) {
	var logged string
	for ; ctx.Err() == nil; sleep(ctx, campaignBackoff) {
		term, err := p.options.Store.Lead(ctx, p.options.Address)
		if err == nil {
			err = p.lead(ctx, term)
		}
		p.leadFailed.Store(err != nil)
		if err == nil {
			logged = ""
		} else if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			p.options.Log.Error().Err(err).Msg("this replica cannot lead, and keeps trying")
		}
	}
}

// lead returns when the term ends.
func (p *Replica) lead(ctx context.Context, won *store.Term) error {
	service, err := p.options.Open(ctx, won)
	if err != nil {
		return errors.Join(err, won.Close())
	}
	term := &leaderTerm{Term: won, service: service}
	p.leadFailed.Store(false)
	p.storeFailing.Store(false)
	p.leader.Store(&p.options.Address)
	p.term.Store(term)
	p.options.Log.Info().Msg("this replica leads")
	select {
	case <-term.Context().Done():
		p.options.Log.Warn().Err(context.Cause(term.Context())).Msg("this replica's term has ended")
	case <-ctx.Done():
	}
	p.term.Store(nil)
	// A slow caller must not keep this replica from the next election.
	p.tasks.Go(func() {
		term.requests.Lock() // for good
		service.Close()
		_ = term.Close() // it cannot fail
	})
	return nil
}

// watchLeader keeps the last known leader while the store is away: that one may still reach it, and is fenced if it does not.
func (p *Replica) watchLeader(ctx context.Context) {
	for ; ctx.Err() == nil; sleep(ctx, watchInterval) {
		if p.Leads() {
			continue
		}
		leader, err := p.options.Store.Leader(ctx)
		wasFailing := p.storeFailing.Swap(err != nil)
		if err != nil {
			if !wasFailing && ctx.Err() == nil {
				p.options.Log.Error().Err(err).Msg("the store does not say who leads")
			}
			continue
		}
		before := p.leader.Swap(&leader)
		if leader != *before && leader != "" && leader != p.options.Address {
			p.options.Log.Info().Str("leader", leader).Msg("another replica leads")
		}
	}
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
