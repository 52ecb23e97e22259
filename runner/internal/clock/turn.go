package clock

import "context"

// Turn is something that one task has at a time. The wait for it is not timed.
type Turn chan struct{}

// NewTurn returns one that is free.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn.
func (t Turn) Take(ctx context.Context) (giveBack func(), err error) {
	giveBack = func() { <-t }
	select {
	case t <- struct{}{}:
		return giveBack, nil
	default:
	}
	defer Queued(ctx)()
	select {
	case t <- struct{}{}:
		return giveBack, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
