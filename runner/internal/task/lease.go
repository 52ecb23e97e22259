package task

import (
	"context"

	"github.com/viewsync/viewsync/runner/internal/clock"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// sourceLease is a group's turn at one of the run's connections to the source. The time that it has one counts as waiting for the source.
type sourceLease struct {
	run   *run
	times *clock.Task
	// held is nil between turns.
	held source.Source
}

// take returns the connection that the group has, or waits for one.
func (l *sourceLease) take(ctx context.Context) (_ source.Source, err error) {
	if l.run.env.SourceErr != nil {
		return nil, l.run.env.SourceErr
	}
	if l.held == nil {
		if l.held, err = l.run.sources.take(ctx); err != nil {
			return nil, err
		}
		l.times.Source.Resume()
	}
	return l.held, nil
}

// borrow lends work a connection, which the group keeps only if it had one before.
func (l *sourceLease) borrow(ctx context.Context, work func(source.Source) error) error {
	if l.held == nil {
		defer l.giveBack()
	}
	connection, err := l.take(ctx)
	if err != nil {
		return err
	}
	return work(connection)
}

func (l *sourceLease) giveBack() {
	if l.held != nil {
		l.times.Source.Pause()
		l.run.sources.giveBack(l.held)
		l.held = nil
	}
}
