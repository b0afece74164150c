package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

const messagesPerSend = 1000

// For sends for a time, and returns once every message has arrived everywhere.
func (r *Run) For(ctx context.Context, duration time.Duration) (Result, error) {
	return r.spell(ctx, duration, math.MaxInt, r.anyRoom)
}

// Fill is like For, but sends each room the given number of messages.
func (r *Run) Fill(ctx context.Context, perRoom int) (Result, error) {
	return r.spell(ctx, math.MaxInt64, perRoom*r.Rooms, func() int { return int(r.sent) % r.Rooms })
}

func (r *Run) anyRoom() int { return r.random.IntN(r.Rooms) }

func (r *Run) spell(ctx context.Context, duration time.Duration, count int, room func() int) (Result, error) {
	r.acks.Store(0)
	r.deliveries.Store(0)
	began := time.Now()
	for due := began; count > 0 && time.Since(began) < duration; {
		now := time.Now()
		for ; count > 0 && r.Rate == 0 && r.inFlight() < r.InFlight; count-- {
			r.queue(room(), now)
		}
		for ; count > 0 && r.Rate > 0 && !due.After(now); count-- {
			if r.inFlight() >= maxInFlight/2 {
				return Result{}, fmt.Errorf("the server cannot keep up with %g messages a second", r.Rate)
			}
			r.queue(room(), due)
			due = due.Add(r.gap())
		}
		err := r.flush()
		if err == nil && r.Rate > 0 {
			err = r.wait(ctx, nil, time.Until(due))
		} else if err == nil && count > 0 {
			err = r.waitUntilInFlight(ctx, r.InFlight-1)
		}
		if err != nil {
			return Result{}, err
		}
	}
	if err := r.waitUntilInFlight(ctx, 0); err != nil {
		return Result{}, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	result := Result{Elapsed: time.Since(began), Acks: r.acks.Load(), Deliveries: r.deliveries.Load()}
	result.AckLatency, result.DeliveryLatency = sorted(r.ackLatency), sorted(r.deliveryLatency)
	r.ackLatency, r.deliveryLatency = nil, nil
	return result, nil
}

func (r *Run) inFlight() int { return int(r.sent - r.landed.Load()) }

func (r *Run) gap() time.Duration {
	seconds := 1 / r.Rate
	if r.Poisson {
		seconds *= r.random.ExpFloat64()
	}
	return time.Duration(seconds * float64(time.Second))
}

func (r *Run) queue(room int, due time.Time) {
	f := &r.flights[r.sent%maxInFlight]
	f.due.Store(int64(due.Sub(epoch)))
	f.waiting.Store(int32(1 + r.Subscribers))
	// A room keeps to one connection, which keeps its messages in order.
	p := r.publishers[room%len(r.publishers)]
	p.unacked <- r.sent
	p.batch = append(p.batch, Message{Room: r.rooms[room], ID: fmt.Sprintf("k3x9q2w7h5-%06x", r.sent), Data: payload(r.sentInRoom[room], r.sent)})
	r.sentInRoom[room]++
	r.sent++
}

func (r *Run) flush() error {
	for _, p := range r.publishers {
		for batch := p.batch; len(batch) > 0; batch = batch[min(len(batch), messagesPerSend):] {
			if err := p.Send(batch[:min(len(batch), messagesPerSend)]); err != nil {
				return errors.Join(context.Cause(r.failed), err)
			}
		}
		p.batch = p.batch[:0]
	}
	return nil
}

func (r *Run) waitUntilInFlight(ctx context.Context, most int) error {
	for r.inFlight() > most {
		landed := r.landed.Load()
		began := time.Now()
		if err := r.wait(ctx, r.progress, stallTimeout); err != nil {
			return err
		}
		if r.landed.Load() == landed && time.Since(began) >= stallTimeout {
			return fmt.Errorf("%d messages have not been acked and delivered after %v", r.inFlight(), stallTimeout)
		}
	}
	return nil
}

func (r *Run) wait(ctx context.Context, woken <-chan struct{}, longest time.Duration) error {
	select {
	case <-woken:
	case <-time.After(longest):
	case <-r.failed.Done():
		return context.Cause(r.failed)
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// CatchUp reads the first count messages of a room that a run has filled, and
// checks them. The caller closes the feed.
func CatchUp(feed Feed, count int) error {
	for c := (checker{}); int(c.next) < count; {
		data, err := feed.Next()
		if err == nil {
			err = c.check(data, func(uint32) {})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
