// Package clock times a task that shares its run with others, so that a wait for its turn does not count against it.
package clock

import (
	"context"
	"sync"
	"time"
)

// Stopwatch runs while it has been resumed more often than paused. Several goroutines may use it.
type Stopwatch struct {
	mutex   sync.Mutex
	resumed int
	since   time.Time
	elapsed time.Duration
}

// Resume undoes one Pause. A new Stopwatch needs one to start.
func (s *Stopwatch) Resume() { s.change(1) }

// Pause undoes one Resume.
func (s *Stopwatch) Pause() { s.change(-1) }

// Elapsed returns how long it has run.
func (s *Stopwatch) Elapsed() time.Duration { return s.change(0) }

func (s *Stopwatch) change(by int) time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now := time.Now()
	if s.resumed > 0 {
		s.elapsed += now.Sub(s.since)
	}
	s.resumed, s.since = s.resumed+by, now
	return s.elapsed
}

// shortestLook keeps a limit that is nearly reached from looking at a paused Stopwatch without end.
const shortestLook = 10 * time.Millisecond

// Limit returns a context that ends with a cause once the Stopwatch has run for so much longer.
func (s *Stopwatch) Limit(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	end := s.Elapsed() + limit
	go func() {
		for left := limit; left > 0; left = end - s.Elapsed() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(left, shortestLook)):
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}

// Task has a task's two times, or those of a group that publishes together.
type Task struct {
	// Work is all but its waits for a turn. Source is the part of that in which it waits for the source.
	Work, Source Stopwatch
}

type taskKey struct{}

// With has Queued and AwayFromSource pause a task's times.
func With(ctx context.Context, task *Task) context.Context {
	return context.WithValue(ctx, taskKey{}, task)
}

// Queued pauses both times of a context's task, while it waits for something that another task has.
func Queued(ctx context.Context) (resume func()) {
	return pause(ctx, func(task *Task) []*Stopwatch { return []*Stopwatch{&task.Work, &task.Source} })
}

// AwayFromSource pauses the source's time, while a read waits for the warehouse.
func AwayFromSource(ctx context.Context) (resume func()) {
	return pause(ctx, func(task *Task) []*Stopwatch { return []*Stopwatch{&task.Source} })
}

func pause(ctx context.Context, pick func(*Task) []*Stopwatch) (resume func()) {
	var paused []*Stopwatch
	if task, ok := ctx.Value(taskKey{}).(*Task); ok {
		paused = pick(task)
	}
	for _, each := range paused {
		each.Pause()
	}
	return func() {
		for _, each := range paused {
			each.Resume()
		}
	}
}
