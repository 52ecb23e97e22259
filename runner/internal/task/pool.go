package task

import (
	"context"
	"sync"

	"github.com/viewsync/viewsync/runner/internal/clock"
)

// pool lends connections to one end. It makes a further one only when all are in use, and
// does without if the server refuses that, so a login with a connection limit is only slower.
type pool[T any] struct {
	idle chan T
	open func(context.Context) (T, error)

	mutex sync.Mutex
	// room is how many more it may make, and made has those that it has.
	room int
	made []T
}

// newPool returns one of up to size connections. The first stays its caller's to close.
func newPool[T any](first T, size int, open func(context.Context) (T, error)) *pool[T] {
	p := &pool[T]{idle: make(chan T, size), open: open, room: size - 1}
	p.idle <- first
	return p
}

// take returns a connection that is the caller's until it gives it back.
func (p *pool[T]) take(ctx context.Context) (connection T, err error) {
	select {
	case connection = <-p.idle:
		return connection, nil
	default:
	}
	defer clock.Queued(ctx)()
	if connection, ok := p.grow(ctx); ok {
		return connection, nil
	}
	select {
	case connection = <-p.idle:
		return connection, nil
	case <-ctx.Done():
		return connection, ctx.Err()
	}
}

func (p *pool[T]) grow(ctx context.Context) (connection T, ok bool) {
	p.mutex.Lock()
	ok = p.room > 0
	p.room--
	p.mutex.Unlock()
	if !ok {
		return connection, false
	}
	connection, err := p.open(ctx)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err != nil {
		p.room = 0
		return connection, false
	}
	p.made = append(p.made, connection)
	return connection, true
}

func (p *pool[T]) giveBack(connection T) { p.idle <- connection }
