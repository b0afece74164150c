package webhook

import (
	"context"
	"sync"
	"time"
)

const (
	leaseName        = "webhooks"
	renewalsPerLease = 5
)

// whileLeader runs work whenever this node holds the lease, with a context that
// ends when it no longer does.
//
// A holder that was paused may still post one batch. That only repeats events,
// since every batch starts from positions that the receiver has acknowledged.
func (s *Sender) whileLeader(ctx context.Context, work func(term context.Context)) {
	if !s.config.Engine.DB().Shared() {
		work(ctx) // so that a restart does not wait for its own earlier lease
		return
	}
	for ; ctx.Err() == nil; sleep(ctx, s.config.Lease/renewalsPerLease) {
		// The engine logs the database's faults.
		if until, _ := s.takeLease(ctx); !until.IsZero() {
			s.serveTerm(ctx, until, work)
		}
	}
}

func (s *Sender) serveTerm(ctx context.Context, until time.Time, work func(context.Context)) {
	term, end := context.WithCancel(ctx)
	var worker sync.WaitGroup
	defer worker.Wait()
	defer end()
	expiry := time.AfterFunc(time.Until(until), end)
	defer expiry.Stop()

	s.config.Logger.Info("this node now sends the webhooks")
	worker.Go(func() { work(term) })
	for term.Err() == nil {
		sleep(term, s.config.Lease/renewalsPerLease)
		switch until, err := s.takeLease(term); {
		case err != nil: // the term lasts until its expiry
		case until.IsZero():
			return
		default:
			expiry.Reset(time.Until(until))
		}
	}
}

// takeLease returns until when this node holds the lease, or zero if it does not.
func (s *Sender) takeLease(ctx context.Context) (time.Time, error) {
	asked := time.Now()
	held, err := s.config.Engine.Lease(ctx, leaseName, s.config.Lease)
	if !held {
		return time.Time{}, err
	}
	return asked.Add(s.config.Lease), nil
}
